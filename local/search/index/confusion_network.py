"""Confusion networks as flat arrays, in which form they are stored and searched."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]
Floats = NDArray[np.float32]

# An entry is a symbol above a code for its posterior.
CODE_BITS = 12
CODE_MASK = (1 << CODE_BITS) - 1
MAX_SYMBOLS = 1 << (32 - CODE_BITS)
CODES_PER_NAT = 400
POSTERIOR_OF_CODE = np.exp(-np.arange(CODE_MASK + 1) / CODES_PER_NAT).astype(np.float32)
MAX_GAP_SECONDS = 0.5


class Network(NamedTuple):
    """Bin b has `entries[offsets[b] : offsets[b + 1]]`, in the order of their symbols. Symbol 0 means nothing."""

    entries: Words
    offsets: Words
    starts: Words
    ends: Words

    def bins(self, first: int, stop: int) -> Network:
        offsets = self.offsets[first : stop + 1]
        entries = self.entries[offsets[0] : offsets[-1]]
        return Network(entries, offsets - offsets[0], self.starts[first:stop], self.ends[first:stop])

    def delayed(self, frames: int) -> Network:
        return self._replace(starts=self.starts + frames, ends=self.ends + frames)


def pack_entries(symbols: NDArray[Any], posteriors: NDArray[Any]) -> Words:
    codes = np.clip(np.rint(-CODES_PER_NAT * np.log(posteriors)), 0, CODE_MASK)
    entries: Words = symbols.astype(np.uint32) << CODE_BITS | codes.astype(np.uint32)
    return entries


def concatenate(networks: Sequence[Network]) -> Network:
    nothing = np.zeros(0, np.uint32)
    columns = [(n.entries, np.diff(n.offsets), n.starts, n.ends) for n in networks]
    entries, sizes, starts, ends = map(np.concatenate, zip((nothing,) * 4, *columns, strict=True))
    return Network(entries, np.append(np.uint32(0), np.cumsum(sizes, dtype=np.uint32)), starts, ends)
