"""Continuous dynamic programming (CDP): each utterance's best match for a query, wherever that starts."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from utils.arrays import Array, Floats, Ints
from utils.kernel import kernel
from utils.launch.machine import core_count

# Before every utterance. No match gets past it, and so real symbols are stored plus one.
SEPARATOR = 0
IMPOSSIBLE = np.float32(np.inf)
# Runs of this many states keep the kernel's rows in the first-level cache.
BLOCK = 1024
CELLS_PER_THREAD = 10_000_000


class BestMatches(NamedTuple):
    """For each of some utterances, its best match's distance, and its first frame and the one after its last."""

    distance: Floats
    start: Ints
    end: Ints

    def take(self, rows: Array) -> BestMatches:
        return BestMatches(self.distance[rows], self.start[rows], self.end[rows])

    def put(self, rows: Array, other: BestMatches) -> None:
        self.distance[rows], self.start[rows], self.end[rows] = other

    @classmethod
    def nowhere(cls, utterances: int) -> BestMatches:
        return cls(np.full(utterances, IMPOSSIBLE), np.zeros(utterances, np.int64), np.zeros(utterances, np.int64))


class Sequences(NamedTuple):
    """Utterance u is `symbols[offsets[u] : offsets[u + 1]]`. Frames count from its beginning."""

    symbols: Ints
    offsets: Ints
    starts: Ints
    ends: Ints

    @classmethod
    def pack(cls, symbols: Array, owners: Array, starts: Array, ends: Array, utterances: int) -> Sequences:
        """From each symbol's utterance, in order, and its frames."""
        at = np.searchsorted(owners, np.arange(utterances + 1))
        stored = np.insert((symbols + 1).astype(np.uint16), at[:-1], SEPARATOR)
        times = (np.insert(frames.astype(np.uint32), at[:-1], 0) for frames in (starts, ends))
        return cls(stored, at + np.arange(utterances + 1), *times)

    def matches(self, distance: Floats, last: Ints, length: int) -> BestMatches:
        """A match is taken to have as many symbols as the query."""
        first = np.minimum(np.maximum(last - length + 1, self.offsets[:-1] + 1), last)
        return BestMatches(distance, self.starts[first].astype(np.int64), self.ends[last].astype(np.int64))


def state_cdp(local: Floats, sequences: Sequences, threads: int | None = None) -> BestMatches:
    """`local[j, s]` is the distance from the query's state j to state s. A match is half to twice as long."""
    offsets = sequences.offsets
    distance, last = np.full(len(offsets) - 1, IMPOSSIBLE), offsets[:-1].copy()
    table = np.hstack([np.full((len(local), 1), IMPOSSIBLE), local])
    width = BLOCK + int(np.diff(offsets).max(initial=0)) + 2

    def scan(part: tuple[int, int]) -> None:
        _scan(table, sequences.symbols, offsets, *part, np.full((5, width), IMPOSSIBLE), distance, last)

    threads = min(threads or core_count(), len(local) * int(offsets[-1]) // CELLS_PER_THREAD)
    if threads > 1:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(scan, pairwise(np.searchsorted(offsets, np.linspace(0, offsets[-1], threads + 1)).tolist())))
    elif len(local):
        scan((0, len(distance)))
    return sequences.matches(distance / np.float32(max(len(local), 1)), last, len(local))


@kernel
def _scan(
    table: Floats, symbols: Ints, offsets: Ints, first: int, stop: int, work: Floats, distance: Floats, last: Ints
) -> None:
    """The published recurrence, divided by three. A cell needs only the two columns before its own, so a whole column
    is one vector operation. Rows 0 to 2 of `work` take turns to hold columns, and rows 3 and 4 local distances.
    """
    third, two_thirds = np.float32(1 / 3), np.float32(2 / 3)
    while first < stop:
        beyond = first + 1
        while beyond < stop and offsets[beyond] - offsets[first] < BLOCK:
            beyond += 1
        run = symbols[offsets[first] : offsets[beyond]]
        for j in range(len(table)):
            costs, near, column = table[j], work[3 + j % 2, 2:], work[j % 3, 2:]
            for i in range(len(run)):
                near[i] = costs[run[i]]
            if j == 0:
                older = work[2, 2:]
                for i in range(len(run)):
                    column[i], older[i] = near[i], IMPOSSIBLE
                continue
            two_back, one_back, skipped = work[(j + 2) % 3], work[(j + 2) % 3, 1:], work[(j + 1) % 3, 1:]
            near_back, near_skipped = work[3 + j % 2, 1:], work[4 - j % 2, 2:]
            for i in range(len(run)):
                slow = two_back[i] + two_thirds * near_back[i] + third * near[i]
                even, fast = one_back[i], skipped[i] + near_skipped[i]
                other = (even if even < fast else fast) + near[i]
                column[i] = slow if slow < other else other
        column = work[(len(table) - 1) % 3, 2:]
        for utterance in range(first, beyond):
            own, least, place = column[offsets[utterance] - offsets[first] :], IMPOSSIBLE, 0
            for i in range(offsets[utterance + 1] - offsets[utterance]):
                if own[i] < least:
                    least, place = own[i], i
            distance[utterance], last[utterance] = least, offsets[utterance] + place
        first = beyond


def edit_cdp(query: Ints, sequences: Sequences) -> BestMatches:
    """The fewest substitutions, insertions and deletions that make a stretch of the utterance, per query symbol."""
    distance, last = np.full(len(sequences.offsets) - 1, IMPOSSIBLE), sequences.offsets[:-1].copy()
    if len(query):
        _edit(query + 1, sequences.symbols, sequences.offsets, np.empty(len(query), np.int64), distance, last)
    return sequences.matches(distance / np.float32(max(len(query), 1)), last, len(query))


@kernel
def _edit(query: Ints, symbols: Ints, offsets: Ints, edits: Ints, distance: Floats, last: Ints) -> None:
    for utterance in range(len(distance)):
        for j in range(len(query)):
            edits[j] = j + 1
        for i in range(offsets[utterance] + 1, offsets[utterance + 1]):
            diagonal = above = 0
            for j in range(len(query)):
                above = min(diagonal + (symbols[i] != query[j]), min(above, edits[j]) + 1)
                diagonal, edits[j] = edits[j], above
            if above < distance[utterance]:
                distance[utterance], last[utterance] = above, i
