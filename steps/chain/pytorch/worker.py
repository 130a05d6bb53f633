"""Worker: one of the processes that train a model together."""

from pathlib import Path

import torch.distributed as distributed

from steps.chain.model.training_task import Iteration, Task
from steps.chain.model.weights import read_arrays, write_arrays
from steps.chain.pytorch.corpus import KaldiCorpus
from steps.chain.pytorch.device import number_format, open_device
from steps.chain.pytorch.lfmmi.loss import make_kernel
from steps.chain.pytorch.loop import Training
from steps.chain.pytorch.model import Model
from steps.chain.pytorch.supervision import read_denominator
from steps.chain.pytorch.trainer import CHECKPOINT, PROGRESS, PROGRESS_FORMAT, numerator_indexes
from utils.cli import run_command
from utils.files import write_versioned

# Kaldi's random biases are so large that many units start dead, and we have no self-repair to revive them.
FIRST_BIAS_SCALE = 0.1


def main(task_file: Path, meeting_point: Path, job: int, workers: int) -> None:
    task = Task.load(task_file)
    device = open_device(task.use_gpu)
    if workers > 1:
        store = distributed.FileStore(str(meeting_point), workers)  # type: ignore[attr-defined]
        distributed.init_process_group(
            "nccl" if task.use_gpu else "gloo", store=store, rank=job - 1, world_size=workers
        )
    dtype = number_format(device, task.precision)
    arrays = read_arrays(task.initial_model)
    if not task.is_fine_tuning:
        arrays |= {name: FIRST_BIAS_SCALE * values for name, values in arrays.items() if name.endswith(".bias")}
    model = Model(task.network.layers, arrays, device, dtype, training=True)
    corpus = KaldiCorpus(task.inputs, task.speaker_vectors, numerator_indexes(task))
    kernel = make_kernel(task.kernel, read_denominator(task.tree / "den.fst"), device)
    training = Training(task.network, model, corpus, kernel, task.seed, task.frozen_share)
    print(f"{training.steps} steps in {dtype} on {device}, with {type(kernel).__name__}", flush=True)

    def report(iteration: Iteration) -> None:
        print(*(f"{name} {value:.4g}" for name, value in iteration._asdict().items()), sep=", ", flush=True)
        if job == 1:
            write_versioned(task.scratch / PROGRESS, PROGRESS_FORMAT, {"iterations": training.iterations})

    training.run(task.scratch / CHECKPOINT, report)
    if job == 1:
        write_arrays(task.initial_model, model.arrays(), task.out / "final.mdl")
    if workers > 1:
        distributed.destroy_process_group()


if __name__ == "__main__":
    run_command(main)
