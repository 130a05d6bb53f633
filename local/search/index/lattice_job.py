"""From word-aligned lattices to confusion networks and the 1-best track. A cluster runs this file as a job."""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from local.search.index.confusion_network import ConfusionNetwork, concatenate
from local.search.index.lattice_alignment import confusion_network
from local.search.index.lattice_reader import Arcs, Lattice, members, read_lattices
from local.search.index.one_best import pack_track
from local.search.index.store import Shard
from local.search.index.transitions import Transitions
from utils.arrays import Bytes, Doubles, StoredArrays, save_arrays
from utils.cli import run_command


class Indexer:
    """`tables` has the model's transitions, and each token's units, its cost, and whether a word goes on after it."""

    def __init__(self, tables: StoredArrays, frame_seconds: float) -> None:
        self.tables, self.frame_seconds = tables, frame_seconds
        self.transitions = Transitions(*(tables[name] for name in Transitions._fields))

    def units(self, arcs: Arcs) -> ConfusionNetwork:
        """A token of several units shares its time evenly among them."""
        first = self.tables["unit_offsets"][arcs.label]
        counts = self.tables["unit_offsets"][arcs.label + 1] - first
        parent, rank = members(counts)
        start = arcs.start[parent] + (arcs.end - arcs.start)[parent] * rank // counts[parent]
        labels = self.tables["units"][first[parent] + rank]
        return confusion_network(arcs.split(parent, labels, start), self.frame_seconds)

    def phones(self, lattice: Lattice) -> ConfusionNetwork:
        arcs, ids = lattice
        lengths = arcs.end - arcs.start
        # An arc without frames stays as one piece of silence.
        parent, rank = members(np.maximum(lengths, 1))
        ids = np.insert(ids, np.cumsum(lengths)[lengths == 0], 0)
        begins = np.flatnonzero(self.transitions.begins_phone[ids] | (rank == 0))
        parent, labels = parent[begins], self.transitions.phone[ids[begins]]
        return confusion_network(arcs.split(parent, labels, arcs.start[parent] + rank[begins]), self.frame_seconds)

    def track(self, lattice: Lattice) -> Bytes:
        arcs, ids = lattice
        frames, lengths = int(arcs.end[-1]), arcs.end - arcs.start
        parent, rank = members(lengths)
        time, label, posterior = arcs.start[parent] + rank, arcs.label[parent], arcs.posterior[parent]
        best = arcs.is_best[parent]

        def per_frame(weights: Doubles) -> Doubles:
            return np.bincount(time, weights, frames).astype(np.float64)

        # A word can begin where one has ended, and anywhere in silence.
        ends_word = (rank == lengths[parent] - 1) & ~self.tables["continues"][label]
        boundary = per_frame(posterior * (ends_word | (label == 0)))
        confidence = per_frame(posterior * (label == label[best][time]))
        cost = per_frame(posterior * self.tables["costs"][label] / lengths[parent])
        return pack_track(self.transitions.pdf[ids[best]], boundary, confidence, cost)


def index_lattices(lattices: Iterable[tuple[str, Lattice]], tables: StoredArrays, shard: Shard, part: Path) -> None:
    indexer, units, phones, tracks = Indexer(tables, shard.frame_seconds), [], [], {}
    for utterance, lattice in lattices:
        first = shard.first_frame(utterance, lattice.arcs.end[-1])
        units.append(indexer.units(lattice.arcs).delayed(first))
        phones.append(indexer.phones(lattice).delayed(first))
        tracks[utterance] = indexer.track(lattice)
    concatenate(units).save(part, "units")
    concatenate(phones).save(part, "phones")
    save_arrays(part, {"utterances": np.array(list(tracks)), "lengths": np.array(list(map(len, tracks.values())))})
    save_arrays(part, {"track": np.concatenate([pack_track(*np.zeros((4, 0))), *tracks.values()])})


def index_job(tables: Path, shard: Path, frame_seconds: float, part: Path) -> None:
    """Index the lattices on standard input."""
    index_lattices(read_lattices(sys.stdin.buffer), StoredArrays(tables), Shard(shard, frame_seconds), part)


if __name__ == "__main__":
    run_command(index_job)
