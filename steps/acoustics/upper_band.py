"""Fills in the filter banks that narrow-band audio leaves empty, from what they hold in the training speech.

An acoustic model takes an empty band for evidence against every fricative. A small network predicts the missing bins
from the rest, so that the acoustic model, whichever engine trained it, and wide-band audio stay as they are.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from utils.arrays import Floats, Ints

CONTEXT = np.array([0, -1, 1, -3, 3, -6, 6, -10, 10])
HIDDEN, FRAMES_AT_ONCE = 256, 4096
BATCH, PASSES, STEPS, LEARNING_RATE = 256, 3, (200, 5000), 1e-3
WEIGHT_DECAY = 0.05
TINY = 1e-12  # keeps out subnormal numbers, which are slow
# This share of the training is for the telephone's band, and the rest for any other.
TELEPHONE_SHARE = 0.7
# Filter banks lie about this many nats below an utterance's level, and vary as much.
SPREAD = np.float32(4)
# Real filter banks are rougher than their likeliest values, by this many nats.
GRAIN = 0.45
HIGH_QUANTILE = 0.97
# A band ends where the level falls by this many nats within these bins, and stays down.
CLIFF, SLOPE_BINS = 3.5, 2
# A lone word may have no fricative to reach the upper band, so under this many frames the cliff must be twice as high.
FRAMES_OF_A_WORD = 100


def _level(features: Floats) -> np.float32:
    return np.float32(np.quantile(features[:, : features.shape[1] // 2].mean(axis=1), HIGH_QUANTILE))


def _profile(features: Floats) -> Floats:
    return np.asarray(np.quantile(features, HIGH_QUANTILE, axis=0) - _level(features), np.float32)


class _Frames:
    """Utterances end to end, each at its own level."""

    def __init__(self, utterances: Sequence[Floats]) -> None:
        scaled = [(features - _level(features)) / SPREAD + 1 for features in utterances]
        self.rows, self.ends = np.vstack(scaled), np.cumsum([0, *map(len, scaled)])
        self.summaries = np.array([[rows.mean(axis=0), np.quantile(rows, 0.9, axis=0)] for rows in scaled], np.float32)

    def inputs(self, frames: Ints, heard: Ints) -> Floats:
        """Each frame's neighbours and its utterance's spectrum, in the bins that are heard, and which those are."""
        owners = np.searchsorted(self.ends, frames, "right") - 1
        near = self.rows[np.clip(frames[:, None] + CONTEXT, self.ends[owners, None], self.ends[owners + 1, None] - 1)]
        rows = np.hstack([near, self.summaries[owners], np.ones_like(near[:, :1])])
        return np.asarray(rows * (np.arange(rows.shape[2]) < heard[:, None, None])).reshape(len(frames), -1)


def _forward(layers: Sequence[Floats], inputs: Floats) -> list[Floats]:
    """Each layer's input, and the output."""
    values = [inputs]
    for layer in layers:
        sums = values[-1] @ layer[1:] + layer[0]
        values.append(sums if layer is layers[-1] else np.maximum(sums, 0))
    return values


class UpperBand(NamedTuple):
    """`profile` is how high each bin gets in a usual training utterance. A layer's first row is its bias."""

    profile: Floats
    first_layer: Floats
    second_layer: Floats
    output_layer: Floats

    @classmethod
    def fit(cls, utterances: Sequence[Floats], telephone_bins: int) -> UpperBand:
        frames, bins, random = _Frames(utterances), utterances[0].shape[1], np.random.default_rng(0)
        sizes = [(len(CONTEXT) + 3) * bins, HIDDEN, HIDDEN, bins]
        layers = [random.standard_normal((a + 1, b), np.float32) * a**-0.5 for a, b in pairwise(sizes)]
        means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
        steps = int(np.clip(PASSES * len(frames.rows) // BATCH, *STEPS))
        for step in range(steps):
            chosen = random.integers(len(frames.rows), size=BATCH)
            usual, other = telephone_bins + random.choice([-1, 0, 0, 1], BATCH), random.integers(bins // 2, bins, BATCH)
            heard = np.where(random.random(BATCH) < TELEPHONE_SHARE, usual, other)
            values = _forward(layers, frames.inputs(chosen, heard))
            errors = (values.pop() - frames.rows[chosen]) * (np.arange(bins) >= heard[:, None])
            rate = LEARNING_RATE * min((step + 1) / 100, 1 - step / steps)
            # Adam, written out because loading PyTorch's would double the time.
            for layer, given, mean, square in reversed(list(zip(layers, values, means, squares, strict=True))):
                gradient = np.vstack([errors.sum(axis=0), given.T @ errors]) + TINY
                if layer is not layers[0]:
                    errors = errors @ layer[1:].T * (given > 0)
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient + TINY - square)
                layer -= rate * (mean / np.sqrt(square) + WEIGHT_DECAY * layer)
        return cls(np.median([_profile(features) for features in utterances], axis=0), *layers)

    def bins_heard(self, recording: Floats) -> int:
        """How many of the bins lie below a cliff that the training speech lacks. A dull microphone has a slope."""
        excess, bins = _profile(recording) - self.profile, len(self.profile)
        cliff = CLIFF * (1 + (len(recording) < FRAMES_OF_A_WORD))
        edges = [edge for edge in range(bins // 2, bins - SLOPE_BINS - 1) if excess[edge + SLOPE_BINS :].max() < -cliff]
        drops = {edge: excess[edge - SLOPE_BINS : edge].min() - excess[edge + SLOPE_BINS :].max() for edge in edges}
        steep = [edge for edge, drop in drops.items() if drop > max(cliff, max(drops.values()) - 1)]
        return min(steep[-1], steep[0] + 1) if steep else bins

    def filled(self, features: Floats, heard: int) -> Floats:
        if heard == len(self.profile):
            return features
        frames = _Frames([features])
        pieces = np.array_split(np.arange(len(features)), len(features) // FRAMES_AT_ONCE + 1)
        values = np.vstack([_forward(self[1:], frames.inputs(each, np.full(len(each), heard)))[-1] for each in pieces])
        likeliest = (values[:, heard:] - 1) * SPREAD + _level(features)
        grain = GRAIN * np.random.default_rng(0).standard_normal(likeliest.shape, np.float32)
        return np.hstack([features[:, :heard], likeliest + grain])
