"""Muon for the hidden matrices, in place of nnet3's natural gradient, and Adam for biases and output layers.

Muon (Jordan et al., 2024) moves each matrix along its momentum with all singular values set to about one.
That also bounds every update, as nnet3's max-change does.
"""

import math
from collections.abc import Collection, Mapping, Sequence

import torch
from torch import Tensor

from steps.chain.pytorch.device import matmul

MOMENTUM = 0.9
SQUARES_MOMENTUM = 0.99
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
NEWTON_SCHULZ_STEPS = 3
# The typical size of Adam's steps, so that one learning rate serves both.
UPDATE_RMS = 0.2
STEPS_BETWEEN_CONSTRAINTS = 4


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push the singular values of [count, rows, columns] towards one."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT.contiguous()).mT
    a, b, c = NEWTON_SCHULZ
    x: Tensor = matrices / (matrices.float().norm(dim=(1, 2), keepdim=True) + 1e-20).to(matrices.dtype)
    for step in range(NEWTON_SCHULZ_STEPS):
        gram = matmul(x, x.mT)
        if step == 0:
            # The Gram matrix bounds the largest singular value more tightly, which saves a step.
            bound = gram.float().norm(dim=(1, 2), keepdim=True) + 1e-20
            x, gram = x * bound.rsqrt().to(x.dtype), gram / bound.to(x.dtype)
        polynomial = matmul(gram, gram).mul_(c).add_(gram, alpha=b)
        polynomial.diagonal(dim1=1, dim2=2).add_(a)
        x = matmul(polynomial, x)
    return x


def constrain(matrices: Tensor) -> None:
    """One step of [count, rows, columns] towards semi-orthogonality at a floating scale (Povey et al., 2018)."""
    if matrices.shape[1] > matrices.shape[2]:
        matrices = matrices.mT
    gram = matmul(matrices, matrices.mT)
    diagonal = gram.diagonal(dim1=1, dim2=2)
    trace = diagonal.sum(1, keepdim=True)
    scale = gram.square().sum((1, 2))[:, None] / trace
    unevenness = scale * gram.shape[1] / trace
    speed = 0.125 * torch.where(unevenness > 1.1, 0.25, torch.where(unevenness > 1.02, 0.5, 1.0))
    diagonal.sub_(scale)
    matrices.sub_(matmul(gram * (4 * speed / scale)[:, :, None], matrices))


class Optimiser:
    """Keeps all parameters in one flat tensor, with matrices of one shape together, to move in few operations."""

    def __init__(
        self, parameters: Mapping[str, Tensor], constrained: Collection[str], weight_decay: float, dtype: torch.dtype
    ) -> None:
        self.weight_decay, self.dtype = weight_decay, dtype
        outputs = [name for name in parameters if name.startswith("output")]
        biases = [name for name in parameters if name.endswith(".bias") and name not in outputs]
        groups: dict[tuple[torch.Size, bool], list[str]] = {}
        for name, tensor in parameters.items():
            if name not in outputs + biases:
                groups.setdefault((tensor.shape, name in constrained), []).append(name)
        self.parameters = [parameters[name] for names in (outputs, biases, *groups.values()) for name in names]
        self.weights = torch.cat([tensor.detach().ravel() for tensor in self.parameters])
        views = self.weights.split([tensor.numel() for tensor in self.parameters])
        for tensor, view in zip(self.parameters, views, strict=True):
            tensor.data = view.view_as(tensor)
        self.output_size = sum(parameters[name].numel() for name in outputs)
        self.adam_size = end = self.output_size + sum(parameters[name].numel() for name in biases)
        self.groups = []
        for (shape, is_constrained), names in groups.items():
            start, end = end, end + len(names) * shape.numel()
            self.groups.append((slice(start, end), shape, is_constrained))
        self.momentum = torch.zeros_like(self.weights)
        self.squares = self.weights.new_zeros(self.adam_size)

    def state(self) -> dict[str, Tensor]:
        return {"weights": self.weights, "momentum": self.momentum, "squares": self.squares}

    def gradient(self, outputs: Sequence[Tensor], output_gradients: Sequence[Tensor]) -> Tensor:
        return torch.cat([part.ravel() for part in torch.autograd.grad(outputs, self.parameters, output_gradients)])

    def update(self, gradient: Tensor, step: int, rate: float, outputs_only: bool) -> None:
        """`step` counts from 1."""
        self.momentum.lerp_(gradient, 1 - MOMENTUM)
        self.squares.lerp_(gradient[: self.adam_size].square(), 1 - SQUARES_MOMENTUM)
        self.weights[: self.output_size if outputs_only else None].mul_(1 - rate * self.weight_decay)
        adam = slice(self.output_size if outputs_only else self.adam_size)
        deviation = (self.squares[adam] / (1 - SQUARES_MOMENTUM**step)).sqrt_().add_(1e-6)
        self.weights[adam].addcdiv_(self.momentum[adam], deviation, value=-rate / (1 - MOMENTUM**step))
        if outputs_only:
            return
        for span, shape, is_constrained in self.groups:
            matrices = self.weights[span].view(-1, *shape)
            ahead = gradient[span].lerp(self.momentum[span], MOMENTUM).view_as(matrices).to(self.dtype)
            matrices.sub_(orthogonalise(ahead).contiguous().float(), alpha=rate * UPDATE_RMS * math.sqrt(max(shape)))
            if is_constrained and step % STEPS_BETWEEN_CONSTRAINTS == 0:
                constrain(matrices)
