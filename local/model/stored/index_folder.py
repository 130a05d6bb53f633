"""The folder of `polyspot index`: its manifest, a copy of the model, and a part for each addition of audio.

A part has local/search's indexes for each language. It counts once the manifest names it, so it is safe to interrupt.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

from steps.chain.model.cnn_tdnnf import OutputName
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

COLLECTION_FORMAT = 1
MANIFEST = "polyspot-index.json"
FRAME_STORES: dict[OutputName, str] = {"output": "frames", "output-xent": "posteriors"}


class IndexedFile(TypedDict):
    """`state` is the file's size and time. `number` names it in its part."""

    state: str
    seconds: float
    part: int
    number: int
    by_channel: NotRequired[bool]


@dataclass
class AudioIndex:
    """`parts` has each part's languages. A file that has changed points to its latest part."""

    folder: Path
    model_identity: str
    parts: list[list[str]]
    files: dict[str, IndexedFile]

    @classmethod
    def load(cls, folder: Path) -> AudioIndex:
        if not (folder / MANIFEST).is_file():
            raise UserError(f"{folder} is not an index, since it has no {MANIFEST}: make one with `polyspot index`")
        return cls(folder.absolute(), **read_versioned(folder / MANIFEST, COLLECTION_FORMAT))

    def save(self) -> None:
        content = {name: value for name, value in vars(self).items() if name != "folder"}
        write_versioned(self.folder / MANIFEST, COLLECTION_FORMAT, content)

    def part(self, number: int) -> Path:
        return self.folder / "parts" / str(number)
