"""Finds a keyword's candidates in several decodes of the same audio, and scores each in every decode."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from pathlib import Path

import numpy as np

from local.kws.classifier.acoustic_rescoring import MEASURES, rescore_candidates, state_pdfs
from local.kws.matching.exact import find_exact
from local.kws.matching.fuzzy import SURE_POSTERIOR, Confusions, find_fuzzy, log_prior, score_spans
from local.kws.matching.patterns import (
    Matches,
    Patterns,
    best_of_each,
    best_overlapping,
    in_groups,
    joined,
    make_patterns,
)
from local.kws.matching.spellings import Spelling, spellings
from local.search.hits import Hit
from local.search.index.store import Index, gap_frames
from steps.lexicon.pronouncer import Pronouncer
from utils.arrays import Doubles, Ints
from utils.errors import UserError
from utils.launch.machine import core_count
from utils.words import as_token

QUERIES_PER_PASS = 64
SLACK_SECONDS = 0.09
# How many of a keyword's low-scoring candidates are kept.
LEAST_CANDIDATES, CANDIDATES_PER_HOUR = 30, 5


class Archive:
    """Indexes of the same audio, and the network's stored outputs for it if there are any."""

    def __init__(self, indexes: Sequence[Path], frames: Path | None) -> None:
        self.indexes = [Index.open(folder) for folder in indexes]
        self.frames = Index.open(frames) if frames else None
        first, *others = [*self.indexes, *filter(None, [self.frames])]
        for other in others:
            if (other.tree, other.tables["phones.txt"]) != (first.tree, first.tables["phones.txt"]):
                raise UserError(f"{first.folder} and {other.folder} come from models with different trees")
            pairs = zip(first.shards, other.shards, strict=False)
            if len(first.shards) != len(other.shards) or not all(a.has_same_audio(b) for a, b in pairs):
                raise UserError(
                    f"{first.folder} and {other.folder} do not hold the same audio, added in the same order"
                )
        self.phones = first.symbols("phones")
        self.units = [index.symbols("units") for index in self.indexes]
        self.unit_costs = [np.load(index.table("unit_costs.npy"), mmap_mode="r") for index in self.indexes]
        self.pdfs = np.load(self.frames.table("pdfs.npy")) if self.frames else None
        self.seconds = first.seconds
        self.kinds = [" ".join([index.tree, *index.tables.values()]) for index in (first, *others)]

    def spell(self, texts: Sequence[str], pronouncer: Pronouncer) -> list[list[Spelling]]:
        return spellings(texts, pronouncer.language, pronouncer.pronounce, self.phones)

    def candidates(
        self, queries: Mapping[str, str], pronouncer: Pronouncer, confusions: Sequence[Confusions]
    ) -> Iterator[tuple[list[Hit], dict[str, Doubles]]]:
        """Candidates, a group of queries and a shard at a time, with a column for each of their raw scores."""
        names, texts = list(queries), list(queries.values())
        spoken = self.spell(texts, pronouncer)
        written = [
            spellings(texts, pronouncer.language, lambda word: [[as_token(word)]], units) for units in self.units
        ]
        for group in in_groups(len(names), QUERIES_PER_PASS):
            if not any(spoken[group]):
                continue
            patterns, as_words = make_patterns(spoken[group]), [make_patterns(each[group]) for each in written]
            flat = [words for several in spoken[group] for words in several]
            states = state_pdfs(flat, self.pdfs) if self.pdfs is not None else None
            for number, shard in enumerate(self.indexes[0].shards):
                found, columns = self._find(number, patterns, as_words, states, confusions)
                columns["words"] = np.array([len(words) for words in flat], float)[found.pattern]
                yield shard.hits((names[group.start + q] for q in patterns.queries[found.pattern]), *found[1:]), columns

    def _find(
        self,
        number: int,
        patterns: Patterns,
        as_words: Sequence[Patterns],
        states: tuple[Ints, Ints] | None,
        confusions: Sequence[Confusions],
    ) -> tuple[Matches, dict[str, Doubles]]:
        shards = [index.shards[number] for index in self.indexes]
        shift = shards[0].frame_seconds
        gap, slack = gap_frames(shift), round(SLACK_SECONDS / shift)
        limit = LEAST_CANDIDATES + round(CANDIDATES_PER_HOUR * shards[0]["durations"].sum() / 3600)
        scan = partial(find_fuzzy, max_gap=gap, limit=limit)
        with ThreadPoolExecutor(core_count()) as pool:
            proposals = list(pool.map(scan, [b.network("phones") for b in shards], repeat(patterns), confusions))
        whole = [
            _as_spoken(find_exact(b.network("units"), w, gap), w, patterns)
            for b, w in zip(shards, as_words, strict=True)
        ]
        # A whole word's bin has rougher times than its phones, so it gives the times only where they find nothing.
        pooled = joined([*proposals, *(m._replace(score=np.log(m.score) - 1000) for m in whole)])
        winner = best_overlapping(patterns.queries[pooled.pattern], pooled)
        best_score = np.full(len(winner), -np.inf)
        np.maximum.at(
            best_score, winner, np.concatenate([*(m.score for m in proposals), *(np.log(m.score) for m in whole)])
        )
        rows = np.flatnonzero(winner == np.arange(len(winner)))
        rows = rows[
            best_of_each(patterns.queries[pooled.pattern[rows]], best_score[rows], limit, np.log(SURE_POSTERIOR))
        ]
        found = pooled.take(rows)

        columns = {"phones": np.diff(patterns.offsets)[found.pattern].astype(float)}
        columns["chance"] = log_prior(patterns, confusions[0])[found.pattern]
        columns["seconds"] = (found.end - found.start) * shift
        at = sum(len(matches.score) for matches in proposals)
        for n, (shard, model, words) in enumerate(zip(shards, confusions, as_words, strict=True)):
            network = shard.network("phones")
            columns[f"{n}.fuzzy"] = score_spans(network, patterns, model, found, slack, gap)
            columns[f"{n}.exact"] = score_spans(network, patterns, model.without_errors(), found, slack, gap)
            columns[f"{n}.word"] = np.bincount(winner[at : at + len(whole[n].score)], whole[n].score, len(winner))[
                rows
            ].astype(float)
            at += len(whole[n].score)
            costs = np.full(QUERIES_PER_PASS, np.nan)
            costs[words.queries] = np.diff(np.append(0, np.cumsum(self.unit_costs[n][words.symbols]))[words.offsets])
            columns[f"{n}.word_cost"] = costs[patterns.queries[found.pattern]]
        if self.frames and states:
            for n, measures in enumerate(
                rescore_candidates(found, patterns.offsets, states, self.frames.shards[number], shards)
            ):
                columns |= {f"{n}.{name}": values for name, values in zip(MEASURES, measures.T, strict=True)}
        return found, columns


def _as_spoken(matches: Matches, words: Patterns, spoken: Patterns) -> Matches:
    """Matches of whole words, under their queries' first pronunciations."""
    queries = words.queries[matches.pattern]
    return matches._replace(pattern=np.searchsorted(spoken.queries, queries)).take(np.isin(queries, spoken.queries))
