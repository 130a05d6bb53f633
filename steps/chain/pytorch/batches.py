"""Which utterances each training step sees, and the random changes that are made to them."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from steps.chain.model.cnn_tdnnf import Network
from steps.chain.pytorch.packing import Packed, exact_padding, pack
from steps.chain.pytorch.specaugment_and_distortion import distorted, spec_augment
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
    # A decoder's online i-vector comes from part of the utterance, and ours from all of it.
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
