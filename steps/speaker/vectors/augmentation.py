"""Reads features for the extractors, and corrupts them for training."""

from pathlib import Path

import kaldi_native_io
import numpy as np
from scipy import ndimage

from utils.arrays import Floats

MEAN_WINDOW = 300
CLEAN_SHARE = 0.4
_NEPERS_PER_DB = np.log(10) / 10


class Frames:
    """A data directory's features, in any order."""

    def __init__(self, data: Path) -> None:
        self.features = kaldi_native_io.RandomAccessFloatMatrixReader(f"scp:{data}/feats.scp")
        self.vad = kaldi_native_io.RandomAccessFloatVectorReader(f"scp:{data}/vad.scp")

    def all(self, utterance: str) -> Floats:
        return np.array(self.features[utterance])

    def is_speech(self, utterance: str) -> np.typing.NDArray[np.bool_]:
        return np.array(self.vad[utterance]) > 0

    def speech(self, utterance: str) -> Floats:
        return self.all(utterance)[self.is_speech(utterance)]


def subtract_sliding_mean(features: Floats) -> Floats:
    """As Kaldi's apply-cmvn-sliding with a centred window of three seconds."""
    width = min(MEAN_WINDOW, len(features))
    sums = np.cumsum(np.pad(features, ((1, 0), (0, 0))), axis=0, dtype=np.float64)
    starts = np.clip(np.arange(len(features)) - MEAN_WINDOW // 2, 0, len(features) - width)
    normalised: Floats = (features - (sums[starts + width] - sums[starts]) / width).astype(np.float32)
    return normalised


def augment(features: Floats, other_speech: Floats, rng: np.random.Generator) -> Floats:
    """Leave log-mel features clean, or add reverberation, babble or noise to their energies. It needs no audio."""
    if rng.random() < CLEAN_SHARE:
        return features
    energies = np.exp(features)
    kind = rng.choice(["reverberation", "babble", "noise"])
    if kind == "reverberation":
        frames_to_fall_60_db = rng.uniform(20, 80)
        tail = np.exp(-60 * _NEPERS_PER_DB * np.arange(40) / frames_to_fall_60_db)
        added, level_db = ndimage.convolve1d(energies, tail, axis=0, mode="constant", origin=-20), rng.uniform(-10, 3)
    elif kind == "babble":
        rows = np.arange(len(features)) + rng.integers(len(other_speech), size=(3, 1))
        added, level_db = np.exp(other_speech[rows % len(other_speech)]).sum(axis=0), rng.uniform(-20, -13)
    else:
        tilt = np.linspace(0, rng.uniform(-6, 4), features.shape[1])
        added, level_db = np.exp(tilt + 0.5 * rng.standard_normal(features.shape)), rng.uniform(-20, -5)
    gain = np.exp(level_db * _NEPERS_PER_DB) * energies.sum() / added.sum()
    corrupted: Floats = np.log(energies + gain * added).astype(np.float32)
    return corrupted
