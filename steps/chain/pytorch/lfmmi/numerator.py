"""Numerators: the paths that a transcript allows, frame by frame. They are small, and run on the CPU for any device.

A numerator is an array of arcs in order of time. It starts in state 0, and all its paths end in the last arc's target.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from steps.chain.pytorch.lfmmi.graphs import Denominator
from utils.arrays import Array

ARC = np.dtype([("source", "i4"), ("target", "i4"), ("frame", "i4"), ("pdf", "i4"), ("score", "f4")])
IMPOSSIBLE = -1e30


@njit(cache=True)
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log1p(math.exp(low - high)) if low - high > -20 else high


@njit(cache=True, nogil=True)
def forward_backward(arcs: Array, outputs: Array, posteriors: Array) -> float:
    """The log of the total probability. `outputs` has the network's output for each arc; fills `posteriors`."""
    final = arcs[-1]["target"]
    alpha, beta = np.full(final + 1, IMPOSSIBLE), np.full(final + 1, IMPOSSIBLE)
    alpha[0] = beta[final] = 0
    for i, arc in enumerate(arcs):
        alpha[arc.target] = _log_add(alpha[arc.target], alpha[arc.source] + arc.score + outputs[i])
    total: float = alpha[final]
    for i in range(len(arcs) - 1, -1, -1):
        arc = arcs[i]
        future = beta[arc.target] + arc.score + outputs[i]
        beta[arc.source] = _log_add(beta[arc.source], future)
        posteriors[i] = math.exp(alpha[arc.source] + future - total)
    return total


@njit(cache=True)
def _intersect(
    arcs: Array, bounds: Array, pdfs: Array, targets: Array, scores: Array, start: int
) -> list[tuple[int, int, int, int, float]]:
    """Breadth first, so in order of time. The graph's arcs are sorted by source and pdf."""
    final = arcs[-1]["target"]
    firsts = np.searchsorted(arcs["source"], np.arange(final + 2))
    pairs = [(0, start)]
    numbers = {(0, start): 0}
    found = []
    number = 0
    while number < len(pairs):
        state, history = pairs[number]
        choices = pdfs[bounds[history] : bounds[history + 1]]
        for arc in arcs[firsts[state] : firsts[state + 1]]:
            match = bounds[history] + np.searchsorted(choices, arc.pdf)
            while match < bounds[history + 1] and pdfs[match] == arc.pdf:
                pair: Any = (np.int64(arc.target), np.int64(0 if arc.target == final else targets[match]))
                if pair not in numbers:
                    numbers[pair] = len(pairs)
                    pairs.append(pair)
                found.append((number, numbers[pair], arc.frame, arc.pdf, arc.score + scores[match]))
                match += 1
        number += 1
    return found


@njit(cache=True)
def _weighted(arcs: Array, bounds: Array, pdfs: Array, targets: Array, scores: Array, start: int) -> Array:
    found = _intersect(arcs, bounds, pdfs, targets, scores, start)
    if not found or found[-1][2] != arcs[-1]["frame"]:
        return arcs
    result, first = np.empty(len(found), ARC), len(found)
    is_alive = np.zeros(found[-1][1] + 1, np.bool_)
    is_alive[-1] = True
    for source, target, frame, pdf, score in found[::-1]:
        if is_alive[target]:
            is_alive[source] = True
            first -= 1
            arc = result[first]
            arc.source, arc.target, arc.frame, arc.pdf, arc.score = source, target, frame, pdf, score
    return result[first:]


class PhoneModel:
    """Gives numerator paths the probability that they have in the denominator, from its start."""

    def __init__(self, graph: Denominator) -> None:
        order = np.lexsort((graph.pdfs, graph.sources))
        bounds = np.searchsorted(graph.sources[order], np.arange(graph.states + 1))
        self.graph = (bounds, graph.pdfs[order], graph.targets[order], np.log(graph.probabilities[order]), graph.start)

    def weigh(self, arcs: Array) -> Array:
        """The phone LM is not smoothed. A transcript that it forbids stays as it is: the leaky HMM allows any."""
        weighted: Array = _weighted(arcs, *self.graph)
        return weighted
