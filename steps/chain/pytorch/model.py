"""The CNN-TDNNF in PyTorch, over packed utterances. Its tensors have the names and layout of Kaldi's components."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import conv2d

from steps.chain.model.cnn_tdnnf import BATCH_NORM_EPSILON, BRANCHES, SPEAKER_CHANNELS, SPEAKER_RMS, SUBSAMPLING, Layers
from steps.chain.pytorch.device import differentiable, matmul
from steps.chain.pytorch.fused_norm import fused_norm
from utils.arrays import Floats


@dataclass(frozen=True)
class Inputs:
    """A packed batch on the device. `mask` is SpecAugment's; `dropout` is [TDNN-F layers, utterances, dim]."""

    features: Tensor
    owners: Tensor
    speakers: Tensor | None = None
    mask: Tensor | None = None
    dropout: Tensor | None = None


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return matmul(x, weight.T)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, Tensor]:
        (x, weight), (gradient,) = ctx.saved_tensors, gradients
        return matmul(gradient, weight) if ctx.needs_input_grad[0] else None, matmul(gradient.T, x)


class _Splice(torch.autograd.Function):
    """From the two halves of a bottleneck, those of t - 1 and of t, to its values at t and t + 1 side by side.

    The ends wrap around, onto padding.
    """

    @staticmethod
    def forward(ctx: Any, halves: Tensor) -> Tensor:
        past, present = halves.chunk(2, dim=1)
        bottleneck = past.roll(1, 0).add_(present)
        return torch.cat([bottleneck, bottleneck.roll(-1, 0)], dim=1)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        present, future = gradients[0].chunk(2, dim=1)
        bottleneck = future.roll(1, 0).add_(present)
        return torch.cat([bottleneck.roll(-1, 0), bottleneck], dim=1)


_product, _splice = differentiable(_Linear), differentiable(_Splice)


