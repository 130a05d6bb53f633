"""The lattice of a word's analyses as `prefix* stem suffix*`, trained and searched as a semi-Markov CRF.

An arc is indexed by its start, its length - 1 and its role. There are two states: before the stem and after it.
"""

import numpy as np
from numba import njit

from local.subwords.segmenters.arc_features import LONGEST_MORPH, MAX_FEATURES, cut_features, morph_features
from utils.arrays import Array

PREFIX, STEM, SUFFIX, SHARED = range(4)
IMPOSSIBLE = -1e30
LEARNING_RATE = 0.1
DROPOUT = 0.45
_SOURCE, _TARGET = (0, 0, 1), (0, 1, 1)


@njit(cache=True)
def _add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low < high - 20 else high + float(np.log1p(np.exp(low - high)))


@njit(cache=True)
def _weigh(word: Array, morphs: Array, counts: Array, weights: Array, dropout: float) -> tuple[Array, Array, Array]:
    """The arcs' scores, and their features' rows and number. A start's own features come after those of its arcs."""
    size = word.shape[1]
    longest = min(size, LONGEST_MORPH)
    rows = np.empty((size, longest + 1, MAX_FEATURES), np.int64)
    used = np.zeros((size, longest + 1), np.int64)
    scores = np.zeros((size, longest + 1, 3))
    for start in range(size):
        for slot in range(longest + 1):
            keys = rows[start, slot]
            if slot == longest:
                found = cut_features(word, start, keys)
            elif start + slot < size:
                found = morph_features(word, start, start + slot + 1, morphs, counts, keys)
            else:
                continue
            for index in range(found):
                if dropout == 0 or np.random.random() >= dropout:
                    keys[used[start, slot]] = keys[index] & (len(weights) - 1)
                    used[start, slot] += 1
            for row in keys[: used[start, slot]]:
                for role in range(3):
                    scores[start, slot, role] += (weights[row, role] + weights[row, SHARED]) / (1 - dropout)
        for slot in range(longest):
            for role in range(3):
                scores[start, slot, role] += scores[start, longest, role]
    return scores, rows, used


@njit(cache=True)
def _backward(scores: Array) -> Array:
    size, longest = len(scores), scores.shape[1] - 1
    beta = np.full((size + 1, 2), IMPOSSIBLE)
    beta[size, 1] = 0
    for start in range(size - 1, -1, -1):
        for slot in range(min(longest, size - start)):
            for role in range(3):
                onward = scores[start, slot, role] + beta[start + slot + 1, _TARGET[role]]
                beta[start, _SOURCE[role]] = _add(beta[start, _SOURCE[role]], onward)
    return beta


@njit(cache=True)
def _posteriors(scores: Array) -> Array:
    size, longest = len(scores), scores.shape[1] - 1
    beta = _backward(scores)
    alpha = np.full((size + 1, 2), IMPOSSIBLE)
    alpha[0, 0] = 0
    posteriors = np.zeros_like(scores)
    for start in range(size):
        for slot in range(min(longest, size - start)):
            for role in range(3):
                end, reached = start + slot + 1, alpha[start, _SOURCE[role]] + scores[start, slot, role]
                alpha[end, _TARGET[role]] = _add(alpha[end, _TARGET[role]], reached)
                posteriors[start, slot, role] = np.exp(reached + beta[end, _TARGET[role]] - beta[0, 0])
    return posteriors


@njit(cache=True)
def learn(word: Array, gold: Array, morphs: Array, counts: Array, weights: Array, squares: Array) -> None:
    """One AdaGrad step towards the gold arcs, which are rows of start, length, role and index in `morphs`."""
    # The word's own morphs are left out of the counts, or every gold morph would look known.
    for _, _, role, morph in gold:
        counts[morph, role] -= 1
    scores, rows, used = _weigh(word, morphs, counts, weights, DROPOUT)
    gradients = _posteriors(scores)
    for start, length, role, morph in gold:
        counts[morph, role] += 1
        gradients[start, length - 1, role] -= 1
    gradient = np.empty(4)
    for start in range(len(scores)):
        for slot in range(scores.shape[1]):
            for role in range(3):
                gradient[role] = gradients[start, slot, role]
                if slot < scores.shape[1] - 1:
                    gradients[start, -1, role] += gradient[role]
            gradient[SHARED] = gradient[0] + gradient[1] + gradient[2]
            for column in range(4):
                if abs(gradient[column]) > 1e-3:
                    for row in rows[start, slot, : used[start, slot]]:
                        squares[row, column] += gradient[column] ** 2
                        weights[row, column] -= LEARNING_RATE * gradient[column] / np.sqrt(squares[row, column])


@njit(cache=True)
def seed_dropout(seed: int) -> None:
    np.random.seed(seed)


@njit(cache=True)
def best_cuts(word: Array, morphs: Array, counts: Array, weights: Array, allowed: Array, n: int) -> tuple[Array, Array]:
    """The n likeliest segmentations that cut only where allowed, as flags for each offset, and their log probabilities.

    A segmentation's probability is summed over the choice of its stem.
    """
    scores = _weigh(word, morphs, counts, weights, 0.0)[0]
    size, longest = len(scores), scores.shape[1] - 1
    beta = _backward(scores)
    # For the paths that end at each offset: their estimate, their score in each state, and the path before.
    paths = np.full((size + 1, n, 3), IMPOSSIBLE)
    previous = np.zeros((size + 1, n, 2), np.int64)
    paths[0, 0, :2] = 0
    for end in range(1, size + 1):
        for start in range(max(0, end - longest), end if allowed[end] else 0):
            arc = scores[start, end - start - 1]
            for rank in range(n):
                before = paths[start, rank, 1] + arc[PREFIX]
                after = _add(paths[start, rank, 1] + arc[STEM], paths[start, rank, 2] + arc[SUFFIX])
                estimate = _add(before + beta[end, 0], after + beta[end, 1]) - beta[0, 0]
                worst = np.argmin(paths[end, :, 0])
                if estimate > max(paths[end, worst, 0], IMPOSSIBLE / 2):
                    paths[end, worst, 0], paths[end, worst, 1], paths[end, worst, 2] = estimate, before, after
                    previous[end, worst, 0], previous[end, worst, 1] = start, rank
    flags = np.zeros((n, size + 1), np.bool_)
    for index in range(n):
        end, rank = size, index
        while end:
            flags[index, end] = True
            end, rank = previous[end, rank, 0], previous[end, rank, 1]
    return flags, paths[size, :, 0].copy()
