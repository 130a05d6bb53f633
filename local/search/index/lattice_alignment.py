"""Lattices become confusion networks, by the expected edit distance of every path to the 1-best (Xu et al., 2011)."""

import numpy as np

from local.search.index.confusion_network import ConfusionNetwork, pack_entries
from local.search.index.lattice_reader import Arcs
from utils.arrays import Doubles, Floats, Ints
from utils.kernel import kernel

MIN_POSTERIOR, MIN_SHARE = 1e-4, 1e-7
# Each symbol of the 1-best path has a bin, and so many more lie between two of them for what other paths insert.
GAP_BINS = 2
# A state is aligned only to bins this near its time, which makes the work linear in the lattice's size.
BAND = 4 * (GAP_BINS + 1)
WIDTH = 2 * BAND + 1
LOST_SYMBOL_COST = 1.5
# Of two alignments with as many errors, the one that is nearer in time wins.
COST_PER_SECOND, MAX_TIME_COST = 0.5, 0.4
_PLACE, _PASS, _SKIP = range(3)


def confusion_network(arcs: Arcs, frame_seconds: float) -> ConfusionNetwork:
    """Label 0 is silence. Bins are in the order of their starts."""
    anchors = np.flatnonzero(arcs.is_best & (arcs.label > 0))
    starts, ends = arcs.start[anchors], arcs.end[anchors]
    symbols, middles = np.zeros((len(anchors) + 1, GAP_BINS + 1), np.int32), np.zeros((len(anchors) + 1, GAP_BINS + 1))
    symbols[:-1, -1] = arcs.label[anchors]
    middles[:-1, -1] = (starts + ends) / 2
    middles[:, :-1] = (np.append(0, ends) + np.append(starts, arcs.end[-1]))[:, None] / 2
    slots, placed, mass = _align(arcs, symbols.ravel()[:-1], middles.ravel()[:-1], COST_PER_SECOND * frame_seconds)

    keys, entry = np.unique(slots.astype(np.int64) << 32 | arcs.label[placed], return_inverse=True)
    posteriors = np.bincount(entry, mass)
    keys, posteriors = keys[posteriors >= MIN_POSTERIOR], posteriors[posteriors >= MIN_POSTERIOR]
    used, bin_of_entry = np.unique(keys >> 32, return_inverse=True)
    totals = np.bincount(slots, mass)[used]
    first, last = (np.rint(np.bincount(slots, mass * t[placed])[used] / totals) for t in (arcs.start, arcs.end))
    first = np.maximum.accumulate(first)

    # The posterior of epsilon in a bin is its first entry, unless it is too small to keep.
    can_be_empty = np.flatnonzero(totals <= 1 - MIN_POSTERIOR)
    bins = np.concatenate([can_be_empty, bin_of_entry])
    labels = np.concatenate([np.zeros_like(can_be_empty), keys & 0xFFFFFFFF])
    entries = pack_entries(labels, np.concatenate([1 - totals[can_be_empty], posteriors]))
    offsets = np.append(0, np.cumsum(np.bincount(bins)))
    columns = entries[np.argsort(bins, kind="stable")], offsets, first, np.maximum(last, first + 1)
    return ConfusionNetwork(*(column.astype(np.uint32) for column in columns))


def _align(arcs: Arcs, symbols: Ints, middles: Doubles, cost_per_frame: float) -> tuple[Ints, Ints, Doubles]:
    """Which bin gets how much of which arc. A position counts the bins that have been passed."""
    states, final = max(arcs.target.max(), arcs.source.max()) + 1, arcs.target[-1]
    lowest = np.zeros(states, np.int32)
    lowest[arcs.target] = np.maximum(np.searchsorted(middles, arcs.end) - BAND, 0)
    lowest[final] = max(lowest[final], len(symbols) + 1 - WIDTH)
    shares = arcs.posterior / np.bincount(arcs.target, arcs.posterior)[arcs.target]
    distance, flow, placed = (np.zeros((rows, WIDTH), np.float32) for rows in (states, states, len(shares)))
    passed = np.append(0, np.cumsum(symbols[: WIDTH - 1] > 0))
    distance[arcs.source[0], : len(passed)] = passed
    flow[final, len(symbols) - lowest[final]] = 1
    times = (arcs.start + arcs.end) * (cost_per_frame / 2), middles * cost_per_frame
    work = np.empty(len(symbols) + 1, np.float32), np.empty(len(symbols) + 1, np.int8)
    _forward_backward(*arcs[:3], shares, *times, symbols, lowest, distance, flow, placed, *work)
    arc, column = np.nonzero(placed > MIN_SHARE)
    return (
        lowest[arcs.source[arc]] + column.astype(np.int32),
        arc.astype(np.int32),
        placed[arc, column].astype(np.float64),
    )


@kernel
def _forward_backward(
    sources: Ints,
    targets: Ints,
    labels: Ints,
    shares: Doubles,
    arc_times: Doubles,
    bin_times: Doubles,
    symbols: Ints,
    lowest: Ints,
    distance: Floats,
    flow: Floats,
    placed: Floats,
    costs: Floats,
    moves: Ints,
) -> None:
    """Forwards, each state's expected distance to each position. Backwards, the mass that takes each move."""
    count = len(labels)
    for step in range(2 * count):
        arc = step if step < count else 2 * count - 1 - step
        source, target, label = sources[arc], targets[arc], labels[arc]
        low, high = lowest[source], min(lowest[target] + WIDTH, len(symbols) + 1)
        for position in range(low, high):
            cost, move = np.inf, _PASS
            if position - low < WIDTH:
                cost = distance[source, position - low] + LOST_SYMBOL_COST * (label > 0)
            if position > low:
                skipping = costs[position - 1] + (symbols[position - 1] > 0)
                if skipping < cost:
                    cost, move = skipping, _SKIP
                if label > 0 and position - low <= WIDTH:
                    placing = distance[source, position - 1 - low] + (label != symbols[position - 1])
                    placing += min(MAX_TIME_COST, abs(arc_times[arc] - bin_times[position - 1]))
                    if placing < cost:
                        cost, move = placing, _PLACE
            costs[position], moves[position] = cost, move
        if step < count:
            for position in range(lowest[target], high):
                distance[target, position - lowest[target]] += shares[arc] * costs[position]
            continue
        mass = 0.0
        for position in range(high - 1, low - 1, -1):
            if position >= lowest[target]:
                mass += shares[arc] * flow[target, position - lowest[target]]
            if moves[position] == _PLACE:
                flow[source, position - 1 - low] += mass
                placed[arc, position - 1 - low], mass = mass, 0.0
            elif moves[position] == _PASS:
                flow[source, position - low] += mass
                mass = 0.0
