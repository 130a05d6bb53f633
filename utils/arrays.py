"""The names of NumPy's array types, and folders of arrays on disk."""

import mmap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from utils.errors import UserError

type Array = NDArray[Any]
# Of any width and sign.
type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Bytes = NDArray[np.uint8]
type Mask = NDArray[np.bool_]


def save_arrays(folder: Path, arrays: Mapping[str, Array]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array, allow_pickle=False)


class StoredArrays:
    """What `save_arrays` wrote. Each array is memory-mapped when it is first used."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._arrays: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            try:
                self._arrays[name] = np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r"))
            except (ValueError, EOFError) as error:
                raise UserError(f"{self.folder / name}.npy is damaged ({error}): make it again") from None
        return self._arrays[name]

    def release(self, name: str) -> None:
        """Unmap the pages that have been read, which would otherwise count as the process's memory."""
        self[name].base.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]
