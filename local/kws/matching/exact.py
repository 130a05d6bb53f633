"""Exact search: the posterior that a confusion network holds a run of symbols, with only empty bins between them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from local.kws.matching.patterns import (
    Matches,
    Patterns,
    as_matches,
    best_of_each,
    best_overlapping,
    collect,
    in_groups,
    make_patterns,
)
from local.kws.matching.spellings import Spelling
from local.search.hits import Hit, strongest
from local.search.index.confusion_network import CODE_BITS, CODE_MASK, POSTERIOR_OF_CODE, ConfusionNetwork
from local.search.index.store import Index, gap_frames
from utils.arrays import Doubles, Ints
from utils.kernel import kernel

QUERIES_PER_PASS = 250
MIN_SCORE = 1e-6
# How many bins a match may reach ahead of its earliest live path.
REACH = 64


def search_exact(
    index: Index, level: str, names: Sequence[str], spelt: Sequence[Sequence[Spelling]], max_hits: int
) -> list[Hit]:
    """Each named query's best hits in the units or the phones of an index, scored by their posteriors."""
    hits = []
    for group in in_groups(len(names), QUERIES_PER_PASS):
        patterns, found = make_patterns(spelt[group]), []
        for shard in index.shards:
            matches = find_exact(shard.network(level), patterns, gap_frames(index.frame_seconds))
            best = matches.take(best_of_each(patterns.queries[matches.pattern], matches.score, max_hits))
            found += shard.hits((names[group.start + q] for q in patterns.queries[best.pattern]), *best[1:])
        hits += strongest(found, max_hits)
    return hits


def find_exact(network: ConfusionNetwork, patterns: Patterns, max_gap: int) -> Matches:
    """Matches of one query that overlap are added up. `max_gap` is the most frames between two of its symbols."""
    if not len(patterns.queries):
        return as_matches(np.zeros((0, 4)))
    firsts = patterns.symbols[patterns.offsets[:-1]]
    by_first = np.argsort(firsts, kind="stable")
    bounds = np.searchsorted(firsts[by_first], np.arange(firsts.max(initial=0) + 3))
    matches = collect(partial(_scan, *network, *patterns[:2], by_first, bounds, max_gap, np.zeros((2, REACH))))
    winner = best_overlapping(patterns.queries[matches.pattern], matches)
    totals = np.minimum(np.bincount(winner, matches.score, len(winner)), 1.0)
    return matches._replace(score=totals).take(winner == np.arange(len(winner)))


@kernel
def _scan(
    entries: Ints,
    offsets: Ints,
    starts: Ints,
    ends: Ints,
    symbols: Ints,
    pattern_offsets: Ints,
    by_first: Ints,
    bounds: Ints,
    max_gap: int,
    mass: Doubles,
    rows: Doubles,
) -> int:
    """One pass over the network, in which each entry starts the patterns that begin with its symbol.

    `mass[side, i]` is the posterior of the symbols so far, with the last of them in bin `base + i`.
    """
    count = first = 0
    for entry in range(len(entries)):
        opening = min(int(np.int64(entries[entry])) >> CODE_BITS, len(bounds) - 2)
        if bounds[opening] == bounds[opening + 1]:
            continue
        while offsets[first + 1] <= entry:
            first += 1
        for slot in range(bounds[opening], bounds[opening + 1]):
            pattern = by_first[slot]
            base, live, side = first, 1, 0
            mass[0, 0] = POSTERIOR_OF_CODE[entries[entry] & CODE_MASK]
            for k in range(pattern_offsets[pattern] + 1, pattern_offsets[pattern + 1]):
                new_base = new_live = 0
                for i in range(live):
                    carried, mass[side, i] = mass[side, i], 0.0
                    b, latest = base + i + 1, np.int64(ends[base + i]) + max_gap
                    while carried >= MIN_SCORE and b < len(starts) and starts[b] <= latest:
                        at, stop = np.int64(offsets[b]), np.int64(offsets[b + 1])
                        empty = POSTERIOR_OF_CODE[entries[at]] if entries[at] <= CODE_MASK else 0.0
                        while at < stop and entries[at] >> CODE_BITS < symbols[k]:
                            at += 1
                        if at < stop and entries[at] >> CODE_BITS == symbols[k]:
                            new_base = new_base or b
                            if 0 <= b - new_base < REACH:
                                mass[1 - side, b - new_base] += carried * POSTERIOR_OF_CODE[entries[at] & CODE_MASK]
                                new_live = max(new_live, b - new_base + 1)
                        carried, b = carried * empty, b + 1
                base, live, side = new_base, new_live, 1 - side
                if not live:
                    break
            total, most, last = 0.0, 0.0, first
            for i in range(live):
                if mass[side, i] > most:
                    most, last = mass[side, i], base + i
                total, mass[side, i] = total + mass[side, i], 0.0
            if total >= MIN_SCORE:
                row, count = min(count, len(rows) - 1), count + 1
                rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3] = pattern, starts[first], ends[last], total
    return count
