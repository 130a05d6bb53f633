"""Isolated-word recognition: scores pronunciations as the whole of a spoken query."""

from collections.abc import Sequence

import numpy as np

from utils.arrays import Floats, Ints
from utils.kernel import kernel

# What a frame at either end costs at most if the word doesn't take it: a cut may hold a little of its neighbours.
FILLER_COST = 4.0


class IsolatedWords:
    """Pronunciations in sorted order, so that those which begin alike share their work."""

    def __init__(self, phones: Ints, offsets: Ints) -> None:
        self.phones, self.offsets, self.lengths = phones, offsets, np.diff(offsets)

    @classmethod
    def of(cls, pronunciations: Sequence[Sequence[int]]) -> IsolatedWords:
        phones = np.array([phone for each in pronunciations for phone in each], np.int64)
        return cls(phones, np.cumsum([0, *map(len, pronunciations)]))

    def __getitem__(self, number: int) -> tuple[int, ...]:
        return tuple(self.phones[self.offsets[number] : self.offsets[number + 1]].tolist())

    def fit(self, outputs: Floats, pdfs: Ints, beam: float = np.inf) -> Floats:
        """Each one's log-likelihood, less the best that any pdfs could do; -inf if over `beam` behind the best one.

        `pdfs` is the tree, by left neighbour, phone, and first frame or later. The first phone may follow any other.
        """
        fits = np.full(len(self.offsets) - 1, -np.inf, np.float32)
        if not len(outputs):
            return fits
        scores = (outputs - outputs.max(axis=1, keepdims=True)).T
        after_any = scores[pdfs].max(axis=0)
        filler = np.maximum(after_any[0].max(axis=0), -FILLER_COST)
        before, after = np.append(0, np.cumsum(filler)), np.append(np.cumsum(filler[::-1])[::-1], 0)
        paths = np.empty((int(self.lengths.max(initial=0)) + 1, len(outputs) + 1), np.float32)
        paths[0] = before
        arrays = (np.ascontiguousarray(array, np.float32) for array in (scores, after_any, after))
        _fit(self.phones, self.offsets, pdfs, *arrays, float(beam), paths, fits)
        return fits


@kernel
def _fit(
    phones: Ints,
    offsets: Ints,
    pdfs: Ints,
    scores: Floats,
    after_any: Floats,
    after: Floats,
    beam: float,
    paths: Floats,
    fits: Floats,
) -> None:
    """`paths[k, t]` is the best score of the first k phones in the first t frames, and stays valid up to `ready`."""
    best, ready, is_pruned = -np.inf, 0, False
    for number in range(len(fits)):
        word, previous = phones[offsets[number] : offsets[number + 1]], phones[offsets[max(number - 1, 0)] :]
        common = 0
        while common < min(ready, len(word)) and word[common] == previous[common]:
            common += 1
        if is_pruned and common == ready:
            continue
        ready, is_pruned = common, False
        while ready < len(word) and not is_pruned:
            phone, came, path = word[ready], paths[ready], paths[ready + 1]
            first = scores[pdfs[word[ready - 1], phone, 0]] if ready else after_any[phone, 0]
            later = scores[pdfs[word[ready - 1], phone, 1]] if ready else after_any[phone, 1]
            score = most = path[0] = np.float32(-np.inf)
            for t in range(len(first)):
                score = max(came[t] + first[t], score + later[t])
                path[t + 1], most = score, max(most, score)
            ready, is_pruned = ready + 1, bool(most < best - beam)
        for t in range(len(after) if len(word) and not is_pruned else 0):
            fits[number] = max(fits[number], paths[ready, t] + after[t])
        best = max(best, fits[number])
