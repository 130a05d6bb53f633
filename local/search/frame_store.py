"""A frame store: an index of a network's best pdfs at every frame, and how far each is behind the best of all.

Each job or batch of audio writes a part with a `FrameWriter`, and `finish_frame_store` joins the parts.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from local.search.index.store import Index, Shard
from local.search.index.transitions import speech_phones
from steps.acoustics.settings import FRAME_SECONDS
from steps.chain.model.cnn_tdnnf import OutputName
from steps.gmm.model.parameters import read_pdf_table
from steps.lang.formats.symbols import SILENCE_PHONE, read_phones
from utils.arrays import Array, Floats, StoredArrays, save_arrays
from utils.files import require_space, write_lines

KEPT_PDFS = {"output": 64, "output-xent": 16}
# A pdf's deficit is how far it is behind the frame's best, in these steps.
DEFICIT_STEPS_PER_NAT = 8


class FrameWriter:
    """Holds three bytes for each kept pdf until `save`: 23 MB for an hour of LF-MMI outputs."""

    def __init__(self, branch: OutputName, keep: int | None = None) -> None:
        self.keep = keep or KEPT_PDFS[branch]
        self._frames: dict[str, tuple[Array, Array]] = {}

    def add(self, utterance: str, scores: Floats) -> None:
        """`scores` are [frames, pdfs]. Of a frame's kept pdfs, the last is the furthest behind."""
        if len(scores):
            behind = scores.max(axis=1, keepdims=True) - scores
            best = np.argpartition(behind, min(self.keep, scores.shape[1]) - 1, axis=1)[:, : self.keep]
            steps = np.rint(DEFICIT_STEPS_PER_NAT * np.take_along_axis(behind, best, axis=1))
            self._frames[utterance] = best.astype(np.uint16), np.minimum(steps, 255).astype(np.uint8)

    def save(self, part: Path) -> None:
        kept = list(self._frames.values()) or [
            (np.zeros((0, self.keep), np.uint16), np.zeros((0, self.keep), np.uint8))
        ]
        best_pdfs, deficits = map(np.vstack, zip(*kept, strict=True))
        lengths = np.array([len(pdfs) for pdfs, _ in self._frames.values()])
        save_arrays(part, {"utterances": np.array(list(self._frames)), "lengths": lengths})
        save_arrays(part, {"best_pdfs": best_pdfs, "deficits": deficits})


def finish_frame_store(data: Path, model: Path, branch: OutputName, parts: Sequence[Path], out: Path) -> None:
    """The store also gets the tree: the pdfs of each phone after each other one or after silence."""
    shard = Shard.start(data, out, FRAME_SECONDS * int((model / "frame_subsampling_factor").read_text()))
    stored = list(map(StoredArrays, parts))
    require_space(out, 3 * stored[0]["deficits"].shape[1] * int(shard["first_frames"][-1]), "the network's outputs")
    for name in ("best_pdfs", "deficits"):
        shard.add_frame_array(name, stored)
    numbers, phones = read_phones(model), speech_phones(model)
    order = [numbers[phone] for phone in (SILENCE_PHONE, *phones)]
    save_arrays(out, {"pdfs": read_pdf_table(model, order, width=2, classes=2)})
    write_lines(out / "phones.txt", ["<eps>", *phones])
    write_lines(out / "output.txt", [branch])
    Index.create(out, model, ["pdfs.npy", "phones.txt", "output.txt"], shard)
