"""The training loop. It takes arrays, and needs nothing but PyTorch, NumPy and Numba.

Inside a torch.distributed group, each worker takes its share of every batch and they sum their gradients.
"""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import torch.distributed as distributed
from torch import Tensor

from steps.chain.model.cnn_tdnnf import BRANCHES, SUBSAMPLING, Network
from steps.chain.model.training_task import Iteration
from steps.chain.pytorch.batches import Batch, Corpus, make_batch, plan_batches, training_padding
from steps.chain.pytorch.lfmmi.loss import Kernel, chain_loss
from steps.chain.pytorch.model import Inputs, Model
from steps.chain.pytorch.optimiser import Optimiser
from utils.errors import UserError
from utils.files import replacing

CHECKPOINT_FORMAT = 1
SECONDS_BETWEEN_CHECKPOINTS = 20.0
ITERATIONS = 100
WARM_UP_SHARE = 0.03
# The final batch-norm statistics come from this share of the steps, within these limits.
STATISTICS_SHARE, STATISTICS_STEPS = 0.02, (1, 50)


class Training:
    def __init__(
        self, network: Network, model: Model, corpus: Corpus, kernel: Kernel, seed: int, frozen_share: float = 0.0
    ) -> None:
        self.network, self.model, self.corpus, self.kernel = network, model, corpus, kernel
        self.seed, self.frozen_share, self.schedule = seed, frozen_share, network.torch
        is_shared = distributed.is_initialized()
        self.rank, self.workers = (distributed.get_rank(), distributed.get_world_size()) if is_shared else (0, 1)
        self.rows = math.ceil(self.schedule.batch_frames / self.workers)
        self.sizes = corpus.lengths + 2 * training_padding(network)
        self.steps = self._count_steps()
        self.optimiser = Optimiser(model.parameters, network.semi_orthogonal(), self.schedule.weight_decay, model.dtype)
        self.step = 0
        self.iterations: list[Iteration] = []
        self.totals = self.optimiser.weights.new_zeros(3)

    def _count_steps(self) -> int:
        left, batches = SUBSAMPLING * self.schedule.epochs * len(self.sizes), 0
        for batch in plan_batches(self.sizes, self.rows, self.seed):
            batches += 1
            if (left := left - len(batch)) <= 0:
                break
        return math.ceil(batches / self.workers)

    def learning_rate(self, step: int) -> float:
        """A short rise, then a straight line down."""
        first, last = self.schedule.learning_rate, self.schedule.final_learning_rate
        return min(1.0, (step + 1) / (WARM_UP_SHARE * self.steps)) * (first + (last - first) * step / self.steps)

    def run(self, checkpoint: Path, report: Callable[[Iteration], None]) -> list[Iteration]:
        """Train the model in place, from the checkpoint if there is one."""
        if checkpoint.exists():
            self._restore(checkpoint)
        saved = time.monotonic()
        for batch in self._batches(self.step, self.steps):
            self._learn(batch)
            if self.step * ITERATIONS // self.steps > (self.step - 1) * ITERATIONS // self.steps:
                report(self._end_iteration())
            if self.rank == 0 and time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
                self._save(checkpoint)
                saved = time.monotonic()
        self._measure_statistics()
        return self.iterations

    def _batches(self, first: int, end: int) -> Iterator[Batch]:
        """Reads one batch ahead. A batch depends only on the seed and the step, so a resumed run sees the same."""
        plan = islice(
            plan_batches(self.sizes, self.rows, self.seed), first * self.workers + self.rank, None, self.workers
        )

        def load(step: int) -> Batch:
            examples = [self.corpus[number] for number in next(plan)]
            progress = step / self.steps if step < self.steps else None
            random = np.random.default_rng([self.seed, step, self.rank])
            return make_batch(examples, self.network, self.rows, progress, random)

        with ThreadPoolExecutor(1) as reader:
            coming = reader.submit(load, first)
            for step in range(first, end):
                batch, coming = coming.result(), reader.submit(load, step + 1)
                yield batch

    def _forward(self, batch: Batch) -> list[Tensor]:
        packed, device = batch.packed, self.model.device
        features, owners = (torch.from_numpy(array).to(device) for array in (packed.features, packed.owners))
        optional = (packed.speakers, batch.mask, batch.dropout)
        rest = (None if array is None else torch.from_numpy(array).to(device) for array in optional)
        return self.model(Inputs(features, owners, *rest), list(BRANCHES))

    def _sum(self, tensor: Tensor) -> Tensor:
        if self.workers > 1:
            distributed.all_reduce(tensor)
        return tensor

    def _learn(self, batch: Batch) -> None:
        outputs, logits = self._forward(batch)
        loss = chain_loss(self.kernel, outputs, logits, batch.numerators, batch.packed.starts, batch.packed.lengths)
        if not math.isfinite(loss.objective + loss.xent):
            raise UserError(f"the objective is {loss.objective} at step {self.step + 1}: lower --learning-rate")
        self.totals += self.totals.new_tensor([loss.objective, loss.xent, loss.frames])
        gradient = self._sum(self.optimiser.gradient([outputs, logits], loss.gradients))
        is_frozen = self.step < self.frozen_share * self.steps
        self.optimiser.update(gradient, self.step + 1, self.learning_rate(self.step), is_frozen)
        self.step += 1

    def _end_iteration(self) -> Iteration:
        objective, xent, frames = self._sum(self.totals).tolist()
        self.totals.zero_()
        if self.workers > 1:
            # Unlike machines round differently, and their copies would drift apart.
            distributed.broadcast(self.optimiser.weights, 0)
        epoch, rate = self.schedule.epochs * self.step / self.steps, self.learning_rate(self.step - 1)
        self.iterations.append(Iteration(len(self.iterations) + 1, epoch, rate, objective / frames, xent / frames))
        return self.iterations[-1]

    @torch.no_grad()
    def _measure_statistics(self) -> None:
        """Give batch norm the mean and variance of the final weights, with no masks and no dropout."""
        count = int(np.clip(STATISTICS_SHARE * self.steps, *STATISTICS_STEPS))
        statistics = self.model.statistics
        names = [name.removesuffix(".mean") for name in statistics if name.endswith(".mean")]
        sums = {name: statistics[f"{name}.mean"].double().new_zeros(2, 1) for name in names}
        for batch in self._batches(self.steps, self.steps + count):
            self._forward(batch)
            for name in names:
                mean = statistics[f"{name}.mean"].double()
                sums[name] = sums[name] + torch.stack([mean, statistics[f"{name}.variance"] + mean * mean])
        for name in names:
            mean, square = self._sum(sums[name]) / (count * self.workers)
            statistics[f"{name}.mean"], statistics[f"{name}.variance"] = mean.float(), (square - mean * mean).float()

    def _save(self, checkpoint: Path) -> None:
        arrays = {name: tensor.cpu().numpy() for name, tensor in self.optimiser.state().items()}
        arrays |= {"format": np.array(CHECKPOINT_FORMAT), "progress": np.array(self.step / self.steps)}
        with replacing(checkpoint) as temporary, temporary.open("wb") as stream:
            np.savez(stream, allow_pickle=False, iterations=np.array(self.iterations), **arrays)

    def _restore(self, checkpoint: Path) -> None:
        with np.load(checkpoint, allow_pickle=False) as saved:
            if saved["format"] != CHECKPOINT_FORMAT:
                raise UserError(f"{checkpoint} is from another version of polyspot: delete it to train afresh")
            for name, tensor in self.optimiser.state().items():
                tensor.copy_(torch.from_numpy(saved[name]))
            # Another machine may run another number of workers, and so of steps.
            self.step = round(float(saved["progress"]) * self.steps)
            self.iterations = [Iteration(int(row[0]), *row[1:]) for row in saved["iterations"].tolist()]
