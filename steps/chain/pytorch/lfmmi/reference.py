"""The denominator's forward-backward in plain PyTorch: it runs on any device, and the kernels are tested against it."""

import torch
from torch import Tensor

from steps.chain.model.cnn_tdnnf import LEAKY_HMM
from steps.chain.pytorch.lfmmi.graphs import Denominator


class ReferenceKernel:
    def __init__(self, graph: Denominator, device: torch.device) -> None:
        arrays = (graph.sources, graph.targets, graph.pdfs, graph.probabilities, graph.initial_probabilities())
        self.sources, self.targets, self.pdfs, self.probabilities, self.initial = (
            torch.tensor(array, device=device) for array in arrays
        )

    def __call__(self, likelihoods: Tensor, continues: Tensor) -> tuple[Tensor, Tensor]:
        """Each frame's share of the total probability [lanes, frames], and the occupancies [lanes, frames, pdfs].

        `likelihoods` is [lanes, frames, pdfs]. `continues` is 0 at the frames where a sequence starts, and else 1.
        """
        lanes, frames, _ = likelihoods.shape
        keeps = continues.T[:, :, None]
        restarts = LEAKY_HMM + 1 - keeps
        alpha = likelihoods.new_zeros(lanes, len(self.initial))
        alphas, scales = [], []
        for t in range(frames):
            alphas.append(keeps[t] * alpha + restarts[t] * self.initial)
            flow = alphas[t][:, self.sources] * self.probabilities * likelihoods[:, t, self.pdfs]
            scales.append(flow.sum(1, keepdim=True))
            alpha = torch.zeros_like(alpha).index_add_(1, self.targets, flow) / scales[t]
        beta, occupancies = torch.ones_like(alpha), torch.zeros_like(likelihoods)
        for t in reversed(range(frames)):
            flow = (beta / scales[t])[:, self.targets] * self.probabilities * likelihoods[:, t, self.pdfs]
            occupancies[:, t].index_add_(1, self.pdfs, flow * alphas[t][:, self.sources])
            beta = torch.zeros_like(beta).index_add_(1, self.sources, flow)
            beta = keeps[t] * beta + restarts[t] * (beta * self.initial).sum(1, keepdim=True)
        return torch.cat(scales, dim=1), occupancies
