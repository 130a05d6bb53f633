"""An index on disk: index.json, its symbol tables, and a folder of memory-mapped arrays for each shard (batch.*).

A shard lays its utterances end to end on one axis of frames. The axis depends only on the data directory, so the
indexes of several decodes of the same audio line up.
"""

import hashlib
import math
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from local.search.hits import Hit
from local.search.index.confusion_network import MAX_GAP_SECONDS, ConfusionNetwork
from utils.arrays import Array, StoredArrays, save_arrays
from utils.ctm import Placements
from utils.datadir import read_durations
from utils.errors import UserError
from utils.files import read_versioned, write_versioned
from utils.stamps import fingerprint_file

INDEX_FORMAT = 1
MANIFEST = "index.json"
BUILDING = ".building"
MAX_SHARD_HOURS = 2000


def gap_frames(frame_seconds: float) -> int:
    return round(MAX_GAP_SECONDS / frame_seconds)


def lay_out(data: Path, frame_seconds: float) -> dict[str, Array]:
    """Utterances lie further apart than a keyword's units may, so that no match reaches from one into the next."""
    durations, placements = dict(sorted(read_durations(data).items())), Placements(data)
    if sum(durations.values()) > 3600 * MAX_SHARD_HOURS:
        raise UserError(f"{data} holds over {MAX_SHARD_HOURS:,} hours: index it in parts, and join them with extend.py")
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


class Shard(StoredArrays):
    """The utterances that were indexed together."""

    def __init__(self, folder: Path, frame_seconds: float) -> None:
        super().__init__(folder)
        self.frame_seconds = frame_seconds

    @classmethod
    def start(cls, data: Path, index: Path, frame_seconds: float) -> Shard:
        """The layout of a data directory, in a hidden folder of the index that `Index.create` will make of it."""
        if (index / BUILDING).exists():
            shutil.rmtree(index / BUILDING)
        save_arrays(index / BUILDING / "shard", lay_out(data, frame_seconds))
        return cls(index / BUILDING / "shard", frame_seconds)

    def network(self, level: str) -> ConfusionNetwork:
        """`level` is units or phones."""
        return ConfusionNetwork.load(self, level)

    def frame_range(self, rows: Array) -> tuple[Array, Array]:
        """Where these utterances' frames begin and end. The last few milliseconds fill no analysis window."""
        first = self["first_frames"][rows]
        return first, first + np.ceil(self["durations"][rows] / self.frame_seconds - 0.8).astype(np.int64)

    def has_same_audio(self, other: Shard) -> bool:
        return all(np.array_equal(self[name], other[name]) for name in ("first_frames", "utterances"))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {name.decode(): row for row, name in enumerate(self["utterances"].tolist())}

    def first_frame(self, utterance: str, frames: int) -> int:
        """Where an utterance of this many frames begins."""
        row, firsts = self._rows.get(utterance), self["first_frames"]
        if row is None or firsts[row] + frames >= firsts[row + 1]:
            raise UserError(f"the decode is of other audio: the data lacks {utterance}, or has it shorter")
        return int(firsts[row])

    def add_frame_array(self, name: str, parts: Sequence[StoredArrays]) -> None:
        """Join an array that has a row for each frame. A part also has its `utterances` and their `lengths`."""
        like = next((part[name] for part in parts if len(part[name])), parts[0][name])
        shape = (int(self["first_frames"][-1]), *like.shape[1:])
        whole = np.lib.format.open_memmap(self.folder / f"{name}.npy", "w+", like.dtype, shape)
        for part in parts:
            at = 0
            for utterance, length in zip(part["utterances"].tolist(), part["lengths"].tolist(), strict=True):
                first = self.first_frame(utterance, length)
                whole[first : first + length] = part[name][at : at + length]
                at += length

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
    """`tables` are the files that all shards share, with their digests. A shard is named by its content."""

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
    def create(cls, folder: Path, model: Path, tables: Sequence[str], shard: Shard) -> Index:
        """Make an index of the tables in `folder` and of the shard that was started there."""
        digests = {name: fingerprint_file(folder / name) for name in tables}
        name = hashlib.sha1("".join(map(fingerprint_file, sorted(shard.folder.iterdir()))).encode()).hexdigest()[:12]
        for old in folder.glob("batch.*"):
            shutil.rmtree(old)
        shard.folder.rename(folder / f"batch.{name}")
        shutil.rmtree(folder / BUILDING)
        index = cls(folder, shard.frame_seconds, fingerprint_file(model / "tree"), digests, [f"batch.{name}"])
        index.save()
        return index

    def save(self) -> None:
        content = {name: getattr(self, name) for name in ("frame_seconds", "tree", "tables", "batch_names")}
        write_versioned(self.folder / MANIFEST, INDEX_FORMAT, content)

    @cached_property
    def shards(self) -> list[Shard]:
        return [Shard(self.folder / name, self.frame_seconds) for name in self.batch_names]

    @property
    def seconds(self) -> float:
        return sum(float(shard["durations"].sum()) for shard in self.shards)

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
        present, new = (np.concatenate([shard["utterances"] for shard in index.shards]) for index in (self, other))
        if len(twice := np.intersect1d(present, new)):
            raise UserError(f"{self.folder} already has {len(twice)} of these utterances, such as {twice[0].decode()}")
        for shard in other.shards:
            shutil.copytree(shard.folder, self.folder / shard.folder.name, dirs_exist_ok=True)
        self.batch_names += other.batch_names
        self.shards += [Shard(self.folder / name, self.frame_seconds) for name in other.batch_names]
        self.save()
