"""The LF-MMI and cross-entropy objectives of a packed batch, and their gradients."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softshrink

from steps.chain.model.cnn_tdnnf import LEAKY_HMM, XENT_WEIGHT
from steps.chain.model.training_task import KernelName
from steps.chain.pytorch.lfmmi.graphs import Denominator
from steps.chain.pytorch.lfmmi.numba_kernel import LANES, NumbaKernel
from steps.chain.pytorch.lfmmi.numerator import forward_backward
from steps.chain.pytorch.lfmmi.reference import ReferenceKernel
from utils.arrays import Array, Ints
lazy from steps.chain.pytorch.lfmmi.triton_kernel import TritonKernel

Kernel = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]
OUTPUT_LIMIT = 30.0
OUT_OF_RANGE_PENALTY = 0.01
MAX_LANE_FRAMES = 160


class Loss(NamedTuple):
    """Sums of log-probabilities, and the gradients of the loss to minimise."""

    objective: float
    xent: float
    frames: int
    gradients: tuple[Tensor, Tensor]


def make_kernel(name: KernelName, graph: Denominator, device: torch.device) -> Kernel:
    if name == "triton":
        return TritonKernel(graph, device)
    if name == "auto" and device.type == "cpu":
        return NumbaKernel(graph)
    # Triton takes this place once its parity tests have passed on a GPU.
    return ReferenceKernel(graph, device)


def _lanes(starts: Ints, lengths: Ints) -> tuple[Ints, Array]:
    """Deals the utterances' rows into lanes of equal length: the rows, and 1 for each that continues a sequence.

    Where a lane ends inside an utterance, the denominator starts afresh, as it does for each of Kaldi's chunks.
    """
    frames = int(lengths.sum())
    lanes = LANES * math.ceil(frames / (LANES * MAX_LANE_FRAMES))
    size = lanes * math.ceil(frames / lanes)
    firsts = np.cumsum(lengths) - lengths
    rows, continues = np.zeros(size, np.int64), np.ones(size, np.float32)
    rows[:frames] = np.arange(frames) + np.repeat(starts - firsts, lengths)
    continues[firsts] = continues[frames:] = continues[:: size // lanes] = 0
    return rows, continues.reshape(lanes, -1)


def _numerators(outputs: Tensor, numerators: Sequence[Array], lengths: Ints) -> tuple[float, Tensor, Tensor]:
    """The total log-probability, and each arc's posterior and place in the flattened `outputs`."""
    firsts = np.cumsum(lengths) - lengths
    places = [
        (first + arcs["frame"]) * outputs.shape[1] + arcs["pdf"] for first, arcs in zip(firsts, numerators, strict=True)
    ]
    cells = torch.from_numpy(np.concatenate(places)).to(outputs.device)
    scores = outputs.take(cells).cpu().numpy()
    posteriors, bounds = np.empty_like(scores), np.cumsum([len(arcs) for arcs in numerators[:-1]], dtype=int)
    total = sum(map(forward_backward, numerators, np.split(scores, bounds), np.split(posteriors, bounds)))
    return total, cells, torch.from_numpy(posteriors).to(outputs.device)


@torch.no_grad()
def chain_loss(
    kernel: Kernel, outputs: Tensor, logits: Tensor, numerators: Sequence[Array], starts: Ints, lengths: Ints
) -> Loss:
    """`outputs` and `logits` are the two branches' [rows, pdfs]; `starts` and `lengths` place the utterances."""
    frames = int(lengths.sum())
    rows, continues = (torch.from_numpy(array).to(outputs.device) for array in _lanes(starts, lengths))
    scores = outputs.index_select(0, rows).float()
    numerator, cells, posteriors = _numerators(scores, numerators, lengths)

    is_in_range = max(abs(float(extreme)) for extreme in scores.aminmax()) <= OUTPUT_LIMIT
    limited = scores if is_in_range else scores.clamp(-OUTPUT_LIMIT, OUTPUT_LIMIT)
    scales, occupancies = kernel(limited.exp_().view(*continues.shape, -1), continues)
    # Kaldi leaks once more after each sequence's last frame.
    logs = scales.log() + (1 - continues) * math.log1p(LEAKY_HMM)
    denominator = float(logs.view(-1)[:frames].sum(dtype=torch.float64))
    gradient = occupancies.view(-1).index_add_(0, cells, posteriors, alpha=-1).view(scores.shape)
    if not is_in_range:
        gradient.add_(softshrink(scores, OUTPUT_LIMIT), alpha=2 * OUT_OF_RANGE_PENALTY)

    guesses = logits.index_select(0, rows).softmax(1, dtype=torch.float32)
    xent = float(guesses.take(cells).clamp_(min=1e-30).log_() @ posteriors)
    guesses.view(-1).index_add_(0, cells, posteriors, alpha=-1)

    def scattered(values: Tensor) -> Tensor:
        return torch.zeros_like(outputs).index_copy_(0, rows[:frames], values[:frames].to(outputs.dtype))

    return Loss(numerator - denominator, xent, frames, (scattered(gradient), scattered(guesses).mul_(XENT_WEIGHT)))
