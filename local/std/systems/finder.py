"""Ranks utterances for typed and spoken queries, by the DP, the keyword detector and DNN re-scoring."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from local.kws.classifier.candidates import Archive
from local.kws.classifier.detector import LEXICON, Detector
from local.search.hits import Hit, by_query
from local.search.index.store import Index
from local.std.matching.collection import Collection
from local.std.matching.continuous_dp import BestMatches, state_cdp
from local.std.matching.dnn_rescoring import Posteriors
from local.std.matching.integration_and_hrc import integrate, nearest
from local.std.spoken.clips import Clip
from local.std.spoken.hypotheses import Hypothesis, spoken_hypotheses, typed_phones
from local.std.spoken.vocabulary import QueryVocabulary
from local.std.systems.ranker import Candidates, Ranker, Scorer
from local.std.units.state_distances import StateModel
from local.std.units.state_index import StateIndex
from steps.lexicon.pronouncer import load_pronouncer
from utils.arrays import Floats
from utils.errors import UserError

QUERIES_PER_PASS = 256
# Of a spoken query's hypotheses, the detector looks for all, and the DP for this many.
MATCHED_HYPOTHESES, RESCORED_HYPOTHESES = 4, 2
# A distance counts for a hypothesis as exp(-SHARPNESS * distance).
SHARPNESS = 3.0
MOST_DISTANCE = 9.0
POSTERIOR_RANGE = (5e-5, 0.999)


class TermFinder:
    """`model` is the output of local/std/tune.py, and `posteriors` an index of the archive's cross-entropy outputs."""

    def __init__(
        self,
        model: Path,
        detector: Path,
        archive: Archive,
        posteriors: Path,
        documents: Mapping[str, str] | None = None,
    ) -> None:
        self.folder, self.archive = model, archive
        self.ranker, self.states = Ranker.load(model), StateModel.load(model)
        self.detector, self.pronouncer = Detector.load(detector), load_pronouncer(detector / LEXICON)
        self.collection = Collection(Index.open(posteriors), documents)
        self.posteriors, words = Posteriors(self.collection), archive.indexes[0]
        if not np.array_equal(Collection(words).column("utterances"), self.collection.column("utterances")):
            raise UserError(f"{words.folder} and {posteriors} do not hold the same audio, added in the same order")
        if list(archive.phones) != self.states.phones or words.tree != self.collection.index.tree:
            raise UserError(f"{model}, {words.folder} and {posteriors} do not all come from the same models")
        syllables = archive.indexes[self.ranker.syllable_index]
        self.indexes = [StateIndex.from_networks(index, self.states) for index in (words, syllables)]

    @cached_property
    def vocabulary(self) -> QueryVocabulary:
        return QueryVocabulary.load(self.folder)

    def search(self, query: str | Clip, name: str, limit: int = 100) -> list[Hit]:
        """A hit for each of the best utterances, in order, scored by the probability that it holds the query."""
        (found,) = self.rank([query])
        rows = nearest(found.distance, limit)
        return self.collection.hits(
            name, rows, found.take(rows), self.scorer(query).probabilities(found.distance[rows])
        )

    def scorer(self, query: str | Clip) -> Scorer:
        return self.ranker.text if isinstance(query, str) else self.ranker.spoken

    def rank(self, queries: Iterable[str | Clip]) -> Iterator[BestMatches]:
        for query, candidates in self.candidates(queries):
            yield self.scorer(query).rank(candidates, self.collection.documents)

    def hypotheses(self, query: str | Clip) -> list[Hypothesis]:
        if isinstance(query, Clip):
            return spoken_hypotheses(query, self.vocabulary, self.posteriors.pdfs, self.states.numbers)
        phones = typed_phones(query, self.pronouncer, self.states.numbers)
        return [Hypothesis(query, phones)] if phones else []

    def candidates(self, queries: Iterable[str | Clip]) -> Iterator[tuple[str | Clip, Candidates]]:
        remaining = iter(queries)
        while group := list(islice(remaining, QUERIES_PER_PASS)):
            read = [
                [hypothesis._replace(text=self._spelling(hypothesis)) for hypothesis in self.hypotheses(q)]
                for q in group
            ]
            texts = {hypothesis.text: hypothesis.text for hypotheses in read for hypothesis in hypotheses}
            hits = by_query(self.detector.find(self.archive, texts, self.pronouncer))
            for query, hypotheses in zip(group, read, strict=True):
                yield query, self._candidates(query, hypotheses, hits)

    def _spelling(self, hypothesis: Hypothesis) -> str:
        """The detector takes text, so a string of phones gets a made-up word."""
        if hypothesis.text:
            return hypothesis.text
        word = "".join(self.pronouncer.language.normalise("".join(f"{phone:04d}" for phone in hypothesis.phones)))
        self.pronouncer.dictionary[word] = [tuple(self.states.phones[phone] for phone in hypothesis.phones)]
        return word

    def _detected(self, hypotheses: Sequence[Hypothesis], hits: Mapping[str, list[Hit]]) -> tuple[Floats, BestMatches]:
        """The query's posterior in each utterance, summed over its hypotheses, and its likeliest hit."""
        posterior, found = np.zeros(len(self.collection), np.float32), BestMatches.nowhere(len(self.collection))
        own = [(number, hit) for number, hypothesis in enumerate(hypotheses) for hit in hits.get(hypothesis.text, ())]
        rows, starts, ends = self.collection.locate([hit for _, hit in own])
        scores = np.array([hypotheses[number].weight * hit.score for number, hit in own], np.float32)
        # A hypothesis's hits come best first, and only its best in an utterance counts.
        once = np.unique(rows * len(hypotheses) + np.array([number for number, _ in own], int), return_index=True)[1]
        np.add.at(posterior, rows[once], scores[once])
        best = np.argsort(-scores, kind="stable")
        best = best[np.unique(rows[best], return_index=True)[1]]
        found.distance[rows[best]], found.start[rows[best]], found.end[rows[best]] = 0, starts[best], ends[best]
        return posterior, found

    def _candidates(
        self, query: str | Clip, hypotheses: Sequence[Hypothesis], hits: Mapping[str, list[Hit]]
    ) -> Candidates:
        total, share = len(self.collection), self.ranker.word_share
        tables = [self.states.query_distances(hypothesis.phones) for hypothesis in hypotheses[:MATCHED_HYPOTHESES]]
        word, syllable = (
            _soft_minimum([state_cdp(t, index.states) for t in tables], hypotheses, total) for index in self.indexes
        )
        first_pass = integrate([word, syllable], [share, 1 - share])
        posterior, detected = self._detected(hypotheses, hits)
        ahead, ranks = nearest(first_pass.distance, self.scorer(query).rescored(total)), np.full(total, -1)
        ranks[ahead], ranks[posterior > 0] = np.arange(len(ahead)) + 1, 0
        rows = np.flatnonzero(ranks >= 0)

        matched = [
            self.posteriors.match_states(hypothesis.phones, rows) for hypothesis in hypotheses[:RESCORED_HYPOTHESES]
        ]
        place = _soft_minimum(matched, hypotheses, len(rows))
        distances = {"posteriors": place.distance, "word": word.distance[rows], "syllable": syllable.distance[rows]}
        if isinstance(query, Clip):
            speech = self.posteriors.trim(query.log_posteriors)
            place = self.posteriors.match_frames(speech, rows)
            pace = np.log((place.end - place.start + 1) / (len(speech) + 1), dtype=np.float32)
            distances |= {"dtw": place.distance, "pace": np.abs(pace)}
        posterior = np.clip(posterior[rows], *POSTERIOR_RANGE)
        features = {name: np.minimum(values, MOST_DISTANCE) for name, values in distances.items()}
        starts, ends = (np.where(ranks[rows] == 0, detected[column][rows], place[column]) for column in (1, 2))
        return Candidates(
            first_pass, rows, ranks[rows], starts, ends, features | {"detector": np.log(posterior / (1 - posterior))}
        )


def _soft_minimum(matches: Sequence[BestMatches], hypotheses: Sequence[Hypothesis], size: int) -> BestMatches:
    """The soft minimum of the first hypotheses' distances, with the likeliest one's times."""
    if len(matches) < 2:
        return matches[0] if matches else BestMatches.nowhere(size)
    weights = np.array([hypothesis.weight for hypothesis in hypotheses[: len(matches)]], np.float32)
    scores = np.log(weights / weights.sum())[:, None] - SHARPNESS * np.array([found.distance for found in matches])
    return matches[0]._replace(distance=-np.logaddexp.reduce(scores) / np.float32(SHARPNESS))
