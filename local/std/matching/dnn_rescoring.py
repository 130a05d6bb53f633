"""Matches queries against the network's stored posteriors: a query's states, or a spoken query's own posteriors."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
lazy from scipy.sparse import csr_array

from local.search.frame_store import DEFICIT_STEPS_PER_NAT
from local.search.index.store import Shard
from local.std.matching.collection import Collection
from local.std.matching.continuous_dp import IMPOSSIBLE, BestMatches
from local.std.matching.dtw import subsequence_dtw
from utils.arrays import Bytes, Floats, Ints
from utils.kernel import kernel

# A pdf that was not kept is taken to be this far behind the last that was.
UNKEPT_PENALTY = 2.0
# Paths of different lengths compete as if every frame earned this, or else the shortest would win.
FRAME_BONUS = 2.0
SURE_SILENCE = 0.8
LIKELIHOOD_OF_DEFICIT = np.exp(-np.arange(256) / DEFICIT_STEPS_PER_NAT).astype(np.float32)


class Posteriors:
    """The collection's index is one that local/kws/frames.py made of the cross-entropy branch."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        # By left neighbour, phone, and whether the frame is not the phone's first.
        self.pdfs: Ints = np.load(collection.index.table("pdfs.npy"))
        self.pdf_count = int(self.pdfs.max()) + 1
        # Each frame's normaliser, or 0 until a query has needed it. Untouched pages take no memory.
        self._normalisers = {
            shard: np.zeros(shard["first_frames"][-1], np.float32) for shard in collection.index.shards
        }
        self._last_vectors: dict[object, tuple[csr_array, Ints]] = {}

    def match_states(self, phones: Sequence[int], rows: Ints) -> BestMatches:
        """In these utterances, the best path through the query's states: the mean of -log P over its frames.

        The first phone may follow any other.
        """
        if not phones:
            return BestMatches.nowhere(len(rows))
        serves = np.zeros((self.pdf_count, len(phones), 2), np.bool_)
        for place, (left, phone) in enumerate(pairwise([slice(None), *phones])):
            serves[self.pdfs[left, phone], place, [0, 1]] = True  # type: ignore[index]
        pdfs, states = np.nonzero(serves.reshape(self.pdf_count, -1))
        uses = np.searchsorted(pdfs, np.arange(self.pdf_count + 1))

        def match(shard: Shard, first: Ints, stop: Ints) -> BestMatches:
            found = BestMatches.nowhere(len(first))
            stored = (shard["best_pdfs"], shard["deficits"], self._normalisers[shard])
            _align(*stored, first, stop, uses, states.copy(), np.empty((3, 2 * len(phones)), np.float32), *found)
            return found

        return self._in_shards(rows, match)

    def trim(self, log_posteriors: Floats) -> Floats:
        """Without the silence before and after a spoken query, which the archive's occurrences don't have."""
        speech = np.flatnonzero(np.exp(log_posteriors[:, np.unique(self.pdfs[:, 0])]).sum(axis=1) < SURE_SILENCE)
        return log_posteriors[speech[0] : speech[-1] + 1] if len(speech) else log_posteriors[:0]

    def match_frames(self, log_posteriors: Floats, rows: Ints) -> BestMatches:
        """In these utterances, direct DTW on the square roots of the posteriors, which are vectors of unit length."""
        query = np.exp(log_posteriors / 2)

        def match(shard: Shard, first: Ints, stop: Ints) -> BestMatches:
            # In a small collection, query after query is matched against the same utterances.
            key = shard, first.tobytes(), query.shape[1]
            if key not in self._last_vectors:
                self._last_vectors = {key: _unit_vectors(shard, first, stop, query.shape[1])}
            return subsequence_dtw(query, *self._last_vectors[key])

        return self._in_shards(rows, match)

    def _in_shards(self, rows: Ints, match: Callable[[Shard, Ints, Ints], BestMatches]) -> BestMatches:
        found = BestMatches.nowhere(len(rows))
        for shard, places, own in self.collection.by_shard(rows):
            found.put(places, match(shard, *shard.frame_range(own)))
        return found


def _unit_vectors(shard: Shard, first: Ints, stop: Ints, pdf_count: int) -> tuple[csr_array, Ints]:
    """A row for each frame of these utterances, and where each utterance's rows begin."""
    offsets = np.append(0, np.cumsum(stop - first))
    frames = np.arange(offsets[-1]) + np.repeat(first - offsets[:-1], stop - first)
    values = np.sqrt(LIKELIHOOD_OF_DEFICIT).take(shard["deficits"].take(frames, axis=0))
    values /= np.sqrt(np.einsum("fk,fk->f", values, values))[:, None]
    pdfs = shard["best_pdfs"].take(frames, axis=0).ravel().astype(np.int32)
    pointers = np.arange(len(frames) + 1, dtype=np.int32) * values.shape[1]
    return csr_array((values.ravel(), pdfs, pointers), (len(frames), pdf_count)), offsets


@kernel
def _align(
    best_pdfs: Ints,
    deficits: Bytes,
    normalisers: Floats,
    first: Ints,
    stop: Ints,
    uses: Ints,
    states: Ints,
    work: Floats,
    distance: Floats,
    start: Ints,
    end: Ints,
) -> None:
    """Viterbi. Pdf p serves `states[uses[p] : uses[p + 1]]`: 2k is phone k's first frame, and 2k + 1 its others."""
    cost, total, began, phones = work[0], work[1], work[2], work.shape[1] // 2
    for row in range(len(first)):
        for k in range(phones):
            total[k], began[k] = IMPOSSIBLE, 0
        for t in range(stop[row] - first[row]):
            frame = first[row] + t
            pdfs, behind = best_pdfs[frame], deficits[frame]
            if normalisers[frame] == 0:
                mass = np.float32(0)
                for k in range(len(pdfs)):
                    mass += LIKELIHOOD_OF_DEFICIT[behind[k]]
                normalisers[frame] = np.log(mass) - np.float32(FRAME_BONUS)
            floor = np.float32(behind[-1] / DEFICIT_STEPS_PER_NAT + UNKEPT_PENALTY)
            for state in range(len(cost)):
                cost[state] = floor
            for k in range(len(pdfs)):
                if pdfs[k] < len(uses) - 1:
                    for at in range(uses[pdfs[k]], uses[pdfs[k] + 1]):
                        cost[states[at]] = min(cost[states[at]], np.float32(behind[k] / DEFICIT_STEPS_PER_NAT))
            for k in range(phones - 1, -1, -1):
                entering = (total[k - 1] if k else np.float32(0)) + cost[2 * k]
                staying, origin = total[k] + cost[2 * k + 1], began[k - 1] if k else np.float32(t)
                total[k] = (entering if entering < staying else staying) + normalisers[frame]
                began[k] = origin if entering < staying else began[k]
            mean = total[phones - 1] / (t + 1 - began[phones - 1]) + FRAME_BONUS
            if mean < distance[row]:
                distance[row], start[row], end[row] = mean, began[phones - 1], t + 1
