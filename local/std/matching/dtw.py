"""Subsequence DTW of a spoken query, on vectors whose dot product is two frames' similarity."""

from itertools import pairwise
from typing import Any

import numpy as np

from local.std.matching.continuous_dp import IMPOSSIBLE, BestMatches
from utils.arrays import Floats, Ints
from utils.kernel import kernel

# Bounds what one frame can cost.
LEAST_SIMILARITY = 1e-3
# Utterances are matched in runs of about this many frames, since each has a cost for every frame of the query.
FRAMES_PER_RUN = 1 << 17


def subsequence_dtw(query: Floats, frames: Any, offsets: Ints) -> BestMatches:
    """Each utterance's best match, as the mean over the query's frames of -log of the dot product.

    The rows of `query` and `frames` have unit length, and `frames` may be a sparse matrix.
    Utterance u has the rows from `offsets[u]` to `offsets[u + 1]`.
    """
    found = BestMatches.nowhere(len(offsets) - 1)
    firsts = np.unique(offsets[:-1] // FRAMES_PER_RUN, return_index=True)[1]
    for first, stop in pairwise([*firsts, len(offsets) - 1]) if len(query) else ():
        # Slicing a sparse matrix copies it.
        run = (
            frames
            if (offsets[first], offsets[stop]) == (0, frames.shape[0])
            else frames[offsets[first] : offsets[stop]]
        )
        costs = np.ascontiguousarray(run @ query.T, np.float32)
        np.maximum(costs, 0, out=costs)
        costs += LEAST_SIMILARITY
        np.negative(np.log(costs, out=costs), out=costs)
        own, work = offsets[first : stop + 1] - offsets[first], np.empty((6, len(query)), np.float32)
        _warp(costs, own, work, *(column[first:stop] for column in found))
    return found


@kernel
def _warp(costs: Floats, offsets: Ints, work: Floats, distance: Floats, start: Ints, end: Ints) -> None:
    """Every frame of the query counts once, and a match is from half to twice its length.

    Rows 0 to 2 of `work` take turns to hold a frame's totals, and rows 3 to 5 where their paths began.
    """
    length = costs.shape[1]
    for row in range(len(distance)):
        work[:] = IMPOSSIBLE
        for t in range(offsets[row + 1] - offsets[row]):
            cost, total, began = costs[offsets[row] + t], work[t % 3], work[3 + t % 3]
            last, last_began = work[(t + 2) % 3], work[3 + (t + 2) % 3]
            older, older_began = work[(t + 1) % 3], work[3 + (t + 1) % 3]
            total[0], began[0] = cost[0], t
            for j in range(1, length):
                best, origin = last[j - 1], last_began[j - 1]
                best, origin = (older[j - 1], older_began[j - 1]) if older[j - 1] < best else (best, origin)
                shared, shared_origin = (last[j - 2] + cost[j - 1], last_began[j - 2]) if j > 1 else (cost[0], began[0])
                total[j], began[j] = (shared + cost[j], shared_origin) if shared < best else (best + cost[j], origin)
            if total[length - 1] / length < distance[row]:
                distance[row], start[row], end[row] = total[length - 1] / length, began[length - 1], t + 1
