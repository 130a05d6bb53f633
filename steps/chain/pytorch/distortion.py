"""Random changes to log-mel filter banks that stand for other voices, channels and rooms. Frames keep their times."""

from collections.abc import Sequence

import numpy as np

from utils.arrays import Floats

# The deviations of the smooth curves that move the bins, in bins, and that are added to them, in nats.
WARPS = (0.7, 0.35)
GAINS = (0.6,) * 5
BABBLE_SHARE = 0.4
BABBLE_BELOW_DB = (10, 30)


def distorted(features: Sequence[Floats], random: np.random.Generator) -> list[Floats]:
    """The babble under an utterance is another one, backwards."""
    bins = np.arange(features[0].shape[1])
    angles = np.pi * bins / bins[-1]
    shifts, gains = np.sin(np.outer(1 + np.arange(len(WARPS)), angles)), np.cos(np.outer(np.arange(len(GAINS)), angles))
    results = []
    for number, matrix in enumerate(features):
        if random.random() < BABBLE_SHARE:
            other = features[number - 1]
            babble = np.exp(other.take(random.integers(len(other)) - np.arange(len(matrix)), axis=0, mode="wrap"))
            speech = np.exp(matrix)
            scale = speech.mean() / babble.mean() * 10 ** (-random.uniform(*BABBLE_BELOW_DB) / 10)
            matrix = np.log(speech + np.float32(scale) * babble)
        sources = np.clip(bins + random.normal(0, WARPS) @ shifts, 0, bins[-1])
        interpolation = np.maximum(0, 1 - np.abs(bins[:, None] - sources)).astype(np.float32)
        results.append(matrix @ interpolation + (random.normal(0, GAINS) @ gains).astype(np.float32))
    return results
