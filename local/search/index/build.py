"""From a decode's lattices to an index of confusion networks and the 1-best track."""

import sys
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from local.search.index.confusion_network import MAX_SYMBOLS, ConfusionNetwork, concatenate
from local.search.index.lattice_alignment import confusion_network
from local.search.index.lattice_reader import Arcs, Lattice, members, read_lattices
from local.search.index.one_best import pack_track
from local.search.index.store import BUILDING, Index, Shard
from local.search.index.transitions import Transitions, read_transitions, speech_phones
from steps.decoding.lattices import Decode, Weights
from steps.lang.formats.symbols import read_symbols
from utils.arrays import Bytes, Doubles, StoredArrays, save_arrays
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, output_of, q
from utils.python_job import JOB, python_job
from utils.words import CONTINUES, NOISE, SILENCE, UNKNOWN, as_spelt

TABLES = ("units.txt", "phones.txt", "unit_costs.npy")
PAUSES = ("<eps>", SILENCE, NOISE)

type TokenSplitter = Callable[[str], Sequence[str]]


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


def build_index(
    data: Path,
    decode: Decode,
    weights: Weights,
    out: Path,
    *,
    lm: Path | None = None,
    split: TokenSplitter | None = None,
    jobs: Jobs | None = None,
) -> int:
    """Returns how many utterances have no lattice. With no `jobs`, the work is done in this process.

    `lm` gives the tokens' unigram costs, and `split` the units of a token, as `Inventory.split` does.
    """
    shard, work = Shard.start(data, out, decode.frame_seconds), out / BUILDING
    _write_tables(decode.graph, decode.model, lm, split or (lambda token: (token,)), out, work / "tables")
    align, nj = f"{weights.apply()} | {decode.align_words()}", decode.nj if jobs else 1
    parts = [StoredArrays(work / f"part.{job}") for job in range(1, nj + 1)]
    if jobs:
        job = python_job(index_job, work / "tables", shard.folder, shard.frame_seconds, work / f"part.{JOB}")
        jobs.run("index", f"{decode.read()} | {align} | {job}", nj)
    else:
        output_of(f"{decode.read_all()} | {align} >{q(work)}/lattices")
        with (work / "lattices").open("rb") as stream:
            index_lattices(read_lattices(stream), StoredArrays(work / "tables"), shard, parts[0].folder)
    for level in ("units", "phones"):
        _in_time_order(concatenate([ConfusionNetwork.load(part, level) for part in parts])).save(shard.folder, level)
    shard.add_frame_array("track", parts)
    missing = len(shard["utterances"]) - sum(len(part["utterances"]) for part in parts)
    Index.create(out, decode.model, TABLES, shard)
    return missing


def _write_tables(graph: Path, model: Path, lm: Path | None, split: TokenSplitter, out: Path, job_tables: Path) -> None:
    """The index's own tables go to `out`, and those that only the jobs need to `job_tables`."""
    numbers = read_symbols(graph / "words.txt")
    tokens = ["<eps>"] * (max(numbers.values()) + 1)
    for token, number in numbers.items():
        tokens[number] = token
    pieces = [["<eps>"] if t in PAUSES else [t] if t == UNKNOWN or t[0] in "#<" else split(t) for t in tokens]
    units = {unit: number for number, unit in enumerate(dict.fromkeys(u for piece in pieces for u in piece))}
    if len(units) > MAX_SYMBOLS:
        raise UserError(f"{graph} has {len(units):,} units, and an index holds {MAX_SYMBOLS:,} at most")
    counts = read_table(lm / "vocab.txt") if lm else {}
    weights = np.array([float(counts.get(token) or counts.get(as_spelt(token), 0)) + 0.5 for token in tokens])
    costs = np.where([token in PAUSES for token in tokens], 0, np.log(weights.sum() / weights))
    phones = speech_phones(model)
    write_lines(out / "units.txt", units)
    write_lines(out / "phones.txt", ["<eps>", *phones])
    save_arrays(out, {"unit_costs": np.array([costs[numbers.get(unit, 0)] for unit in units], np.float32)})
    arrays = {
        "units": np.array([units[unit] for piece in pieces for unit in piece], np.int32),
        "unit_offsets": np.cumsum([0, *map(len, pieces)], dtype=np.int32),
        "continues": np.array([token.endswith(CONTINUES) for token in tokens]),
        "costs": costs,
    }
    save_arrays(job_tables, arrays | read_transitions(model, phones)._asdict())


def _in_time_order(network: ConfusionNetwork) -> ConfusionNetwork:
    """Jobs that were split by speaker take the utterances in another order than the axis."""
    if (network.starts[1:] >= network.starts[:-1]).all():
        return network
    order = np.argsort(network.starts, kind="stable")
    cuts = [0, *(np.flatnonzero(np.diff(order) != 1) + 1), len(order)]
    return concatenate([network.bins(order[first], order[stop - 1] + 1) for first, stop in pairwise(cuts)])
