"""The denominator's forward-backward for GPUs, in one launch: each program takes one lane through all its frames.

Sums over arcs are atomic additions, which pass by the first-level cache, so they are read back as volatile.
"""

from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from steps.chain.model.cnn_tdnnf import LEAKY_HMM
from steps.chain.pytorch.lfmmi.reference import ReferenceKernel

BLOCK_SIZE = 2048
WARPS = 16


@triton.jit
def _forward_backward(  # type: ignore[no-untyped-def]
    sources, targets, pdfs, probabilities, initial, likelihoods, keeps,
    alphas, betas, sums, scales, occupancies, frames,
    ARCS: tl.constexpr, STATES: tl.constexpr, PDFS: tl.constexpr, LEAK: tl.constexpr, BLOCK: tl.constexpr,
) -> None:  # fmt: skip
    lane = tl.program_id(0).to(tl.int64)
    block = tl.arange(0, BLOCK)
    betas += lane * STATES
    sums += lane * STATES
    frame = lane * frames
    scale = 1.0
    while frame < (lane + 1) * frames:
        keep = tl.load(keeps + frame)
        for first in range(0, STATES, BLOCK):
            state = first + block
            valid = state < STATES
            carried = tl.load(sums + state, valid, 0.0, volatile=True)
            tl.store(sums + state, 0.0, valid)
            alpha = carried * (keep / scale) + tl.load(initial + state, valid) * (1 + LEAK - keep)
            tl.store(alphas + frame * STATES + state, alpha, valid)
        tl.debug_barrier()
        flows = tl.zeros([BLOCK], tl.float32)
        for first in range(0, ARCS, BLOCK):
            arc = first + block
            valid = arc < ARCS
            flow = tl.load(probabilities + arc, valid, 0.0)
            flow *= tl.load(likelihoods + frame * PDFS + tl.load(pdfs + arc, valid, 0))
            flow *= tl.load(alphas + frame * STATES + tl.load(sources + arc, valid, 0))
            tl.atomic_add(sums + tl.load(targets + arc, valid, 0), flow, valid, sem="relaxed")
            flows += flow
        scale = tl.sum(flows)
        tl.store(scales + frame, scale)
        tl.debug_barrier()
        frame += 1
    keep = 0.0
    leaked = 1.0
    while frame > lane * frames:
        frame -= 1
        scale = tl.load(scales + frame)
        for first in range(0, STATES, BLOCK):
            state = first + block
            valid = state < STATES
            carried = tl.load(sums + state, valid, 0.0, volatile=True)
            tl.store(sums + state, 0.0, valid)
            tl.store(betas + state, (carried * keep + leaked) / scale, valid)
        tl.debug_barrier()
        flows = tl.zeros([BLOCK], tl.float32)
        for first in range(0, ARCS, BLOCK):
            arc = first + block
            valid = arc < ARCS
            source = tl.load(sources + arc, valid, 0)
            cell = frame * PDFS + tl.load(pdfs + arc, valid, 0)
            flow = tl.load(probabilities + arc, valid, 0.0) * tl.load(likelihoods + cell)
            flow *= tl.load(betas + tl.load(targets + arc, valid, 0))
            tl.atomic_add(occupancies + cell, flow * tl.load(alphas + frame * STATES + source), valid, sem="relaxed")
            tl.atomic_add(sums + source, flow, valid, sem="relaxed")
            flows += flow * tl.load(initial + source)
        keep = tl.load(keeps + frame)
        leaked = tl.sum(flows) * (1 + LEAK - keep)
        tl.debug_barrier()


class TritonKernel(ReferenceKernel):
    def __call__(self, likelihoods: Tensor, continues: Tensor) -> tuple[Tensor, Tensor]:
        (lanes, frames, pdfs), states = likelihoods.shape, len(self.initial)
        alphas, work = likelihoods.new_empty(lanes, frames, states), likelihoods.new_zeros(2, lanes, states)
        results = likelihoods.new_empty(lanes, frames), likelihoods.new_zeros(lanes, frames, pdfs)
        graph = (self.sources, self.targets, self.pdfs, self.probabilities, self.initial)
        arguments: tuple[Any, ...] = (likelihoods.contiguous(), continues.contiguous(), alphas, *work, *results, frames)
        constants = (len(self.sources), states, pdfs, LEAKY_HMM, BLOCK_SIZE)
        _forward_backward[(lanes,)](*graph, *arguments, *constants, num_warps=WARPS)
        return results
