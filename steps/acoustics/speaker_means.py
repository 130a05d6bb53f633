"""Kaldi's CMVN statistics for each speaker, taken over speech, since tails and padding would shift the mean."""

from pathlib import Path

import kaldi_native_io
import numpy as np

from utils.arrays import Doubles, Floats, Mask

# Other frames count a little, so that a silent speaker has a mean too.
NON_SPEECH_WEIGHT = 0.01


class SpeakerStats:
    def __init__(self) -> None:
        self.stats: dict[str, Doubles] = {}

    def add(self, speaker: str, stats: Doubles) -> None:
        self.stats[speaker] = self.stats.get(speaker, 0) + stats

    def add_frames(self, speaker: str, features: Floats, speech: Mask) -> None:
        weights = np.where(speech, 1.0, NON_SPEECH_WEIGHT)
        # Kaldi refuses statistics that count less than one frame.
        weights *= max(1.0, 1.01 / weights.sum())
        self.add(speaker, np.array([[*weights @ features, weights.sum()], [*weights @ features**2, 0]]))

    def write(self, wspecifier: str) -> None:
        with kaldi_native_io.DoubleMatrixWriter(wspecifier) as writer:
            for speaker in sorted(self.stats):
                writer.write(speaker, self.stats[speaker])


def merge_speaker_stats(archives: list[Path], data: Path) -> None:
    total = SpeakerStats()
    for archive in archives:
        with kaldi_native_io.SequentialDoubleMatrixReader(f"ark:{archive}") as reader:
            for speaker, stats in reader:
                total.add(speaker, stats)
    total.write(f"ark,scp:{data}/feats/cmvn.ark,{data}/cmvn.scp")
