"""Spoken queries, as network outputs and 1-best transcripts."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.std.units.transcripts import PhoneTranscript
from utils.arrays import Floats
from utils.files import read_versioned, write_versioned

CLIPS_FORMAT = 1
MANIFEST, MATRICES = "clips.json", "outputs.float16"


class Clip(NamedTuple):
    """The LF-MMI and cross-entropy outputs, [frames, pdfs], and the word and the syllable system's transcripts."""

    outputs: Floats
    log_posteriors: Floats
    transcripts: Sequence[PhoneTranscript]


def write_clips(folder: Path, clips: Iterable[tuple[str, Clip]]) -> None:
    described = {}
    with (folder / MATRICES).open("wb") as stream:
        for key, clip in clips:
            described[key] = {"byte": stream.tell(), "shape": clip.outputs.shape, "transcripts": clip.transcripts}
            stream.write(np.array(clip[:2], "<f2").tobytes())
    write_versioned(folder / MANIFEST, CLIPS_FORMAT, {"clips": described})


class StoredClips:
    def __init__(self, folder: Path) -> None:
        self.folder, self.described = folder, read_versioned(folder / MANIFEST, CLIPS_FORMAT)["clips"]

    def __getitem__(self, key: str) -> Clip:
        (frames, pdfs), first = self.described[key]["shape"], self.described[key]["byte"]
        both = np.fromfile(self.folder / MATRICES, "<f2", 2 * frames * pdfs, offset=first).astype(np.float32)
        outputs, log_posteriors = both.reshape(2, frames, pdfs)
        return Clip(outputs, log_posteriors, [PhoneTranscript(*each) for each in self.described[key]["transcripts"]])
