"""The learnt mix of an encoder's layers: the directions that best tell the tied states apart."""

import torch
from torch import Tensor

# With less, the later directions are those in which the sample happens not to vary.
SHRINKAGE = 1.0


class Scatter:
    def __init__(self, width: int, classes: int, device: torch.device) -> None:
        self.products = torch.zeros(width, width, dtype=torch.float64, device=device)
        self.sums = self.products.new_zeros(classes, width)
        self.counts = self.products.new_zeros(classes)

    def add(self, states: Tensor, classes: Tensor) -> None:
        states = states.float()
        self.products += states.T @ states
        self.sums.index_add_(0, classes, states.double())
        self.counts += torch.bincount(classes, minlength=len(self.counts))

    def projection(self, dim: int) -> Tensor:
        """Shrunk LDA: [width + 1, dim], whose last row is added. Its outputs have zero mean and unit variance."""
        frames = self.counts.sum()
        mean = self.sums.sum(0) / frames
        total = self.products / frames - mean.outer(mean)
        between = (self.sums.T / self.counts.clamp(min=1)) @ self.sums / frames - mean.outer(mean)
        within = total - between
        within.diagonal().add_(SHRINKAGE * within.diagonal().mean())
        root = torch.linalg.cholesky(within)
        half = torch.linalg.solve_triangular(root, total, upper=False)
        _, vectors = torch.linalg.eigh(torch.linalg.solve_triangular(root, half.T, upper=False).float())
        matrix = torch.linalg.solve_triangular(root.T, vectors.flip(1)[:, :dim].double(), upper=True)
        matrix /= ((total @ matrix) * matrix).sum(0).clamp(min=1e-12).sqrt()
        return torch.cat([matrix, -(mean @ matrix)[None]]).float()
