"""Random changes to log-mel filter banks in training. Frames keep their times."""

from collections.abc import Sequence

import numpy as np

from steps.chain.model.cnn_tdnnf import MAX_MASKED_RUN, SUBSAMPLING
from steps.chain.pytorch.packing import Packed
from utils.arrays import Floats

# The deviations of the smooth curves that move the bins, in bins, and that are added to them, in nats.
WARPS = (0.7, 0.35)
GAINS = (0.6,) * 5
BABBLE_SHARE = 0.4
BABBLE_BELOW_DB = (10, 30)


def distorted(features: Sequence[Floats], random: np.random.Generator) -> list[Floats]:
    """Other voices, channels and rooms. The babble under an utterance is another one, backwards."""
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


def spec_augment(packed: Packed, masked_bins: float, masked_frames: float, random: np.random.Generator) -> Floats:
    """Zeros in one band of each utterance, up to `masked_bins` wide, and in runs that cover `masked_frames`."""
    frames, bins = packed.features.shape
    widths = random.integers(0, round(masked_bins * bins) + 1, (len(packed.starts), 1))
    distances = np.arange(bins) - random.integers(0, bins - widths + 1)
    bands = ((distances < 0) | (distances >= widths)).astype(np.float32)
    mask: Floats = bands[np.repeat(packed.owners, SUBSAMPLING)]
    if masked_frames:
        longest = [max(1, round(MAX_MASKED_RUN * (1 - masked_frames) / masked_frames)), MAX_MASKED_RUN]
        runs = random.integers(1, np.add(longest, 1), (4 * frames // sum(longest) + 8, 2)).ravel()
        ends = np.cumsum(runs) - random.integers(runs[0] + runs[1])
        mask[np.searchsorted(ends, np.arange(frames), side="right") % 2 == 1] = 0
    return mask
