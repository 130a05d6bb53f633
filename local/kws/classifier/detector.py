"""The system `best`: a logistic classifier gives each candidate's posterior, and the expected TWV decides on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from local.fusion.scores.normalisation import expected_value
from local.kws.classifier.candidates import Archive
from local.kws.classifier.features import features
from local.kws.matching.fuzzy import Confusions
from local.search.hits import Hit, query_numbers, strongest
from local.search.logistic import sigmoid
from steps.lexicon.pronouncer import Pronouncer
from utils.arrays import Doubles
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

DETECTOR_FORMAT = 2
DETECTOR_FILE, LEXICON = "detector.json", "lexicon"
MIN_POSTERIOR = 1e-4
# The mean number of a keyword's occurrences that no candidate finds.
UNSEEN = 0.05


@dataclass
class Detector:
    """`trained_on` identifies the indexes that it was trained on: another set's must be of the same kinds."""

    trained_on: list[str]
    confusions: list[Confusions]
    weights: dict[str, float]

    def save(self, folder: Path) -> None:
        confusions = [[table.tolist() for table in each] for each in self.confusions]
        write_versioned(folder / DETECTOR_FILE, DETECTOR_FORMAT, vars(self) | {"confusions": confusions})

    @classmethod
    def load(cls, folder: Path) -> Detector:
        content = read_versioned(folder / DETECTOR_FILE, DETECTOR_FORMAT)
        confusions = [Confusions(*(np.array(table, np.float32) for table in each)) for each in content["confusions"]]
        return cls(content["trained_on"], confusions, content["weights"])

    def posteriors(self, scores: Mapping[str, Doubles]) -> Doubles:
        return sigmoid(np.sum([self.weights[name] * values for name, values in features(scores).items()], axis=0))

    def find(self, archive: Archive, queries: Mapping[str, str], pronouncer: Pronouncer) -> list[Hit]:
        """The hits for each query's text, under its name, scored by their posteriors."""
        if archive.kinds != self.trained_on:
            raise UserError(
                "a detector needs indexes of the graphs that it was trained on, in the same order, "
                "and --frames if it had them"
            )
        hits = []
        for candidates, scores in archive.candidates(queries, pronouncer, self.confusions):
            scored = zip(candidates, self.posteriors(scores).tolist(), strict=True)
            hits += [hit._replace(score=posterior) for hit, posterior in scored if posterior >= MIN_POSTERIOR]
        return strongest(hits, len(hits))


def decide(hits: Sequence[Hit], seconds: float) -> list[Hit]:
    """Rescore hits from their posteriors, so that those which reach the threshold are worth accepting for the TWV."""
    queries = np.array(query_numbers(hits), np.int64)
    scores = expected_value(np.array([hit.score for hit in hits]), queries, seconds, UNSEEN)
    return [hit._replace(score=score) for hit, score in zip(hits, scores.tolist(), strict=True)]
