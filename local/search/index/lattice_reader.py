"""Reads word-aligned lattices in Kaldi's binary form, as arcs with times and posteriors."""

import re
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from utils.arrays import Doubles, Ints, Mask
from utils.errors import UserError
from utils.kernel import kernel

MIN_ARC_POSTERIOR = 1e-5
BLOCK_BYTES = 1 << 18
# A key, OpenFst's magic number, its two type names, then version, flags, properties, start, states and arcs.
_HEADER = re.compile(rb"(\S+) \xd6\xfd\xb2\x7e\x06\0\0\0vector\x10\0\0\0compactlattice44.{16}(.{16}).{8}", re.DOTALL)
_SOURCE, _TARGET, _LABEL, _WEIGHT = range(4)
_INFINITY = int(np.float32(np.inf).view(np.int32))


class Arcs(NamedTuple):
    """Every arc into a state comes before every arc out of it. Paths run from `source[0]` to `target[-1]`."""

    source: Ints
    target: Ints
    label: Ints
    start: Ints
    end: Ints
    posterior: Doubles
    is_best: Mask

    def split(self, parent: Ints, label: Ints, start: Ints) -> Arcs:
        """Replace each arc with a chain. `parent` is in order, and names each arc once at least."""
        continues = np.append(parent[1:] == parent[:-1], False)
        inner = (self.target.max() + 1 + np.arange(len(parent))).astype(np.int32)
        source = np.where(np.roll(continues, 1), inner - 1, self.source[parent])
        target = np.where(continues, inner, self.target[parent])
        end = np.where(continues, np.roll(start, -1), self.end[parent])
        return Arcs(source, target, label, start, end, self.posterior[parent], self.is_best[parent])


class Lattice(NamedTuple):
    """`transition_ids` has an entry for each frame of each arc, arc after arc."""

    arcs: Arcs
    transition_ids: Ints


def read_lattices(stream: IO[bytes]) -> Iterator[tuple[str, Lattice]]:
    """Costs are taken as they stand, so scale them first. A lattice without frames is passed over."""
    pending = b""
    while pending := pending + stream.read(max(0, BLOCK_BYTES - len(pending))):
        if not (header := _HEADER.match(pending)):
            raise UserError("expected an archive of binary compact lattices")
        key, (first_state, states) = header[1].decode(), struct.unpack("<qq", header[2])
        pending = pending[header.end() :]
        while True:
            words = np.frombuffer(pending, np.int32, len(pending) // 4)
            table, size = np.empty((4, len(words) // 3), np.int32), np.zeros(1, np.int32)
            if (count := _parse(words, states, table, size)) >= 0:
                break
            if not (more := stream.read(3 * len(pending) + BLOCK_BYTES)):
                raise UserError(f"the lattice of {key} is cut short")
            pending += more
        if count and (lattice := _weigh(words, table[:, :count], first_state, states)):
            yield key, lattice
        pending = pending[4 * int(size[0]) :]


def members(counts: Ints) -> tuple[Ints, Ints]:
    """For groups of these sizes, each member's group and its rank there."""
    group = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return group, (np.arange(len(group)) - (np.cumsum(counts) - counts)[group]).astype(np.int32)


def _weigh(words: Ints, table: Ints, first_state: int, states: int) -> Lattice | None:
    source, target, label, at = table
    weights, lengths = -(words.view(np.float32)[at].astype(np.float64) + words.view(np.float32)[at + 1]), words[at + 2]
    first_arc = np.searchsorted(source, np.arange(states + 2))
    waiting, (time, queue, best_arc) = np.bincount(target, minlength=states + 1), np.full((3, states + 1), -1, np.int32)
    scores, order = np.full((3, states + 1), -np.inf), np.empty(len(label), np.int32)
    posterior, is_best = np.zeros(len(label)), np.zeros(len(label), np.bool_)
    queue[0] = first_state
    work = first_arc, waiting, time, queue, best_arc, *scores
    count = _posteriors(source, target, weights, lengths, *work, order, posterior, is_best)
    if time[states] <= 0:
        return None
    kept = order[:count][posterior[order[:count]] > 0]
    kept = kept[: np.flatnonzero(target[kept] == states)[-1] + 1]
    start, (arc, frame) = time[source[kept]], members(lengths[kept])
    arcs = Arcs(source[kept], target[kept], label[kept], start, start + lengths[kept], posterior[kept], is_best[kept])
    return Lattice(arcs, words[at[kept][arc] + 3 + frame])


@kernel
def _parse(words: Ints, states: int, table: Ints, size: Ints) -> int:
    """How many arcs went into the table, or -1 if the words run out. `size` gets the lattice's size in words.

    A weight is two costs, a length, and that many transition-ids. A final weight becomes an arc to one more state.
    """
    at = count = 0
    for state in range(states):
        if at + 3 > len(words) or at + 5 + words[at + 2] > len(words):
            return -1
        table[_SOURCE, count], table[_TARGET, count], table[_LABEL, count], table[_WEIGHT, count] = state, states, 0, at
        count += words[at] != _INFINITY
        at += 5 + words[at + 2]
        for _ in range(words[at - 2]):
            if at + 5 > len(words) or at + 6 + words[at + 4] > len(words):
                return -1
            table[_SOURCE, count], table[_LABEL, count], table[_WEIGHT, count] = state, words[at], at + 2
            at += 6 + words[at + 4]
            table[_TARGET, count] = words[at - 1]
            count += 1
    size[0] = at
    return count


@kernel
def _posteriors(
    source: Ints,
    target: Ints,
    weights: Doubles,
    lengths: Ints,
    first_arc: Ints,
    waiting: Ints,
    time: Ints,
    queue: Ints,
    best_arc: Ints,
    forward: Doubles,
    backward: Doubles,
    best: Doubles,
    order: Ints,
    posterior: Doubles,
    is_best: Mask,
) -> int:
    """Sort the arcs by Kahn's method, and return their count. An arc that is unlikely or cut off gets no posterior."""
    first, final, queued, count = queue[0], len(time) - 1, 1, 0
    forward[first] = best[first] = backward[final] = time[first] = 0
    while queued:
        queued -= 1
        state = queue[queued]
        for arc in range(first_arc[state], first_arc[state + 1]):
            to, order[count], count = target[arc], arc, count + 1
            forward[to], time[to] = np.logaddexp(forward[to], forward[state] + weights[arc]), time[state] + lengths[arc]
            if best[state] + weights[arc] > best[to]:
                best[to], best_arc[to] = best[state] + weights[arc], arc
            waiting[to] -= 1
            if not waiting[to]:
                queue[queued], queued = to, queued + 1
    for rank in range(count - 1, -1, -1):
        arc = order[rank]
        backward[source[arc]] = np.logaddexp(backward[source[arc]], backward[target[arc]] + weights[arc])
    state = final
    while best_arc[state] >= 0:
        is_best[best_arc[state]], state = True, source[best_arc[state]]
    # From here on, a state is waiting until an arc that is kept has reached it.
    for state in range(len(waiting)):
        waiting[state] = state != first
    for rank in range(count):
        arc = order[rank]
        share = np.exp(forward[source[arc]] + weights[arc] + backward[target[arc]] - forward[final])
        if is_best[arc] or (share >= MIN_ARC_POSTERIOR and not waiting[source[arc]]):
            posterior[arc], waiting[target[arc]] = max(share, 1e-30), 0
    return count