class Model:
    """In training, batch norm uses each batch's own mean and variance, and leaves them in `statistics`."""

    def __init__(
        self, layers: Layers, arrays: Mapping[str, Floats], device: torch.device, dtype: torch.dtype, training: bool
    ) -> None:
        self.layers, self.device, self.dtype, self.training = layers, device, dtype, training
        tensors = {name: torch.tensor(values, device=device) for name, values in arrays.items()}
        self.statistics = {name: tensors.pop(name) for name in arrays if name.endswith((".mean", ".variance"))}
        self.parameters = {
            name: tensor.requires_grad_(training) if training or tensor.ndim == 1 else tensor.to(dtype)
            for name, tensor in tensors.items()
        }

    def arrays(self) -> dict[str, Floats]:
        tensors = self.parameters | self.statistics
        return {name: tensor.detach().float().cpu().numpy().copy() for name, tensor in tensors.items()}

    def __call__(self, inputs: Inputs, outputs: Sequence[str]) -> list[Tensor]:
        """[rows, pdfs] for each named output; the cross-entropy branch's is before its softmax."""
        return [
            self._linear(f"{output}.affine", x).add_(self.parameters[f"{output}.affine.bias"].to(self.dtype))
            for output, x in zip(outputs, self.activations(inputs, outputs), strict=True)
        ]

    def activations(self, inputs: Inputs, outputs: Sequence[str]) -> list[Tensor]:
        """What each named output's last matrix reads."""
        x = self._convolve(self._input(inputs), inputs)
        for number, name in enumerate(self.layers.tdnnfs):
            weight = self._weight(f"{name}.linear")
            # Splicing in time happens at the bottleneck, where there is least to copy.
            narrow = _splice(_product(x, torch.cat(weight.chunk(2, dim=1)))) if number else _product(x, weight)
            dropout = None if inputs.dropout is None else inputs.dropout[number]
            wide, bias = self._linear(f"{name}.affine", narrow), self.parameters[f"{name}.affine.bias"]
            x = self.normalise(f"{name}.batchnorm", wide, inputs.owners, bias, dropout, x if number else None)
        x = self._linear("prefinal-l", x)
        return [self._branch(output, x, inputs.owners) for output in outputs]

    def _weight(self, name: str) -> Tensor:
        return self.parameters[f"{name}.weight"].to(self.dtype)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        product: Tensor = _product(x, self._weight(name))
        return product

    def _input(self, inputs: Inputs) -> Tensor:
        """[input frames, width], with the speaker's channels beside the feature at each height."""
        x = self._plain_norm("input-batchnorm", inputs.features, inputs.features.shape[1])
        x = (x if inputs.mask is None else x * inputs.mask).to(self.dtype)
        if inputs.speakers is None:
            return x
        speakers = self._linear("ivector-linear", inputs.speakers.to(self.dtype)).float()
        speakers = SPEAKER_RMS * self._plain_norm("ivector-batchnorm", speakers, speakers.shape[1])
        rows = len(inputs.owners)
        speakers = speakers.index_select(0, inputs.owners).to(self.dtype)[:, None].expand(-1, SUBSAMPLING, -1)
        x = x.view(rows, SUBSAMPLING, -1)
        if self.layers.filters:
            x, speakers = x[..., None], speakers.unflatten(2, (-1, SPEAKER_CHANNELS))
        return torch.cat([x, speakers], dim=-1).view(SUBSAMPLING * rows, -1)

    def _convolve(self, x: Tensor, inputs: Inputs) -> Tensor:
        """Returns one row for each output frame: the last convolution computes no others."""
        height, names = inputs.features.shape[1], self.layers.convolutions
        for name, stride in zip(names, self.layers.height_strides, strict=True):
            weight = self._weight(f"{name}.conv")
            kernel = weight.view(len(weight), 3, 3, -1).permute(0, 3, 1, 2)
            image = x.view(1, len(x), height, -1).permute(0, 3, 1, 2)
            time_stride, time_padding = (SUBSAMPLING, 0) if name == names[-1] else (1, 1)
            image = conv2d(image, kernel, None, (time_stride, stride), (time_padding, 1)).permute(0, 2, 3, 1)
            _, frames, height, _ = image.shape
            bias = self.parameters[f"{name}.conv.bias"]
            x = self.normalise(f"{name}.batchnorm", image.reshape(frames, -1), inputs.owners, bias)
        return x.view(len(inputs.owners), -1)

    def _branch(self, output: str, x: Tensor, owners: Tensor) -> Tensor:
        name = BRANCHES[output]
        bias = self.parameters[f"{name}.affine.bias"]
        x = self.normalise(f"{name}.batchnorm1", self._linear(f"{name}.affine", x), owners, bias)
        return self.normalise(f"{name}.batchnorm2", self._linear(f"{name}.linear", x), owners)

    def normalise(
        self,
        name: str,
        x: Tensor,
        owners: Tensor,
        bias: Tensor | None = None,
        dropout: Tensor | None = None,
        bypass: Tensor | None = None,
    ) -> Tensor:
        """Bias and ReLU if there is a bias, batch norm, then dropout and bypass. May overwrite `x`."""
        if not x.is_cpu:
            return self.normalise_plainly(name, x, owners, bias, dropout, bypass)
        mean, variance = f"{name}.mean", f"{name}.variance"
        known = None if self.training else (self.statistics[mean], self.statistics[variance])
        x, *statistics = fused_norm(x, bias, bypass, self.layers.bypass, dropout, owners, known)
        if self.training:
            self.statistics[mean], self.statistics[variance] = statistics
        return x

    def normalise_plainly(
        self,
        name: str,
        x: Tensor,
        owners: Tensor,
        bias: Tensor | None = None,
        dropout: Tensor | None = None,
        bypass: Tensor | None = None,
    ) -> Tensor:
        if bias is not None:
            x = x.add_(bias.to(x.dtype).repeat(x.shape[1] // len(bias))).relu_()
        x = self._plain_norm(name, x, x.shape[1] if bias is None else len(bias))
        if dropout is not None:
            x = x * dropout.to(x.dtype)[owners]
        return x if bypass is None else x.add_(bypass, alpha=self.layers.bypass)

    def _plain_norm(self, name: str, x: Tensor, channels: int) -> Tensor:
        if self.training:
            values = x.view(-1, channels).float()
            mean = values.mean(0)
            variance = (values - mean).square().mean(0)
            self.statistics[f"{name}.mean"], self.statistics[f"{name}.variance"] = mean.detach(), variance.detach()
        else:
            mean, variance = self.statistics[f"{name}.mean"], self.statistics[f"{name}.variance"]
        scale = (variance + BATCH_NORM_EPSILON).rsqrt()
        shift, scale = torch.stack([-mean * scale, scale]).to(x.dtype).repeat(1, x.shape[1] // channels)
        return torch.addcmul(shift, x, scale)
