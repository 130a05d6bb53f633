"""Integration, re-scoring and HRC. A ranking has a distance for every utterance, and the least comes first."""

from collections.abc import Callable, Sequence

import numpy as np

from local.std.matching.continuous_dp import BestMatches
from utils.arrays import Floats, Ints

# As in NTCIR's evaluation.
SCORED_DEPTH = 1000


def nearest(distance: Floats, count: int) -> Ints:
    """The rows of the least distances, in order. Ties go by row, and an utterance with no match is left out."""
    limit = np.partition(distance, count - 1)[count - 1] if count < len(distance) else np.inf
    rows = np.flatnonzero((distance <= limit) & np.isfinite(distance))
    return rows[np.argsort(distance[rows], kind="stable")[:count]]


def integrate(rankings: Sequence[BestMatches], weights: Sequence[float]) -> BestMatches:
    """The weighted mean of the distances, with the times of the best match.

    Where one ranking has no match, as in an empty transcript, it counts as that ranking's worst.
    """
    distances = np.array([ranking.distance for ranking in rankings])
    has_match, shares = np.isfinite(distances), np.array(weights, np.float32) / np.float32(sum(weights))
    worst = distances.max(axis=1, initial=0, where=has_match, keepdims=True)
    mean = np.where(has_match.any(axis=0), shares @ np.where(has_match, distances, worst), np.float32(np.inf))
    closest = distances.argmin(axis=0)
    _, starts, ends = zip(*rankings, strict=True)
    return BestMatches(mean, np.choose(closest, starts), np.choose(closest, ends))


def rescore(ranking: BestMatches, count: int, match: Callable[[Ints], BestMatches]) -> BestMatches:
    """The best `count` utterances take their distances and times from `match`, and stay ahead of the rest."""
    rows = nearest(ranking.distance, count)
    better = match(rows)
    has_match = np.isfinite(better.distance)
    found = BestMatches(
        ranking.distance + better.distance[has_match].max(initial=0), ranking.start.copy(), ranking.end.copy()
    )
    found.put(rows[has_match], better.take(has_match))
    return found


def rerank(distance: Floats, documents: Ints, own_weight: float, leaders: int) -> Floats:
    """Re-ranking by high-ranked candidates (HRC): a distance moves towards the mean of its document's best `leaders`.

    Only candidates that rank above it count, so a document's best one stays where it is.
    """
    rows = np.flatnonzero(np.isfinite(distance))
    rows = rows[np.lexsort((distance[rows], documents[rows]))]
    first = np.searchsorted(documents[rows], documents[rows])
    above = np.minimum(np.arange(len(rows)) - first, leaders)
    sums = np.append(0, np.cumsum(distance[rows], dtype=float))
    mean = (sums[first + above] - sums[first]) / np.maximum(above, 1)
    moved = distance.copy()
    moved[rows] = np.where(above > 0, own_weight * distance[rows] + (1 - own_weight) * mean, distance[rows])
    return moved
