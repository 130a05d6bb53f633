"""An index on disk: index.json, its symbol tables, and a folder of memory-mapped arrays for each batch of audio.

A batch lays its utterances end to end on one axis of frames. The axis depends only on the data directory, so the
indexes of several decodes of the same audio line up.
"""

import hashlib
import math
import mmap
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from local.search.hits import Hit
from local.search.index.confusion_network import MAX_GAP_SECONDS, Network
from utils.ctm import Placements
from utils.datadir import read_durations
from utils.errors import UserError
from utils.files import read_versioned, write_versioned
from utils.stamps import fingerprint_file

INDEX_FORMAT = 1
MANIFEST = "index.json"
MAX_BATCH_HOURS = 2000

Array = NDArray[Any]


def gap_frames(frame_seconds: float) -> int:
    return round(MAX_GAP_SECONDS / frame_seconds)


def lay_out(data: Path, frame_seconds: float) -> dict[str, Array]:
    """Utterances lie further apart than a keyword's units may, so that no match reaches from one into the next."""
    durations, placements = dict(sorted(read_durations(data).items())), Placements(data)
    if sum(durations.values()) > 3600 * MAX_BATCH_HOURS:
        raise UserError(f"{data} holds over {MAX_BATCH_HOURS:,} hours: index it in parts, and join them with extend.py")
    places = [placements[utterance] for utterance in durations]
    if odd := next((place.channel for place in places if not place.channel.isdecimal()), None):
        raise UserError(f"{data}/reco2file_and_channel: a channel is A, B or a number, not {odd}")
    padding = gap_frames(frame_seconds) + 4
    return {
        "utterances": np.array([utterance.encode() for utterance in durations]),
        "recordings": np.array([place.file.encode() for place in places]),
        "channels": np.array([int(place.channel) for place in places], np.uint16),
        "offsets": np.array([place.offset for place in places]),
        "durations": np.array(list(durations.values())),
        "first_frames": np.cumsum([padding, *(math.ceil(s / frame_seconds) + padding for s in durations.values())]),
    }


def save_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


def network_arrays(level: str, network: Network) -> dict[str, Array]:
    return {f"{level}.{name}": array for name, array in network._asdict().items()}


