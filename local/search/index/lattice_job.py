"""One job of local/kws/index.py: from word-aligned lattices to confusion networks and the best path's track."""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from local.search.index.confusion_network import Network, concatenate
from local.search.index.lattice_alignment import confusion_network
from local.search.index.lattice_reader import Arcs, Lattice, Reals, members, read_lattices
from local.search.index.one_best import Track, pack_track
from local.search.index.store import Batch, network_arrays, save_arrays
from local.search.index.transitions import Transitions
from utils.cli import run_command
from utils.errors import UserError


class Indexer:
    """`tables` has the model's transitions, and each token's units, its cost, and whether a word goes on after it."""

    def __init__(self, tables: Batch) -> None:
        self.tables = tables
        self.transitions = Transitions(*(tables[name] for name in Transitions._fields))

    def units(self, arcs: Arcs) -> Network:
        """A token of several units shares its time evenly among them."""
        first = self.tables["unit_offsets"][arcs.label]
        counts = self.tables["unit_offsets"][arcs.label + 1] - first
        parent, rank = members(counts)
        start = arcs.start[parent] + (arcs.end - arcs.start)[parent] * rank // counts[parent]
        labels = self.tables["units"][first[parent] + rank]
        return confusion_network(arcs.split(parent, labels, start), self.tables.frame_seconds)

    def phones(self, lattice: Lattice) -> Network:
        arcs, ids = lattice
        lengths = arcs.end - arcs.start
        # An arc without frames stays as one piece of silence.
        parent, rank = members(np.maximum(lengths, 1))
        ids = np.insert(ids, np.cumsum(lengths)[lengths == 0], 0)
        begins = np.flatnonzero(self.transitions.begins_phone[ids] | (rank == 0))
        parent, labels = parent[begins], self.transitions.phone[ids[begins]]
        return confusion_network(
            arcs.split(parent, labels, arcs.start[parent] + rank[begins]), self.tables.frame_seconds
        )

    def track(self, lattice: Lattice) -> Track:
        arcs, ids = lattice
        frames, lengths = int(arcs.end[-1]), arcs.end - arcs.start
        parent, rank = members(lengths)
        time, label, posterior = arcs.start[parent] + rank, arcs.label[parent], arcs.posterior[parent]
        best = arcs.is_best[parent]

        def per_frame(weights: Reals) -> NDArray[np.float64]:
            return np.bincount(time, weights, frames).astype(np.float64)

        # A word can begin where one has ended, and anywhere in silence.
        ends_word = (rank == lengths[parent] - 1) & ~self.tables["continues"][label]
        boundary = per_frame(posterior * (ends_word | (label == 0)))
        confidence = per_frame(posterior * (label == label[best][time]))
        cost = per_frame(posterior * self.tables["costs"][label] / lengths[parent])
        return pack_track(self.transitions.pdf[ids[best]], boundary, confidence, cost)


def index_lattices(lattices: Iterable[tuple[str, Lattice]], tables: Batch, batch: Batch, part: Path) -> None:
    indexer, first_frames = Indexer(tables), batch.first_frames()
    units, phones, rows, tracks = [], [], [], [pack_track(*np.zeros((4, 0)))]
    for utterance, lattice in lattices:
        first = first_frames.get(utterance)
        if first is None or batch.utterance_at(first + lattice.arcs.end[-1]) != batch.utterance_at(np.array(first)):
            raise UserError(f"the decode is of other audio: the data lacks {utterance}, or has it shorter")
        units.append(indexer.units(lattice.arcs).delayed(first))
        phones.append(indexer.phones(lattice).delayed(first))
        tracks.append(indexer.track(lattice))
        rows.append((first, len(tracks[-1])))
    networks = network_arrays("units", concatenate(units)) | network_arrays("phones", concatenate(phones))
    save_arrays(part, networks | {"track": np.concatenate(tracks), "rows": np.array(rows, np.int64).reshape(-1, 2)})


def index_job(tables: Path, batch: Path, frame_seconds: float, part: Path) -> None:
    """Index the lattices on standard input."""
    index_lattices(read_lattices(sys.stdin.buffer), Batch(tables, frame_seconds), Batch(batch, frame_seconds), part)


if __name__ == "__main__":
    run_command(index_job)
