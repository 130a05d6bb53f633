"""Bias, ReLU, batch norm, dropout and bypass for the CPU, in at most two passes over memory each way.

As separate PyTorch operations they take longer than a small network's matrix products.
Numba has no bfloat16, so such tensors arrive as uint16: the upper halves of float32 numbers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from torch import Tensor

from steps.chain.model.cnn_tdnnf import BATCH_NORM_EPSILON
from steps.chain.pytorch.device import differentiable
from utils.arrays import Array

WORD = ir.IntType(32)
NO_FLOOR = -1e30
FAST = {"reassoc", "contract", "nsz", "arcp"}


@intrinsic
def _widen(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value == types.float32:
            return arguments[0]
        return builder.bitcast(builder.shl(builder.zext(arguments[0], WORD), WORD(16)), ir.FloatType())

    return types.float32(value), generate


@intrinsic
def _narrow(_: Any, value: Any, array: Any) -> Any:
    """Round a float32 to the array's type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if array.dtype == types.float32:
            return arguments[0]
        rounded = builder.add(builder.bitcast(arguments[0], WORD), WORD(0x8000))
        return builder.trunc(builder.lshr(rounded, WORD(16)), ir.IntType(16))

    return array.dtype(types.float32, array), generate


@njit(cache=True)
def _spread(values: Array, width: int) -> Array:
    """From one value for each channel to one for each column: a convolution's row holds all its heights."""
    columns = np.empty(width, np.float32)
    for column in range(width):
        columns[column] = values[column % len(values)]
    return columns


@njit(cache=True)
def _gather(columns: Array, channels: int, scale: float) -> Array:
    values = np.zeros(channels, np.float32)
    for column in range(len(columns)):
        values[column % channels] += columns[column] * scale
    return values


@njit(cache=True, fastmath=FAST, nogil=True)
def _moments(x: Array, bias: Array, floor: np.float32) -> tuple[Array, Array]:
    rows, width = x.shape
    offset, sums, squares = _spread(bias, width), np.zeros(width, np.float32), np.zeros(width, np.float32)
    for row in range(rows):
        for j in range(width):
            active = max(_widen(x[row, j]) + offset[j], floor)
            sums[j] += active
            squares[j] += active * active
    share = len(bias) / (rows * width)
    return _gather(sums, len(bias), share), _gather(squares, len(bias), share)


@njit(cache=True, fastmath=FAST, nogil=True)
def _forward(
    x: Array,
    bias: Array,
    floor: np.float32,
    mean: Array,
    scale: Array,
    dropout: Array,
    owners: Array,
    bypass: Array,
    bypass_scale: np.float32,
    out: Array,
) -> None:
    rows, width = x.shape
    offset, centre, gain = _spread(bias, width), _spread(mean, width), _spread(scale, width)
    for row in range(rows):
        kept = dropout[owners[row]]
        for j in range(width):
            normal = (max(_widen(x[row, j]) + offset[j], floor) - centre[j]) * gain[j]
            out[row, j] = _narrow(normal * kept[j] + bypass_scale * _widen(bypass[row, j]), out)


@njit(cache=True, fastmath=FAST, nogil=True)
def _backward(
    x: Array,
    bias: Array,
    floor: np.float32,
    mean: Array,
    scale: Array,
    dropout: Array,
    owners: Array,
    gradient: Array,
    out: Array,
) -> Array:
    """Writes the input's gradient to `out`, and returns the bias's."""
    (rows, width), channels = x.shape, len(bias)
    offset, centre, gain = _spread(bias, width), _spread(mean, width), _spread(scale, width)
    sums, products = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for row in range(rows):
        kept = dropout[owners[row]]
        for j in range(width):
            incoming = _widen(gradient[row, j]) * kept[j]
            sums[j] += incoming
            products[j] += incoming * (max(_widen(x[row, j]) + offset[j], floor) - centre[j]) * gain[j] * gain[j]
    share = channels / (rows * width)
    level, slope = _spread(_gather(sums, channels, share), width), _spread(_gather(products, channels, share), width)
    totals = np.zeros(width, np.float32)
    for row in range(rows):
        kept = dropout[owners[row]]
        for j in range(width):
            active = _widen(x[row, j]) + offset[j]
            value = (_widen(gradient[row, j]) * kept[j] - level[j] - (active - centre[j]) * slope[j]) * gain[j]
            value = value if active > floor else np.float32(0)
            totals[j] += value
            out[row, j] = _narrow(value, out)
    of_bias: Array = _gather(totals, channels, 1.0)
    return of_bias


def _array(tensor: Tensor) -> Array:
    tensor = tensor.detach().contiguous()
    array: Array = (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
    return array


class _FusedNorm(torch.autograd.Function):
    """Does what `Model.normalise_plainly` does, and returns the mean and variance too.

    They are the batch's, or in inference, which has no backward pass, the `known` ones.
    """

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        bias: Tensor | None,
        bypass: Tensor | None,
        bypass_scale: float,
        dropout: Tensor | None,
        owners: Tensor,
        known: tuple[Tensor, Tensor] | None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        rows, width = x.shape
        values, out = _array(x), torch.empty(rows, width, dtype=x.dtype)
        relu = (np.zeros(width, np.float32), np.float32(NO_FLOOR)) if bias is None else (_array(bias), np.float32(0))
        if known:
            mean, variance = map(_array, known)
        else:
            mean, square = _moments(values, *relu)
            variance = np.maximum(square - mean * mean, 0)
        if dropout is None:
            masks = np.ones((1, width), np.float32), np.zeros(rows, np.int64)
        else:
            masks = _array(dropout), _array(owners)
        ctx.settings = (*relu, mean, (variance + BATCH_NORM_EPSILON) ** -0.5, *masks)
        ctx.has_bias, ctx.bypass_scale = bias is not None, 0.0 if bypass is None else bypass_scale
        ctx.save_for_backward(x)
        added = values if bypass is None else _array(bypass)
        _forward(values, *ctx.settings, added, np.float32(ctx.bypass_scale), _array(out))
        statistics = torch.from_numpy(mean), torch.from_numpy(variance)
        ctx.mark_non_differentiable(*statistics)
        return out, *statistics

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x,), gradient = ctx.saved_tensors, gradients[0]
        out = torch.empty(x.shape, dtype=x.dtype)
        of_bias = torch.from_numpy(_backward(_array(x), *ctx.settings, _array(gradient), _array(out)))
        of_bypass = gradient * ctx.bypass_scale if ctx.bypass_scale else None
        return out, of_bias if ctx.has_bias else None, of_bypass, None, None, None, None


fused_norm: Callable[..., tuple[Tensor, Tensor, Tensor]] = differentiable(_FusedNorm)
