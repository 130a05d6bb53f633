"""Log-mel filter banks, equal to those of Kaldi's compute-fbank-feats, and where in them there is speech."""

import numpy as np
import scipy.fft

from steps.acoustics.settings import FRAME_SECONDS, FeatureSettings
from utils.arrays import Floats, Mask

WINDOW_SECONDS = 0.025
PREEMPHASIS = 0.97
SAMPLE_SCALE = 32768  # Kaldi works on 16-bit sample values
FRAMES_PER_BLOCK = 256  # stays in the processor's cache
SPEECH_BELOW_PEAK_DB = 25.0
SILENT_BELOW_DB = 55.0  # dither alone comes to about 45


class FilterBank:
    def __init__(self, settings: FeatureSettings, dither: float = 1.0) -> None:
        self.length = round(settings.rate * WINDOW_SECONDS)
        self.shift = round(settings.rate * FRAME_SECONDS)
        self.fft_size = 1 << (self.length - 1).bit_length()
        self.window = (np.hanning(self.length) ** 0.85).astype(np.float32)
        # Dither keeps digital silence finite. It is the same every time, so that features can be repeated.
        self.noise = dither * np.random.default_rng(0).standard_normal(4 * settings.rate + 1, dtype=np.float32)
        mels = np.log1p(np.fft.rfftfreq(self.fft_size, 1 / settings.rate) / 700)
        edges = np.linspace(np.log1p(settings.low_hz / 700), np.log1p(settings.high_hz / 700), settings.bins + 2)
        triangles = 1 - np.abs(mels[:, None] - edges[1:-1]) / (edges[1] - edges[0])
        # Each row stands twice, to sum the squares of a bin's real and imaginary parts.
        self.weights = np.repeat(np.maximum(triangles, 0), 2, axis=0).astype(np.float32)

    def __call__(self, audio: Floats) -> Floats:
        """One row every 10 ms. Audio too short for a frame is padded, so that every utterance has features."""
        samples = np.resize(self.noise, max(len(audio), self.length))
        samples[: len(audio)] += audio * SAMPLE_SCALE
        frames = np.lib.stride_tricks.sliding_window_view(samples, self.length)[:: self.shift]
        starts = range(0, len(frames), FRAMES_PER_BLOCK)
        energies = np.concatenate([self._energies(frames[start : start + FRAMES_PER_BLOCK]) for start in starts])
        logs: Floats = np.log(np.maximum(energies, np.finfo(np.float32).eps))
        return logs

    def _energies(self, frames: Floats) -> Floats:
        centred = frames - frames.mean(axis=1, keepdims=True)
        padded = np.zeros((len(frames), self.fft_size), np.float32)
        # The window is zero at the first sample, which therefore needs no pre-emphasis.
        padded[:, 1 : self.length] = (centred[:, 1:] - PREEMPHASIS * centred[:, :-1]) * self.window[1:]
        energies: Floats = np.square(scipy.fft.rfft(padded).view(np.float32)) @ self.weights
        return energies


def speech_frames(features: Floats, below_peak_db: float = SPEECH_BELOW_PEAK_DB) -> Mask:
    """Frames near the utterance's peak level and clear of its noise floor."""
    decibels = 10 * np.log10(np.exp(features).sum(axis=1))
    decibels = np.convolve(np.pad(decibels, 2, mode="edge"), np.full(5, 0.2), mode="valid")
    ranked = np.sort(decibels)
    floor, peak = ranked[len(ranked) // 20], ranked[-min(10, len(ranked))]
    clear_of_noise = min(floor + 6, peak - 10)
    speech: Mask = decibels > max(peak - below_peak_db, clear_of_noise, SILENT_BELOW_DB)
    return speech
