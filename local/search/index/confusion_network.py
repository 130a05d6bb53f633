"""Confusion networks as flat arrays, in which form they are stored and searched."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from utils.arrays import Array, Ints, StoredArrays, save_arrays

# An entry is a symbol above a code for its posterior.
CODE_BITS = 12
CODE_MASK = (1 << CODE_BITS) - 1
MAX_SYMBOLS = 1 << (32 - CODE_BITS)
CODES_PER_NAT = 400
POSTERIOR_OF_CODE = np.exp(-np.arange(CODE_MASK + 1) / CODES_PER_NAT).astype(np.float32)
MAX_GAP_SECONDS = 0.5


class ConfusionNetwork(NamedTuple):
    """Bin b has `entries[offsets[b] : offsets[b + 1]]`, in the order of their symbols. Symbol 0 is epsilon."""

    entries: Ints
    offsets: Ints
    starts: Ints
    ends: Ints

    def bins(self, first: int, stop: int) -> ConfusionNetwork:
        offsets = self.offsets[first : stop + 1]
        entries = self.entries[offsets[0] : offsets[-1]]
        return ConfusionNetwork(entries, offsets - offsets[0], self.starts[first:stop], self.ends[first:stop])

    @classmethod
    def load(cls, arrays: StoredArrays, level: str) -> ConfusionNetwork:
        return cls(*(arrays[f"{level}.{name}"] for name in cls._fields))

    def save(self, folder: Path, level: str) -> None:
        save_arrays(folder, {f"{level}.{name}": array for name, array in self._asdict().items()})

    def delayed(self, frames: int) -> ConfusionNetwork:
        return self._replace(starts=self.starts + frames, ends=self.ends + frames)


def pack_entries(symbols: Array, posteriors: Array) -> Ints:
    codes = np.clip(np.rint(-CODES_PER_NAT * np.log(posteriors)), 0, CODE_MASK)
    entries: Ints = symbols.astype(np.uint32) << CODE_BITS | codes.astype(np.uint32)
    return entries


def concatenate(networks: Sequence[ConfusionNetwork]) -> ConfusionNetwork:
    nothing = np.zeros(0, np.uint32)
    columns = [(n.entries, np.diff(n.offsets), n.starts, n.ends) for n in networks]
    entries, sizes, starts, ends = map(np.concatenate, zip((nothing,) * 4, *columns, strict=True))
    return ConfusionNetwork(entries, np.append(np.uint32(0), np.cumsum(sizes, dtype=np.uint32)), starts, ends)