class Batch:
    def __init__(self, folder: Path, frame_seconds: float) -> None:
        self.folder, self.frame_seconds = folder, frame_seconds
        self._arrays: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            try:
                self._arrays[name] = np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))
            except (ValueError, EOFError) as error:
                raise UserError(f"{self.folder / name}.npy is damaged ({error}): index this audio again") from None
        return self._arrays[name]

    def release(self, name: str) -> None:
        """Unmap the pages that have been read, which would otherwise count as the process's memory."""
        self[name].base.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]

    def network(self, level: str) -> Network:
        """`level` is units or phones."""
        return Network(*(self[f"{level}.{name}"] for name in Network._fields))

    def frame_range(self, rows: Array) -> tuple[Array, Array]:
        """Where these utterances' frames begin and end. The last few milliseconds fill no analysis window."""
        first = self["first_frames"][rows]
        return first, first + np.ceil(self["durations"][rows] / self.frame_seconds - 0.8).astype(np.int64)

    def has_same_audio(self, other: Batch) -> bool:
        return all(np.array_equal(self[name], other[name]) for name in ("first_frames", "utterances"))

    def first_frames(self) -> dict[str, int]:
        return dict(zip(map(bytes.decode, self["utterances"]), self["first_frames"][:-1].tolist(), strict=True))

    def utterance_at(self, frames: Array) -> Array:
        return np.maximum(np.searchsorted(self["first_frames"], frames, side="right") - 1, 0)

    def hits(self, queries: Iterable[str], starts: Array, ends: Array, scores: Array) -> list[Hit]:
        """From frames on the axis to recording time. A hit stays inside its utterance, and so inside the ECF."""
        row = self.utterance_at((starts + ends) // 2)
        first, last = self["first_frames"][row], np.maximum(self["durations"][row] - 0.002, 0)
        begin, end = (
            np.ceil(1000 * (self["offsets"][row] + np.clip((t - first) * self.frame_seconds, 0, last)) - 1e-6) / 1000
            for t in (starts, ends)
        )
        # Rounding up from just below zero gives minus zero.
        columns = abs(begin).tolist(), abs(end).tolist(), scores.tolist(), self["channels"][row].tolist()
        return list(map(Hit, queries, map(bytes.decode, self["recordings"][row]), *columns))


@dataclass
class Index:
    """`tables` are the files that all batches share, with their digests. A batch is named by its content."""

    folder: Path
    frame_seconds: float
    tree: str
    tables: dict[str, str]
    batch_names: list[str]

    @classmethod
    def open(cls, folder: Path) -> Index:
        if not (folder / MANIFEST).exists():
            raise UserError(f"{folder} is not an index: it has no {MANIFEST}")
        return cls(folder, **read_versioned(folder / MANIFEST, INDEX_FORMAT))

    @classmethod
    def create(cls, folder: Path, frame_seconds: float, model: Path, tables: Sequence[str], batch: Path) -> Index:
        """Make an index of the tables in `folder` and of a finished batch, which moves there."""
        digests = {name: fingerprint_file(folder / name) for name in tables}
        name = hashlib.sha1("".join(map(fingerprint_file, sorted(batch.iterdir()))).encode()).hexdigest()[:12]
        for old in folder.glob("batch.*"):
            shutil.rmtree(old)
        batch.rename(folder / f"batch.{name}")
        index = cls(folder, frame_seconds, fingerprint_file(model / "tree"), digests, [f"batch.{name}"])
        index.save()
        return index

    def save(self) -> None:
        content = {name: getattr(self, name) for name in ("frame_seconds", "tree", "tables", "batch_names")}
        write_versioned(self.folder / MANIFEST, INDEX_FORMAT, content)

    @cached_property
    def batches(self) -> list[Batch]:
        return [Batch(self.folder / name, self.frame_seconds) for name in self.batch_names]

    @property
    def seconds(self) -> float:
        return sum(float(batch["durations"].sum()) for batch in self.batches)

    def table(self, name: str) -> Path:
        if name not in self.tables:
            raise UserError(f"{self.folder} is the wrong kind of index here: it has no {name}")
        return self.folder / name

    def symbols(self, level: str) -> dict[str, int]:
        names = self.table(f"{level}.txt").read_text(encoding="utf-8").split()
        return dict(zip(names, range(len(names)), strict=True))

    def extend(self, other: Index) -> None:
        """Take in another index's audio. What is here stays untouched, and a search under way sees none of it."""
        if (self.frame_seconds, self.tree, self.tables) != (other.frame_seconds, other.tree, other.tables):
            raise UserError(f"{self.folder} and {other.folder} were not made with the same model and graph")
        present, new = (np.concatenate([batch["utterances"] for batch in index.batches]) for index in (self, other))
        if len(twice := np.intersect1d(present, new)):
            raise UserError(f"{self.folder} already has {len(twice)} of these utterances, such as {twice[0].decode()}")
        for batch in other.batches:
            shutil.copytree(batch.folder, self.folder / batch.folder.name, dirs_exist_ok=True)
        self.batch_names += other.batch_names
        self.batches += [Batch(self.folder / name, self.frame_seconds) for name in other.batch_names]
        self.save()


def join_frame_arrays(parts: Sequence[Batch], name: str, batch: Batch) -> None:
    """Put the jobs' rows in their places on the batch's axis. A part's `rows` are each run's first frame and length."""
    shape = (int(batch["first_frames"][-1]), *parts[0][name].shape[1:])
    whole = np.lib.format.open_memmap(batch.folder / f"{name}.npy", "w+", parts[0][name].dtype, shape)
    for part in parts:
        at = 0
        for first, count in part["rows"].tolist():
            whole[first : first + count] = part[name][at : at + count]
            at += count
    whole.flush()
