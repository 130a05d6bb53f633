"""Fuses hit lists: hits at one place become one, scored by a weighted power mean, normalised before and after."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from local.fusion.scores.normalisation import keyword_specific, soft_twv, sum_to_one
from local.search.hits import THRESHOLD, Hit, query_numbers
from local.search.logistic import fit_logistic, sigmoid
from local.search.nist.reference import Reference
from local.search.nist.twv import hit_values
from utils.arrays import Doubles, Ints, Mask
from utils.description import StoredAsJson
from utils.errors import UserError

MERGE_SECONDS = 0.5
POWERS = (0.25, 0.5, 1.0, 2.0)
WEIGHTS = (0.0, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0)
SCALES = tuple(2 ** (step / 3) for step in range(-15, 13))
# A small set on which all is right would otherwise drive the scale to an extreme.
SCALE_PENALTY = 0.003


@dataclass
class Merged:
    """The first hit of each group, and each list's best score in the group, which is NaN where it has no hit."""

    hits: list[Hit]
    queries: Ints
    scores: Doubles


def merge(lists: Sequence[Sequence[Hit]]) -> Merged:
    """A query's best hits start groups, and the rest join the nearest whose middle is within MERGE_SECONDS."""
    ranked = []
    for column, hits in enumerate(lists):
        seen: dict[str, int] = {}
        for hit in sorted(hits, key=lambda hit: -hit.score):
            seen[hit.query] = seen.get(hit.query, 0) + 1
            ranked.append((seen[hit.query], column, hit))
    places: dict[tuple[str, str, int], list[tuple[float, int]]] = {}
    firsts: list[Hit] = []
    scores = np.full((len(ranked), len(lists)), np.nan)
    for _, column, hit in sorted(ranked):
        taken = places.setdefault((hit.query, hit.recording, hit.channel), [])
        at = bisect_left(taken, (hit.middle, 0))
        near = ((abs(middle - hit.middle), row) for middle, row in taken[max(at - 1, 0) : at + 1])
        distance, row = min(near, default=(np.inf, 0))
        if distance > MERGE_SECONDS:
            row = len(firsts)
            taken.insert(at, (hit.middle, row))
            firsts.append(hit)
        if np.isnan(scores[row, column]):
            scores[row, column] = hit.score
    return Merged(firsts, np.array(query_numbers(firsts), np.int64), scores[: len(firsts)])


@dataclass(frozen=True)
class HitFusion(StoredAsJson, file="fusion.json"):
    """`squashing` has a slope and an offset for each list whose scores are not between 0 and 1."""

    normalisation: Literal["kst", "sto"]
    squashing: Sequence[Sequence[float] | None]
    weights: Sequence[float]
    normalise_first: bool = False
    power: float = 1.0
    scale: float = 1.0

    def fuse(self, lists: Sequence[Sequence[Hit]], seconds: float) -> list[Hit]:
        if len(lists) != len(self.weights):
            raise UserError(f"the fusion was tuned for {len(self.weights)} hit lists, and there are {len(lists)}")
        merged = merge(lists)
        scores = self.normalise(self.mean(merged, seconds), merged.queries, seconds, self.scale).tolist()
        return [hit._replace(score=score) for hit, score in zip(merged.hits, scores, strict=True)]

    def mean(self, merged: Merged, seconds: float) -> Doubles:
        """Each group's score before the last normalisation, which alone depends on the scale."""
        total = np.zeros(len(merged.queries))
        for raw, squashing, weight in zip(merged.scores.T, self.squashing, self.weights, strict=True):
            scores = np.nan_to_num(sigmoid(np.polyval(squashing, raw)) if squashing else raw)
            scores = np.clip(scores, 0, 1)
            if self.normalise_first:
                scores = self.normalise(scores, merged.queries, seconds, 1.0)
            total += weight * scores**self.power
        mean: Doubles = np.minimum(total / sum(self.weights), 1) ** (1 / self.power)
        return mean

    def normalise(self, scores: Doubles, queries: Ints, seconds: float, scale: float) -> Doubles:
        if self.normalisation == "kst":
            return keyword_specific(scores, queries, seconds, scale)
        return sum_to_one(scores, queries, THRESHOLD ** (1 / scale))


def tune_fusion(lists: Sequence[Sequence[Hit]], dev: Reference, normalisation: Literal["kst", "sto"]) -> HitFusion:
    """Coordinate ascent on the development set's TWV, with the scale tuned afresh for every other choice."""
    merged = merge(lists)
    values = np.array(hit_values(dev, merged.hits))
    # A keyword that is never said has no bearing on the TWV.
    merged, values = Merged([], merged.queries[values != 0], merged.scores[values != 0]), values[values != 0]

    def at_each_scale(fusion: HitFusion) -> Iterator[tuple[float, HitFusion]]:
        mean = fusion.mean(merged, dev.seconds)
        for scale in SCALES:
            twv = soft_twv(fusion.normalise(mean, merged.queries, dev.seconds, scale), values)
            yield twv - SCALE_PENALTY * abs(math.log(scale)), replace(fusion, scale=scale)

    def best_of(options: Sequence[HitFusion]) -> HitFusion:
        return max((pair for o in options if any(o.weights) for pair in at_each_scale(o)), key=lambda pair: pair[0])[1]

    best = HitFusion(normalisation, [_squashing(column, values > 0) for column in merged.scores.T], [1.0] * len(lists))
    best = best_of([replace(best, normalise_first=first, power=power) for first in (False, True) for power in POWERS])
    for column in range(len(lists)) if len(lists) > 1 else ():
        before, after = best.weights[:column], best.weights[column + 1 :]
        best = best_of([replace(best, weights=[*before, weight, *after]) for weight in WEIGHTS])
    return best


def _squashing(scores: Doubles, is_right: Mask) -> list[float] | None:
    """Platt scaling."""
    if not ((scores < 0) | (scores > 1)).any():
        return None

    present = ~np.isnan(scores)
    if len(set(is_right[present])) < 2:
        raise UserError("a list whose scores are not between 0 and 1 needs both right and wrong hits on dev")
    features, penalty = np.vander(scores[present], 2), np.array([scores[present].var() or 1.0, 0])
    return list(fit_logistic(features, is_right[present], penalty).tolist())
