"""A decode's track: five bytes for each frame, on its 1-best path and its lattice."""

import numpy as np

from utils.arrays import Array, Bytes

# The 1-best pdf; the posterior that a word ends with this frame; the posterior of the 1-best token; and the
# frame's share of the tokens' unigram costs. The last three are negative logarithms.
PDF_LOW, PDF_HIGH, BOUNDARY, CONFIDENCE, COST = range(5)
STEPS_PER_NAT = 24


def pack_track(pdfs: Array, boundary: Array, confidence: Array, cost: Array) -> Bytes:
    nats = [-np.log(boundary + 1e-9), -np.log(confidence + 1e-9), cost]
    steps = [np.clip(np.rint(STEPS_PER_NAT * column), 0, 255) for column in nats]
    return np.stack([pdfs % 256, pdfs // 256, *steps], axis=1).astype(np.uint8)
