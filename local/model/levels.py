"""Networks read filter banks as they are, so a recording far quieter than their training data is raised."""

from pathlib import Path

import numpy as np

from local.model.recordings import Recording, SegmentAudio
from utils.audio import utterance_audio
from utils.data.perturb import LOUDNESS_RANGE
from utils.datadir import read_table, repeatable_sample

SAMPLED_UTTERANCES, SAMPLED_RATE = 100, 16000
LOW_QUANTILE = 0.1
MOST_GAIN = 100.0


def low_peak(data: Path) -> float:
    utterances = list(read_table(data / "utt2spk"))
    sample = sorted(repeatable_sample(utterances, SAMPLED_UTTERANCES))
    peaks = [np.abs(audio).max(initial=0) for _, audio in utterance_audio(data, SAMPLED_RATE, sample)]
    return round(float(np.quantile(peaks, LOW_QUANTILE)), 6)


def recording_gains(clips: SegmentAudio, wanted_peak: float) -> dict[Recording, float]:
    """One gain for a recording's segments, so that a rustle between its sentences stays faint."""
    peaks: dict[Recording, float] = {}
    for segment, samples in clips.items():
        peaks[segment.recording] = max(peaks.get(segment.recording, 0), float(np.abs(samples).max(initial=0)))
    # Training has heard copies that are this much quieter.
    least = wanted_peak * 2 ** LOUDNESS_RANGE[0]
    return {key: min(MOST_GAIN, wanted_peak / peak) if 0 < peak < least else 1.0 for key, peak in peaks.items()}
