"""Queries as runs of symbols, and their matches on a shard's axis."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from local.kws.matching.spellings import Spelling
from utils.arrays import Array, Doubles, Ints
from utils.kernel import kernel

FIRST_ROWS = 1 << 22


class Patterns(NamedTuple):
    """Pattern p is `symbols[offsets[p] : offsets[p + 1]]`, one way to spell the query `queries[p]`."""

    symbols: Ints
    offsets: Ints
    queries: Ints


class Matches(NamedTuple):
    pattern: Ints
    start: Ints
    end: Ints
    score: Doubles

    def take(self, rows: Array) -> Matches:
        return Matches(self.pattern[rows], self.start[rows], self.end[rows], self.score[rows])


def make_patterns(spelt: Sequence[Sequence[Spelling]]) -> Patterns:
    """From each query's spellings, of which it may have none."""
    flat = [(query, list(chain(*words))) for query, several in enumerate(spelt) for words in several]
    symbols = np.array([symbol for _, spelling in flat for symbol in spelling], np.int64)
    offsets = np.cumsum([0, *(len(spelling) for _, spelling in flat)], dtype=np.int64)
    return Patterns(symbols, offsets, np.array([query for query, _ in flat], np.int64))


def in_groups(count: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))


def as_matches(rows: Doubles) -> Matches:
    pattern, start, end = np.ascontiguousarray(rows[:, :3].T, np.int64)
    return Matches(pattern, start, end, rows[:, 3].copy())


def joined(several: Sequence[Matches]) -> Matches:
    return Matches(*map(np.concatenate, zip(*several, strict=True)))


def collect(scan: Callable[[Doubles], int]) -> Matches:
    """Run a kernel that fills a table and counts its rows, again if they did not fit. Untouched rows cost nothing."""
    rows = np.empty((FIRST_ROWS, 4))
    while (count := scan(rows)) > len(rows):
        rows = np.empty((2 * count, 4))
    return as_matches(rows[:count])


def best_overlapping(queries: Ints, matches: Matches) -> Ints:
    """Non-maximum suppression: for each match, the best match of the same query that covers much the same time."""
    by_time, by_score = np.lexsort((matches.start, queries)), np.argsort(-matches.score, kind="stable")
    longest = int((matches.end - matches.start).max(initial=0))
    winner = np.full(len(queries), -1)
    _suppress(queries, matches.start, matches.end, by_time, np.argsort(by_time), by_score, longest, winner)
    return winner


@kernel
def _suppress(
    queries: Ints, start: Ints, end: Ints, by_time: Ints, rank: Ints, by_score: Ints, longest: int, winner: Ints
) -> None:
    for turn in range(len(by_score)):
        best = by_score[turn]
        if winner[best] >= 0:
            continue
        winner[best] = best
        for step in (-1, 1):
            position = rank[best] + step
            while 0 <= position < len(by_time):
                other = by_time[position]
                if queries[other] != queries[best] or abs(start[other] - start[best]) > longest:
                    break
                overlap = min(end[best], end[other]) - max(start[best], start[other])
                if winner[other] < 0 and 2 * overlap >= min(end[best] - start[best], end[other] - start[other]):
                    winner[other] = best
                position += step


def best_of_each(queries: Ints, scores: Doubles, limit: int, sure: Doubles | float = np.inf) -> Ints:
    """The rows of each query's `limit` highest scores, and of all that reach `sure`, query after query."""
    order = np.lexsort((-scores, queries))
    ordered = queries[order]
    return order[(np.arange(len(order)) - np.searchsorted(ordered, ordered) < limit) | (scores >= sure)[order]]
