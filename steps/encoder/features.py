"""From audio to what a network reads: an encoder's projected states, at the filter banks' frame rate."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import torch

from steps.acoustics.filter_bank import Floats
from steps.encoder.folder import PROJECTION_FILE, EncoderInfo
from steps.encoder.hidden import HiddenStates
from utils.audio import Samples


class Encoder:
    def __init__(self, folder: Path, use_gpu: bool = False) -> None:
        self.info = EncoderInfo.load(folder)
        self.hidden = HiddenStates(folder, self.info.layers, use_gpu)
        projection = torch.from_numpy(np.load(folder / PROJECTION_FILE, allow_pickle=False)).to(self.hidden.device)
        self.matrix, self.offset = projection[:-1], projection[-1]

    def __call__(self, utterances: Iterable[tuple[str, Samples, Floats]]) -> Iterator[tuple[str, Floats]]:
        """Takes each utterance's audio at 16 kHz and its filter banks. Yields as many frames, in any order."""
        for (key, filter_banks), states in self.hidden(((key, banks), audio) for key, audio, banks in utterances):
            projected = torch.addmm(self.offset, states.float(), self.matrix).cpu().numpy()
            features = at_frame_rate(projected, len(filter_banks))
            yield key, np.hstack([features, filter_banks]) if self.info.filter_banks else features


def at_frame_rate(states: Floats, frames: int) -> Floats:
    """State s is centred on filter-bank frame 2s - 1, and the frames between take their neighbours' mean."""
    times = np.arange(1, frames + 1)
    features: Floats = (states.take(times // 2, 0, mode="clip") + states.take((times + 1) // 2, 0, mode="clip")) / 2
    return features
