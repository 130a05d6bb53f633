"""The loops of a beam search that prunes as Kaldi's lattice decoder does.

Kaldi links every pair of tokens on the way, and nearly all of its links are pruned later. Here the forward pass keeps
only each token's state and cost, and a backward pass finds the few arcs that lie on good paths.

Tokens and lattice nodes are numbered from 1 and upwards through a pass, so a table from states to either never needs
clearing: an entry below the current frame's first number is stale.
"""

import numpy as np

from steps.decoding.beams import MIN_ACTIVE
from utils.arrays import Floats, Ints
from utils.kernel import kernel

# The columns of OpenFst's const format. `weights` is the same memory as `arcs`, and `finals` as `states`.
FINAL, FIRST_ARC, ARC_COUNT, EPSILON_COUNT = range(4)
INPUT, OUTPUT, WEIGHT, TARGET = range(4)
NO_FRAME = -1
FULL = -1
# Kaldi's --beam-delta.
BEAM_DELTA = 0.5
INFINITY = float("inf")


@kernel
def sort_arcs(states: Ints, arcs: Ints, weights: Floats) -> None:
    """Each state's arcs that take no frame go first, and the others cheapest first, so that a search can stop early."""
    for state in range(len(states)):
        first, gap = np.int64(states[state, FIRST_ARC]).item(), np.int64(states[state, ARC_COUNT]).item()
        while gap > 1:
            gap = max(1, gap * 5 // 11)
            for arc in range(first + gap, first + states[state, ARC_COUNT]):
                while arc - gap >= first and _goes_before(arcs, weights, arc, arc - gap):
                    for column in range(4):
                        arcs[arc, column], arcs[arc - gap, column] = arcs[arc - gap, column], arcs[arc, column]
                    arc -= gap


def _goes_before(arcs: Ints, weights: Floats, arc: int, other: int) -> bool:
    return bool((arcs[arc, INPUT] > 0, weights[arc, WEIGHT]) < (arcs[other, INPUT] > 0, weights[other, WEIGHT]))


def _cost_at_rank(costs: Floats, best: float, worst: float, rank: int, histogram: Ints) -> float:
    """To within a bin, which is a few hundredths of a nat."""
    if len(costs) <= rank:
        return INFINITY
    histogram[:] = 0
    scale = np.float32((len(histogram) - 1) / (worst - best + 1e-3))
    for cost in costs:
        histogram[np.uint32((cost - np.float32(best)) * scale)] += 1
    number, seen = 0, 0
    while seen <= rank:
        seen += histogram[number]
        number += 1
    return best + number / scale  # type: ignore[return-value]


def _cutoff(costs: Floats, best: float, beam: float, max_active: int, histogram: Ints) -> float:
    worst, within_beam = np.float32(best), 0
    for cost in costs:
        worst = max(worst, cost)
        within_beam += cost <= np.float32(best + beam)
    rank = max_active if within_beam > max_active else MIN_ACTIVE
    if rank < within_beam <= max_active:
        return best + beam
    return _cost_at_rank(costs, best, worst, rank, histogram)  # type: ignore[arg-type]


@kernel
def forward(
    states: Ints,
    arcs: Ints,
    weights: Floats,
    pdfs: Ints,
    outputs: Floats,
    peaks: Floats,
    start: int,
    beam: float,
    max_active: int,
    histogram: Ints,
    tokens: Ints,
    costs: Floats,
    firsts: Ints,
    cutoffs: Floats,
    token_of: Ints,
    stack: Ints,
) -> int:
    """Time t gets the tokens from `firsts[t]` to `firsts[t + 1]`. Returns the last time, or FULL.

    `peaks` has each frame's highest output.
    """
    tokens[1], costs[1], token_of[start], stack[0] = start, 0, 1, 1
    first, count, waiting, limit, room = 1, 2, 1, np.float32(beam), min(len(tokens), len(stack))
    for time in range(len(outputs) + 1):
        while waiting:
            waiting -= 1
            state, so_far = tokens[stack[waiting]], costs[stack[waiting]]
            if count + states[state, EPSILON_COUNT] >= room or waiting + states[state, EPSILON_COUNT] >= len(stack):
                return FULL
            for row in range(states[state, EPSILON_COUNT]):
                arc = np.uint32(states[state, FIRST_ARC] + row)
                cost, target = so_far + weights[arc, WEIGHT], arcs[arc, TARGET]
                if cost >= limit:
                    break
                if token_of[target] < first:
                    token_of[target], tokens[count], costs[count] = count, target, INFINITY
                    count += 1
                if cost < costs[token_of[target]]:
                    costs[token_of[target]], stack[waiting] = cost, token_of[target]
                    waiting += states[target, EPSILON_COUNT] > 0
        firsts[time], firsts[time + 1] = first, count
        if time == len(outputs) or count == first:
            return time

        leader, best = first, costs[first]
        for token in range(first, count):
            if costs[token] < best:
                leader, best = token, costs[token]
        cutoffs[time] = _cutoff(costs[first:count], best, beam, max_active, histogram)
        cutoff, frame, peak = cutoffs[time], outputs[time], peaks[time]
        reach = np.float32(beam if abs(cutoff - best - beam) < 1e-3 else cutoff - best + BEAM_DELTA)
        # The leader goes first, and sets a tight limit for the others.
        stack[0], active = leader, 1
        for token in range(first, count):
            stack[active] = token
            active += (costs[token] <= cutoff) & (token != leader)
        first, limit, room = count, np.float32(INFINITY), min(len(tokens), count + len(stack) - 1)
        for token in stack[:active]:
            state, so_far = tokens[token], costs[token]
            if count + states[state, ARC_COUNT] >= room:
                return FULL
            for row in range(states[state, EPSILON_COUNT], states[state, ARC_COUNT]):
                arc = np.uint32(states[state, FIRST_ARC] + row)
                if so_far + weights[arc, WEIGHT] - peak >= limit:
                    break
                cost = so_far + weights[arc, WEIGHT] - frame[pdfs[arcs[arc, INPUT]]]
                if cost < limit:
                    limit, target = min(limit, cost + reach), arcs[arc, TARGET]
                    if token_of[target] < first:
                        token_of[target], tokens[count], costs[count] = count, target, cost
                        count += 1
                    else:
                        costs[token_of[target]] = min(costs[token_of[target]], cost)
        for token in range(first, count):
            stack[waiting] = token
            waiting += states[tokens[token], EPSILON_COUNT] > 0
    return 0


def _link(links: Ints, count: int, source: int, target: int, arc: np.uint32, frame: int) -> int:
    links[count, 0], links[count, 1], links[count, 2], links[count, 3] = source, target, arc, frame
    return count + 1


@kernel
def backward(
    states: Ints,
    arcs: Ints,
    weights: Floats,
    pdfs: Ints,
    outputs: Floats,
    peaks: Floats,
    tokens: Ints,
    costs: Floats,
    firsts: Ints,
    cutoffs: Floats,
    final_costs: Floats,
    limit: float,
    node_of: Ints,
    stack: Ints,
    remaining: Floats,
    links: Ints,
) -> int:
    """Fill `links` with the (source node, target node, arc, frame) of each arc on a path that costs `limit` at most.

    Returns their number, or FULL. `node_of` has a row for even times and one for odd ones. `remaining` is each
    node's cost to the end. A final token links to node 0, with its rank in place of an arc.
    """
    count, nodes, later_first = 0, 1, 1
    for time in range(len(outputs), -1, -1):
        here, later, first, waiting = node_of[time % 2], node_of[1 - time % 2], nodes, 0
        is_last, affordable = time == len(outputs), -INFINITY
        # No arc is of use that costs more than the best output and the best node after it leave over.
        for later_node in range(later_first, nodes):
            affordable = max(affordable, limit + peaks[time] - remaining[later_node])
        for token in range(firsts[time], firsts[time + 1]):
            state, so_far, best = tokens[token], costs[token], np.float32(INFINITY)
            stack[waiting] = token
            waiting += states[state, EPSILON_COUNT] > 0
            if max(count, nodes) + states[state, ARC_COUNT] + 1 >= len(links):
                return FULL
            if is_last:
                if so_far + final_costs[token - firsts[time]] <= limit:
                    best = final_costs[token - firsts[time]]
                    count = _link(links, count, nodes, 0, token - firsts[time], NO_FRAME)
            elif so_far <= cutoffs[time]:
                for row in range(states[state, EPSILON_COUNT], states[state, ARC_COUNT]):
                    arc = np.uint32(states[state, FIRST_ARC] + row)
                    if so_far + weights[arc, WEIGHT] > affordable:
                        break
                    node = later[arcs[arc, TARGET]]
                    if node >= later_first:
                        cost = weights[arc, WEIGHT] - outputs[time, pdfs[arcs[arc, INPUT]]] + remaining[node]
                        if so_far + cost <= limit:
                            best = min(best, cost)
                            count = _link(links, count, nodes, node, arc, time)
            if best < INFINITY:
                here[state], remaining[nodes] = nodes, best
                nodes += 1
        # Arcs that take no frame come in chains, so they are gone through until nothing changes.
        settled, has_changed = count, True
        while has_changed:
            count, has_changed = settled, False
            for token in stack[:waiting][::-1]:
                state, so_far = tokens[token], costs[token]
                if max(count, nodes) + states[state, EPSILON_COUNT] + 1 >= len(links):
                    return FULL
                for row in range(states[state, EPSILON_COUNT]):
                    arc = np.uint32(states[state, FIRST_ARC] + row)
                    node = here[arcs[arc, TARGET]]
                    if node < first:
                        continue
                    cost = weights[arc, WEIGHT] + remaining[node]
                    if so_far + cost <= limit:
                        if here[state] < first:
                            here[state], remaining[nodes] = nodes, INFINITY
                            nodes += 1
                        if cost < remaining[here[state]]:
                            remaining[here[state]], has_changed = cost, True
                        count = _link(links, count, here[state], node, arc, NO_FRAME)
        later_first = first
    return count
