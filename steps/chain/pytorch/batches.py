"""Which utterances each training step sees, and the random changes that are made to them."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from steps.chain.model.cnn_tdnnf import MAX_MASKED_RUN, SUBSAMPLING, Network
from steps.chain.pytorch.distortion import distorted
from steps.chain.pytorch.packing import Packed, exact_padding, pack
from utils.arrays import Array, Floats, Ints

# A batch is full once this many utterances have failed to fit; they open the next one.
FILL_ATTEMPTS = 16


class Example(NamedTuple):
    """`speakers` has one or more rows, as online i-vectors do."""

    features: Floats
    numerator: Array
    speakers: Floats | None = None


class Corpus(Protocol):
    @property
    def lengths(self) -> Ints:
        """Each utterance's output frames."""

    def __getitem__(self, number: int) -> Example: ...


@dataclass(frozen=True)
class Batch:
    packed: Packed
    numerators: list[Array]
    mask: Floats | None
    dropout: Floats | None


def training_padding(network: Network) -> int:
    """A third of the exact padding. The far context weighs little, and a neighbour in it is a mild noise."""
    return math.ceil(exact_padding(network.layers) / 3)


def plan_batches(sizes: Ints, rows: int, seed: int) -> Iterator[list[int]]:
    """Endless batches of up to `rows` rows, from one shuffled pass after another. A longer utterance goes alone."""
    random = np.random.default_rng(seed)
    waiting: deque[int] = deque()
    while True:
        batch: list[int] = []
        skipped: list[int] = []
        room = rows
        while len(skipped) < FILL_ATTEMPTS:
            if not waiting:
                waiting.extend(random.permutation(len(sizes)).tolist())
            number = waiting.popleft()
            if sizes[number] <= room or not batch:
                batch.append(number)
                room -= int(sizes[number])
            else:
                skipped.append(number)
        waiting.extendleft(reversed(skipped))
        yield batch


def make_batch(
    examples: Sequence[Example], network: Network, rows: int, progress: float | None, random: np.random.Generator
) -> Batch:
    """`progress` runs from 0 to 1 over the training; with None there are no masks and no dropout."""
    # A decoder's online i-vector has heard part of the utterance, and ours has heard it all.
    speakers = [
        example.speakers[random.integers(len(example.speakers) // 4, len(example.speakers))]
        for example in examples
        if example.speakers is not None
    ]
    shifts = random.integers(-1, 2, len(examples)).tolist()
    features = [example.features for example in examples]
    if progress is not None and network.torch.distortion:
        features = distorted(features, random)
    packed = pack(features, speakers, training_padding(network), shifts=shifts, min_rows=rows)
    mask = dropout = None
    settings = network.regulariser
    bins, frames = (network.torch.mask_scale * share for share in (settings.masked_bins, settings.masked_frames))
    if progress is not None and (bins or frames):
        mask = spec_augment(packed, bins, frames, random)
    if progress is not None and (proportion := settings.dropout_at(progress)):
        shape = (network.layers.tdnnf_layers, len(examples), network.layers.dim)
        dropout = random.uniform(1 - 2 * proportion, 1 + 2 * proportion, shape).astype(np.float32)
    return Batch(packed, [example.numerator for example in examples], mask, dropout)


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
