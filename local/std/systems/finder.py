"""Ranks utterances for typed and spoken queries, with all the evidence that there is."""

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
from local.std.matching.continuous_dp import Matches, state_cdp
from local.std.matching.dnn_rescoring import Posteriors
from local.std.matching.integration_and_hrc import integrate, nearest
from local.std.spoken.clips import Clip
from local.std.spoken.hypotheses import Reading, spoken_readings, typed_phones
from local.std.spoken.vocabulary import Vocabulary
from local.std.systems.ranker import Evidence, Ranker, Weighing
from local.std.units.state_distances import StateModel
from local.std.units.state_index import StateIndex
from steps.lexicon.pronouncer import load_pronouncer
from utils.arrays import Floats
from utils.errors import UserError

QUERIES_PER_PASS = 256
# Of a spoken query's readings, the detector looks for all, and the DP for this many.
MATCHED_READINGS, POSTERIOR_READINGS = 4, 2
# A distance counts for a reading as exp(-SHARPNESS * distance).
SHARPNESS = 3.0
MOST_DISTANCE = 9.0
CHANCES = (5e-5, 0.999)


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
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.load(self.folder)

    def search(self, query: str | Clip, name: str, limit: int = 100) -> list[Hit]:
        """A hit for each of the best utterances, in order, scored by the chance that it holds the query."""
        (found,) = self.rank([query])
        rows = nearest(found.distance, limit)
        return self.collection.hits(name, rows, found.take(rows), self.weighing(query).chances(found.distance[rows]))

    def weighing(self, query: str | Clip) -> Weighing:
        return self.ranker.text if isinstance(query, str) else self.ranker.spoken

    def rank(self, queries: Iterable[str | Clip]) -> Iterator[Matches]:
        for query, evidence in self.evidence(queries):
            yield self.weighing(query).rank(evidence, self.collection.documents)

    def readings(self, query: str | Clip) -> list[Reading]:
        if isinstance(query, Clip):
            return spoken_readings(query, self.vocabulary, self.posteriors.pdfs, self.states.numbers)
        phones = typed_phones(query, self.pronouncer, self.states.numbers)
        return [Reading(query, phones)] if phones else []

    def evidence(self, queries: Iterable[str | Clip]) -> Iterator[tuple[str | Clip, Evidence]]:
        remaining = iter(queries)
        while group := list(islice(remaining, QUERIES_PER_PASS)):
            read = [[reading._replace(text=self._spelling(reading)) for reading in self.readings(q)] for q in group]
            texts = {reading.text: reading.text for readings in read for reading in readings}
            hits = by_query(self.detector.find(self.archive, texts, self.pronouncer))
            for query, readings in zip(group, read, strict=True):
                yield query, self._measure(query, readings, hits)

    def _spelling(self, reading: Reading) -> str:
        """The detector takes text, so mere sounds get a made-up word."""
        if reading.text:
            return reading.text
        word = "".join(self.pronouncer.language.normalise("".join(f"{phone:04d}" for phone in reading.phones)))
        self.pronouncer.dictionary[word] = [tuple(self.states.phones[phone] for phone in reading.phones)]
        return word

    def _detected(self, readings: Sequence[Reading], hits: Mapping[str, list[Hit]]) -> tuple[Floats, Matches]:
        """Each utterance's chance to hold the query, whichever reading is right, and its likeliest hit."""
        chance, found = np.zeros(len(self.collection), np.float32), Matches.nowhere(len(self.collection))
        own = [(number, hit) for number, reading in enumerate(readings) for hit in hits.get(reading.text, ())]
        rows, starts, ends = self.collection.locate([hit for _, hit in own])
        scores = np.array([readings[number].weight * hit.score for number, hit in own], np.float32)
        # A reading's hits come best first, and only its best in an utterance counts.
        once = np.unique(rows * len(readings) + np.array([number for number, _ in own], int), return_index=True)[1]
        np.add.at(chance, rows[once], scores[once])
        best = np.argsort(-scores, kind="stable")
        best = best[np.unique(rows[best], return_index=True)[1]]
        found.distance[rows[best]], found.start[rows[best]], found.end[rows[best]] = 0, starts[best], ends[best]
        return chance, found

    def _measure(self, query: str | Clip, readings: Sequence[Reading], hits: Mapping[str, list[Hit]]) -> Evidence:
        total, share = len(self.collection), self.ranker.word_share
        tables = [self.states.query_distances(reading.phones) for reading in readings[:MATCHED_READINGS]]
        word, syllable = (
            _either([state_cdp(t, index.states) for t in tables], readings, total) for index in self.indexes
        )
        first_pass = integrate([word, syllable], [share, 1 - share])
        chance, detected = self._detected(readings, hits)
        ahead, needs = nearest(first_pass.distance, self.weighing(query).rescored(total)), np.full(total, -1)
        needs[ahead], needs[chance > 0] = np.arange(len(ahead)) + 1, 0
        rows = np.flatnonzero(needs >= 0)

        matched = [self.posteriors.match_states(reading.phones, rows) for reading in readings[:POSTERIOR_READINGS]]
        place = _either(matched, readings, len(rows))
        distances = {"posteriors": place.distance, "word": word.distance[rows], "syllable": syllable.distance[rows]}
        if isinstance(query, Clip):
            speech = self.posteriors.trim(query.log_posteriors)
            place = self.posteriors.match_frames(speech, rows)
            pace = np.log((place.end - place.start + 1) / (len(speech) + 1), dtype=np.float32)
            distances |= {"dtw": place.distance, "pace": np.abs(pace)}
        chance = np.clip(chance[rows], *CHANCES)
        columns = {name: np.minimum(values, MOST_DISTANCE) for name, values in distances.items()}
        starts, ends = (np.where(needs[rows] == 0, detected[column][rows], place[column]) for column in (1, 2))
        return Evidence(
            first_pass, rows, needs[rows], starts, ends, columns | {"detector": np.log(chance / (1 - chance))}
        )


def _either(matches: Sequence[Matches], readings: Sequence[Reading], size: int) -> Matches:
    """The soft minimum of the first readings' distances, with the likeliest one's times."""
    if len(matches) < 2:
        return matches[0] if matches else Matches.nowhere(size)
    weights = np.array([reading.weight for reading in readings[: len(matches)]], np.float32)
    scores = np.log(weights / weights.sum())[:, None] - SHARPNESS * np.array([found.distance for found in matches])
    return matches[0]._replace(distance=-np.logaddexp.reduce(scores) / np.float32(SHARPNESS))
