"""Lays whole utterances end to end, so that the network sees one long sequence and no batch needs equal lengths.

A row is one output frame: row r stands for input frames 3r to 3r + 2, and is centred on the middle one.
Between utterances lie copies of their first and last frames, with which Kaldi pads too.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steps.chain.model.cnn_tdnnf import SUBSAMPLING, Layers
from utils.arrays import Floats, Ints

# The matrix library compiles code for each shape that it meets, so lengths are rounded up to this.
ROW_STEP = 128


@dataclass(frozen=True)
class Packed:
    """`owners` is each row's utterance; `starts` and `lengths` give each utterance's rows without the padding."""

    features: Floats
    owners: Ints
    starts: Ints
    lengths: Ints
    speakers: Floats | None


def output_frames(input_frames: int) -> int:
    return math.ceil(input_frames / SUBSAMPLING)


def exact_padding(layers: Layers) -> int:
    """The rows on each side that keep an utterance's outputs free of its neighbours."""
    return output_frames(layers.context - 1)


def pack(
    features: Sequence[Floats],
    speakers: Sequence[Floats] | None,
    padding: int,
    *,
    shifts: Sequence[int] | None = None,
    min_rows: int = 0,
) -> Packed:
    """No utterance may be empty. A shift moves an utterance's input by that many frames."""
    lengths = np.array([output_frames(len(matrix)) for matrix in features])
    sizes = lengths + 2 * padding
    starts = np.cumsum(sizes) - sizes + padding
    total = int(sizes.sum())
    sizes[-1] += (min_rows if total <= min_rows else ROW_STEP * math.ceil(total / ROW_STEP)) - total
    pieces = []
    for matrix, size, shift in zip(features, sizes, shifts or [0] * len(features), strict=True):
        times = np.arange(SUBSAMPLING * size) - SUBSAMPLING * padding - 1 + shift
        pieces.append(matrix.take(times, axis=0, mode="clip"))
    owners = np.repeat(np.arange(len(features)), sizes)
    return Packed(np.concatenate(pieces), owners, starts, lengths, np.stack(speakers) if speakers else None)
