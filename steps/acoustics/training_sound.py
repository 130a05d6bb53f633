"""What a network's training audio sounded like, so that other audio can be brought near it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps.acoustics.levels import levelled
from steps.acoustics.settings import FeatureSettings
from steps.acoustics.upper_band import UpperBand
from steps.data.matrices import read_matrix
from utils.arrays import Floats, StoredArrays, save_arrays
from utils.audio import Samples, utterance_audio
from utils.data.perturbation import TELEPHONE_RATE, originals_of
from utils.datadir import read_table, repeatable_sample
from utils.files import read_versioned, write_versioned

SOUND_FILE, SOUND_FORMAT = "sound.json", 1
UTTERANCES_FOR_PEAK, UTTERANCES_FOR_BAND, SAMPLED_RATE = 100, 2000, 16000
FRAMES_OF_AN_UTTERANCE = 1000
LOW_QUANTILE = 0.1
# A network that has heard this share of narrow-band audio knows it as it is.
FAMILIAR_SHARE = 0.2


def _low_peak(data: Path) -> float:
    originals = sorted(set(originals_of(data, read_table(data / "utt2spk")).values()))
    sample = sorted(repeatable_sample(originals, UTTERANCES_FOR_PEAK))
    peaks = [np.abs(audio).max(initial=0) for _, audio in utterance_audio(data, SAMPLED_RATE, sample)]
    return round(float(np.quantile(peaks, LOW_QUANTILE)), 6)


@dataclass(frozen=True)
class TrainingSound:
    """`low_peak` is the peak of a quiet training utterance, where full scale is 1."""

    low_peak: float
    upper_band: UpperBand | None = None

    @classmethod
    def measure(cls, data: Path) -> TrainingSound:
        locations, peak, settings = read_table(data / "feats.scp"), _low_peak(data), FeatureSettings.load(data)
        if settings.high_hz <= TELEPHONE_RATE / 2:
            return cls(peak)
        sample = repeatable_sample(list(locations), UTTERANCES_FOR_BAND)
        features = [read_matrix(locations[key])[:FRAMES_OF_AN_UTTERANCE] for key in sample]
        band = UpperBand.fit(features, settings.bins_below(TELEPHONE_RATE / 2))
        narrow = np.mean([band.bins_heard(matrix) < matrix.shape[1] for matrix in features])
        return cls(peak, band if narrow < FAMILIAR_SHARE else None)

    def save(self, folder: Path) -> None:
        save_arrays(folder, self.upper_band._asdict() if self.upper_band else {})
        write_versioned(folder / SOUND_FILE, SOUND_FORMAT, {"low_peak": self.low_peak, "band": bool(self.upper_band)})

    @classmethod
    def load(cls, folder: Path) -> TrainingSound:
        content, arrays = read_versioned(folder / SOUND_FILE, SOUND_FORMAT), StoredArrays(folder)
        band = UpperBand(*(arrays[name] for name in UpperBand._fields)) if content["band"] else None
        return cls(content["low_peak"], band)

    def levelled(self, recording: Mapping[str, Samples], rate: int) -> dict[str, Samples]:
        return dict(zip(recording, levelled(list(recording.values()), rate, self.low_peak), strict=True))

    def filled(self, recording: Mapping[str, Floats]) -> dict[str, Floats]:
        if not self.upper_band:
            return dict(recording)
        heard = self.upper_band.bins_heard(np.vstack(list(recording.values())))
        return {utterance: self.upper_band.filled(features, heard) for utterance, features in recording.items()}
