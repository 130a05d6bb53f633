"""What index.py and frames.py do before and after their jobs."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from local.search.index.confusion_network import MAX_SYMBOLS, Network, concatenate
from local.search.index.store import Batch, Index, join_frame_arrays, network_arrays, save_arrays
from local.search.index.transitions import read_transitions
from steps.gmm.parameters import read_pdf_table
from steps.lang.symbols import NON_SPEECH_PHONES, SILENCE_PHONE, read_phones, read_symbols
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.words import CONTINUES, NOISE, SILENCE, UNKNOWN

TABLES = ("units.txt", "phones.txt", "unit_costs.npy")
PAUSES = ("<eps>", SILENCE, NOISE)


def speech_phones(model: Path) -> dict[str, int]:
    """Numbered from 1, since 0 stands for silence and noise."""
    names = [phone for phone in read_phones(model) if phone not in NON_SPEECH_PHONES]
    return {phone: number for number, phone in enumerate(names, 1)}


def write_tables(
    graph: Path, model: Path, lm: Path | None, split: Callable[[str], Sequence[str]], out: Path, job_tables: Path
) -> None:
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
    weights = np.array([float(counts.get(token, 0)) + 0.5 for token in tokens])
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


def join_parts(parts: Sequence[Batch], batch: Batch) -> None:
    for level in ("units", "phones"):
        joined = concatenate([part.network(level) for part in parts])
        save_arrays(batch.folder, network_arrays(level, _in_time_order(joined)))
    join_frame_arrays(parts, "track", batch)


def finish_frames(parts: Sequence[Batch], batch: Batch, model: Path, output: str, out: Path) -> None:
    """Make an index of the network's outputs, with the pdfs of each phone after each other one or after silence."""
    numbers, phones = read_phones(model), speech_phones(model)
    order = [numbers[phone] for phone in (SILENCE_PHONE, *phones)]
    save_arrays(out, {"pdfs": read_pdf_table(model, order, width=2, classes=2)})
    write_lines(out / "phones.txt", ["<eps>", *phones])
    write_lines(out / "output.txt", [output])
    for name in ("best_pdfs", "deficits"):
        join_frame_arrays(parts, name, batch)
    Index.create(out, batch.frame_seconds, model, ["pdfs.npy", "phones.txt", "output.txt"], batch.folder)


def _in_time_order(network: Network) -> Network:
    """Jobs that were split by speaker take the utterances in another order than the axis."""
    if (network.starts[1:] >= network.starts[:-1]).all():
        return network
    order = np.argsort(network.starts, kind="stable")
    cuts = [0, *(np.flatnonzero(np.diff(order) != 1) + 1), len(order)]
    return concatenate([network.bins(order[first], order[stop - 1] + 1) for first, stop in pairwise(cuts)])
