"""From a decode folder to an index."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from local.search.index.confusion_network import MAX_SYMBOLS, ConfusionNetwork, concatenate
from local.search.index.lattice_job import index_lattices
from local.search.index.lattice_reader import read_lattices
from local.search.index.store import BUILDING, Index, Shard
from local.search.index.transitions import read_transitions, speech_phones
from steps.decoding.lattices import Decode, Weights
from steps.lang.formats.symbols import read_symbols
from utils.arrays import StoredArrays, save_arrays
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, output_of, q
from utils.words import CONTINUES, NOISE, SILENCE, UNKNOWN, as_spelt

TABLES = ("units.txt", "phones.txt", "unit_costs.npy")
PAUSES = ("<eps>", SILENCE, NOISE)

type Split = Callable[[str], Sequence[str]]


def build_index(
    data: Path,
    decode: Decode,
    weights: Weights,
    out: Path,
    *,
    lm: Path | None = None,
    split: Split | None = None,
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
        arguments = f"{q(work)}/tables {q(shard.folder)} {shard.frame_seconds} {q(work)}/part.$JOB"
        jobs.run("index", f"{decode.read()} | {align} | python -m local.search.index.lattice_job {arguments}", nj)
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


def _write_tables(graph: Path, model: Path, lm: Path | None, split: Split, out: Path, job_tables: Path) -> None:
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
