"""From audio to what a network reads: an encoder's projected states, at the filter banks' frame rate."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import kaldi_native_io
import numpy as np
import torch

from steps.data.matrices import read_matrix
from steps.encoder.model.folder import PROJECTION_FILE, EncoderInfo
from steps.encoder.model.hidden_states import HiddenStates
from utils.arrays import Floats
from utils.audio import Samples
from utils.data.perturbation import Perturbation
from utils.datadir import read_table

type Copies = Mapping[str, Mapping[str, Perturbation]]


class Encoder:
    def __init__(self, folder: Path, use_gpu: bool = False) -> None:
        self.info = EncoderInfo.load(folder)
        self.hidden = HiddenStates(folder, self.info.layers, use_gpu)
        projection = torch.from_numpy(np.load(folder / PROJECTION_FILE, allow_pickle=False)).to(self.hidden.device)
        self.matrix, self.offset = projection[:-1], projection[-1]

    def __call__(self, utterances: Iterable[tuple[str, Samples]]) -> Iterator[tuple[str, Floats]]:
        """Takes each utterance's audio at 16 kHz, and yields its projected states, in any order."""
        for key, states in self.hidden(utterances):
            yield key, torch.addmm(self.offset, states.float(), self.matrix).cpu().numpy()

    def write(
        self, audio: Iterable[tuple[str, Samples]], data: Path, archive: Path, table: Path, copies: Copies | None = None
    ) -> None:
        """Encode utterances of a data directory. An original's states are stretched for each of its `copies`."""
        filter_banks = read_table(data / "feats.scp")
        with kaldi_native_io.CompressedMatrixWriter(f"ark,scp:{archive},{table}") as writer:
            for key, states in self(audio):
                for copy, how in (copies[key] if copies else {key: Perturbation(key)}).items():
                    features = self.features(states, read_matrix(filter_banks[copy]), how.speed)
                    writer.write(copy, features, kaldi_native_io.CompressionMethod.kAutomaticMethod)

    def features(self, states: Floats, filter_banks: Floats, speed: float) -> Floats:
        """`speed` is that of the filter banks' audio, against that which was encoded."""
        features = at_frame_rate(states, len(filter_banks), speed)
        return np.hstack([features, filter_banks]) if self.info.filter_banks else features


def at_frame_rate(states: Floats, frames: int, speed: float = 1.0) -> Floats:
    """State s is centred on filter-bank frame 2s - 1, and the frames between are interpolated."""
    share, before = np.modf(speed * np.arange(1, frames + 1) / 2)
    earlier, later = (states.take(before.astype(int) + step, 0, mode="clip") for step in (0, 1))
    features: Floats = earlier + share[:, None].astype(np.float32) * (later - earlier)
    return features
