"""The x-vector network: an extended TDNN, up to the layer whose output is the vector."""

import torch
from torch import Tensor, nn

from steps.chain.pytorch.device import number_format

DIM = 512
CONTEXTS = ((-2, -1, 0, 1, 2), (0,), (-2, 0, 2), (0,), (-3, 0, 3), (0,), (-4, 0, 4), (0,), (0,), (0,))
POOLED_WIDTH = 1500
REACH = sum(context[-1] for context in CONTEXTS)
# Pooling takes every fourth frame, each of which sees 23. The layers from the fifth on then need no others, which
# halves the work and leaves the values of the pooled frames as they are.
STRIDE, STRIDED_LAYER = 4, 4
FRAMES_PER_BLOCK = 4000


def autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=number_format(device, "auto") == torch.bfloat16)


def activation(width: int) -> nn.Sequential:
    return nn.Sequential(nn.ReLU(), nn.BatchNorm1d(width, affine=False))


class XVectorNetwork(nn.Module):
    def __init__(self, bins: int) -> None:
        super().__init__()
        widths = [bins, *[DIM] * (len(CONTEXTS) - 1), POOLED_WIDTH]
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(len(context) * inputs, outputs), *activation(outputs))
            for context, inputs, outputs in zip(CONTEXTS, widths, widths[1:], strict=False)
        )
        self.embedding = nn.Linear(2 * POOLED_WIDTH, DIM)

    def frame_outputs(self, frames: Tensor) -> Tensor:
        """(batch, time, bins) to the last frame layer's outputs at REACH, REACH + STRIDE and so on."""
        for index, (context, layer) in enumerate(zip(CONTEXTS, self.layers, strict=True)):
            if len(context) > 1:
                starts = [(offset - context[0]) // (STRIDE if index > STRIDED_LAYER else 1) for offset in context]
                length, step = frames.shape[1] - starts[-1], STRIDE if index == STRIDED_LAYER else 1
                frames = torch.cat([frames[:, start : start + length : step] for start in starts], dim=2)
            frames = layer(frames.flatten(0, 1)).unflatten(0, frames.shape[:2])
        return frames

    def forward(self, frames: Tensor) -> Tensor:
        """Long input is worked through in blocks, so that a lecture needs no more memory than a sentence."""
        starts = range(0, frames.shape[1] - 2 * REACH, FRAMES_PER_BLOCK)
        sums, count = frames.new_zeros(len(frames), 2, POOLED_WIDTH), 0
        for start in starts:
            outputs = self.frame_outputs(frames[:, start : start + FRAMES_PER_BLOCK + 2 * REACH]).float()
            sums, count = sums + torch.stack([outputs.sum(1), outputs.square().sum(1)], 1), count + outputs.shape[1]
        mean, power = (sums / count).unbind(1)
        vector: Tensor = self.embedding(torch.cat([mean, (power - mean.square()).clamp(min=1e-4).sqrt()], dim=1))
        return vector
