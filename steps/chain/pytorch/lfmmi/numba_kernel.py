"""The denominator's forward-backward for the CPU: every arc is applied to 16 sequences in one vector instruction.

Arcs with the same target and pdf form a group, which is multiplied by its likelihood once.
Numba's cache looks only at this file, so the vector type is defined here too.
"""

import operator
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic, models, overload, register_model
from torch import Tensor

from steps.chain.model.cnn_tdnnf import LEAKY_HMM
from steps.chain.pytorch.lfmmi.graphs import Denominator
from utils.arrays import Array

LANES = 16
VECTOR = ir.VectorType(ir.FloatType(), LANES)


class LanesType(types.Type):  # type: ignore[misc]
    """One float32 for each lane. LLVM splits it on processors with narrower registers."""


lanes_type = LanesType("Lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [builder.mul(row, row.type(LANES))]), VECTOR.as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a contiguous [rows, LANES] array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4, typ=VECTOR)

    return lanes_type(array, row), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, row, value), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(VECTOR(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return lanes_type(types.float32), generate


def _define(python_operator: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return lanes_type(left, right), generate

    overload(python_operator)(
        lambda left, right: (lambda left, right: apply(left, right)) if left == right == lanes_type else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@njit(cache=True, nogil=True)
def _forward(graph: tuple[Array, ...], emitted: Array, keeps: Array, alphas: Array, scales: Array, sums: Array) -> None:
    bounds, targets, pdfs, sources, probabilities, initial = graph
    zero, scale = splat(0), splat(1)
    sums[:] = 0
    for t in range(len(keeps)):
        alpha, likelihoods = alphas[t], emitted[t]
        carried, restart = load(keeps, t) / scale, splat(1 + LEAKY_HMM) - load(keeps, t)
        for state in range(len(initial)):
            store(alpha, state, load(sums, state) * carried + splat(initial[state]) * restart)
            store(sums, state, zero)
        scale = zero
        for group in range(len(targets)):
            flow = zero
            for arc in range(bounds[group], bounds[group + 1]):
                flow = flow + load(alpha, sources[np.uint32(arc)]) * splat(probabilities[np.uint32(arc)])
            flow = flow * load(likelihoods, pdfs[group])
            store(sums, targets[group], load(sums, targets[group]) + flow)
            scale = scale + flow
        store(scales, t, scale)


@njit(cache=True, nogil=True)
def _backward(
    graph: tuple[Array, ...], emitted: Array, keeps: Array, alphas: Array, scales: Array, work: Array, counts: Array
) -> None:
    """Replaces the likelihoods in `emitted` with occupancies."""
    bounds, targets, pdfs, sources, probabilities, initial = graph
    zero, beta, sums = splat(0), work[0], work[1]
    keep, leaked = zero, splat(1)
    sums[:] = 0
    counts[:] = 0
    for t in range(len(keeps) - 1, -1, -1):
        alpha, likelihoods, scale = alphas[t], emitted[t], splat(1) / load(scales, t)
        for state in range(len(initial)):
            store(beta, state, (load(sums, state) * keep + leaked) * scale)
            store(sums, state, zero)
        for group in range(len(targets)):
            future, flow = load(beta, targets[group]) * load(likelihoods, pdfs[group]), zero
            for arc in range(bounds[group], bounds[group + 1]):
                source, probability = sources[np.uint32(arc)], splat(probabilities[np.uint32(arc)])
                flow = flow + load(alpha, source) * probability
                store(sums, source, load(sums, source) + future * probability)
            store(counts, pdfs[group], load(counts, pdfs[group]) + flow * future)
        for pdf in range(len(counts)):
            store(likelihoods, pdf, load(counts, pdf))
            store(counts, pdf, zero)
        keep, leaked = load(keeps, t), zero
        for state in range(len(initial)):
            leaked = leaked + load(sums, state) * splat(initial[state])
        leaked = leaked * (splat(1 + LEAKY_HMM) - keep)


@njit(cache=True, nogil=True)
def _to_lanes(by_sequence: Array, by_frame: Array) -> None:
    for t in range(len(by_frame)):
        for lane in range(len(by_sequence)):
            for pdf in range(by_frame.shape[1]):
                by_frame[t, pdf, lane] = by_sequence[lane, t, pdf]


@njit(cache=True, nogil=True)
def _from_lanes(by_frame: Array, by_sequence: Array) -> None:
    for t in range(len(by_frame)):
        for lane in range(len(by_sequence)):
            for pdf in range(by_frame.shape[1]):
                by_sequence[lane, t, pdf] = by_frame[t, pdf, lane]


def _aligned(*shape: int) -> Array:
    """Unlike NumPy's, PyTorch's blocks start on a cache line."""
    return torch.empty(*shape, LANES).numpy()


class NumbaKernel:
    def __init__(self, graph: Denominator) -> None:
        pairs = np.stack([graph.targets, graph.pdfs], axis=1)
        groups, group_of, sizes = np.unique(pairs, axis=0, return_inverse=True, return_counts=True)
        # With groups of one size together, the processor predicts where the inner loop ends.
        by_size = np.argsort(sizes, kind="stable")
        arcs = np.argsort(np.argsort(by_size)[group_of.ravel()], kind="stable")
        indices = (np.append(0, np.cumsum(sizes[by_size])), *groups[by_size].T, graph.sources[arcs])
        weights = (graph.probabilities[arcs], graph.initial_probabilities())
        self.graph = (*(array.astype(np.uint32) for array in indices), *weights)
        self.states = graph.states

    def __call__(self, likelihoods: Tensor, continues: Tensor) -> tuple[Tensor, Tensor]:
        """As `ReferenceKernel`."""
        _, frames, pdfs = likelihoods.shape
        all_scales, occupancies = torch.empty(continues.shape), torch.empty(likelihoods.shape)
        emitted, alphas, work = _aligned(frames, pdfs), _aligned(frames, self.states), _aligned(2, self.states)
        for first in range(0, len(likelihoods), LANES):
            block, used = slice(first, first + LANES), min(LANES, len(likelihoods) - first)
            keeps, scales = np.zeros((frames, LANES), np.float32), _aligned(frames)
            keeps[:, :used] = continues[block].T.numpy()
            emitted[:, :, used:] = 1
            _to_lanes(likelihoods[block].numpy(), emitted)
            _forward(self.graph, emitted, keeps, alphas, scales, work[0])
            _backward(self.graph, emitted, keeps, alphas, scales, work, _aligned(pdfs))
            _from_lanes(emitted, occupancies[block].numpy())
            all_scales[block] = torch.from_numpy(scales[:, :used].T)
        return all_scales, occupancies
