"""Mean average precision, maximum F and precision-recall curves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from utils.arrays import Doubles, Floats, Mask

RECALLS = np.linspace(0, 1, 21)


class Judged(NamedTuple):
    """A query's ranked utterances, with their scores, and the number of utterances that hold it."""

    is_right: Mask
    scores: Floats
    relevant: int

    @property
    def precisions(self) -> Doubles:
        """At each right utterance."""
        ranks = np.flatnonzero(self.is_right) + 1
        return np.arange(1, len(ranks) + 1) / ranks

    @property
    def average_precision(self) -> float:
        return float(self.precisions.sum() / self.relevant)


def mean_average_precision(queries: Sequence[Judged]) -> float:
    return float(np.mean([query.average_precision for query in queries]))


def maximum_f(queries: Sequence[Judged]) -> tuple[float, float]:
    """The best F-measure of the pooled hits at one threshold for all queries, and that threshold."""
    scores, is_right = (np.concatenate([query[column] for query in queries]) for column in (1, 0))
    if not is_right.any():
        return 0.0, float(scores.max(initial=0)) + 1
    right = np.sort(scores[is_right])
    found, accepted = (len(each) - np.searchsorted(each, right) for each in (right, np.sort(scores)))
    measures = 2 * found / (accepted + sum(query.relevant for query in queries))
    return float(measures.max()), float(right[measures.argmax()])


def precision_curve(queries: Sequence[Judged]) -> Doubles:
    """At each of RECALLS, the mean over the queries of the best precision at that recall or beyond."""
    total = np.zeros(len(RECALLS))
    for query in queries:
        best_from = np.append(np.maximum.accumulate(query.precisions[::-1])[::-1], 0)
        needed = np.maximum(np.ceil(RECALLS * query.relevant - 1e-9).astype(int), 1)
        total += best_from[np.minimum(needed, len(best_from)) - 1]
    return total / len(queries)
