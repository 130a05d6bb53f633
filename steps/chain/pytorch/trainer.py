"""LF-MMI with PyTorch: prepares the numerators, and starts the workers through $cmd. It imports no PyTorch itself."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from pathlib import Path

from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from steps.chain.model.training_task import Iteration, Task
from steps.data.split import read_frame_counts
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import read_versioned, require_space, write_lines
from utils.jobs import Jobs, is_local, q
from utils.launch.gpus import visible_gpus
from utils.launch.machine import core_count
from utils.progress import Progress
from utils.python_job import JOB, python_job_named
from utils.step import say

CHECKPOINT = "checkpoint.npz"
PROGRESS, PROGRESS_FORMAT = "progress.json", 1
# With less than this each, workers spend their time exchanging gradients.
FEWEST_FRAMES_A_WORKER = 1024
MOST_THREADS_A_WORKER = 4
# With less than this each, threads spend their time waiting for each other.
FEWEST_PARAMETERS_A_THREAD = 250_000
CLUSTER_WORKERS = 4
WORKER_MEMORY = "8G"
NUMERATOR_BYTES_A_FRAME = 100
MOST_LOST_SHARE = 0.5


def numerator_indexes(task: Task) -> list[Path]:
    return [task.scratch / f"numerators.{job + 1}.index" for job in range(task.lattice_jobs)]


def prepare_numerators(task: Task) -> None:
    frames = read_frame_counts(task.data)
    prepared = task.scratch / "prepared"
    if not prepared.exists():
        require_space(task.scratch, NUMERATOR_BYTES_A_FRAME * sum(frames.values()), "the numerators")
        files = task.tree / "den.fst", task.scratch / f"numerators.{JOB}"
        worker = python_job_named("steps.chain.pytorch.supervision:write_numerators", *files)
        Jobs(task.cmd, task.out).run("numerators", f"{task.supervision_pipe()} | {worker}", task.lattice_jobs)
        prepared.touch()
    lost = set(frames)
    for index in numerator_indexes(task):
        for utterance, entry in read_table(index).items():
            lost.discard(utterance)
            if abs((found := SUBSAMPLING * int(entry.split()[0])) - frames[utterance]) > 2 * SUBSAMPLING:
                raise UserError(
                    f"{utterance} has {frames[utterance]} frames in {task.data} and about {found} in {task.lats}: "
                    "features and lattices must come from the same audio, at 10 ms a frame"
                )
    if lost:
        write_lines(listing := task.out / "dropped_utterances", sorted(lost))
        message = (
            f"{len(lost)} of {len(frames)} utterances have no usable lattice in {task.lats}; they are in {listing}"
        )
        if len(lost) > MOST_LOST_SHARE * len(frames):
            raise UserError(message)
        say(message)


def _workers_and_threads(task: Task) -> tuple[int, int]:
    most = max(1, task.network.torch.batch_frames // FEWEST_FRAMES_A_WORKER)
    parameters = task.network.parameter_count(task.feature_dim, task.pdfs, task.speaker_dim)
    threads = max(1, min(MOST_THREADS_A_WORKER, parameters // FEWEST_PARAMETERS_A_THREAD))
    if not is_local(task.cmd):
        if task.workers or task.use_gpu:
            return task.workers or 1, 1
        return min(most, CLUSTER_WORKERS), threads
    if task.use_gpu:
        gpus = len(visible_gpus())
        if (task.workers or 1) > gpus:
            raise UserError(f"training needs {task.workers or 1} GPU(s) at once, and this machine shows {gpus}")
        return task.workers or min(most, gpus), 1
    if task.workers:
        return task.workers, 1
    workers = min(most, core_count())
    return workers, min(threads, core_count() // workers)


def _iterations(task: Task) -> list[Iteration]:
    path = task.scratch / PROGRESS
    return [Iteration(*row) for row in read_versioned(path, PROGRESS_FORMAT)["iterations"]] if path.exists() else []


@contextmanager
def _showing_progress(task: Task) -> Iterator[None]:
    has_ended = threading.Event()

    def watch() -> None:
        first = max((iteration.epoch for iteration in _iterations(task)), default=0)
        progress = Progress("training", task.network.torch.epochs, first)
        while not has_ended.wait(1):
            if iterations := _iterations(task):
                progress.update(iterations[-1].epoch, f"objective {iterations[-1].objective:.3f}")

    threading.Thread(target=copy_context().run, args=[watch], daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def train(task: Task) -> list[Iteration]:
    if task.kernel == "triton" and not task.use_gpu:
        raise UserError("--kernel triton needs --use-gpu true")
    workers, threads = _workers_and_threads(task)
    prepare_numerators(task)
    if (task.scratch / CHECKPOINT).exists():
        say("resuming from the last checkpoint")
    task.save(task.scratch / "task.json")
    # A killed run leaves its meeting point behind, so each attempt has its own, and so has a scheduler's rerun.
    files = f"{q(task.scratch / 'task.json')} {q(task.scratch)}/meeting.{time.time_ns()}${{POLYSPOT_SUBMISSION:-}}"
    # Workers on one machine listen on its loopback interface only.
    interfaces = "GLOO_SOCKET_IFNAME=lo NCCL_SOCKET_IFNAME=lo " if is_local(task.cmd) else ""
    script = f"{interfaces}python -m steps.chain.pytorch.worker {files} $JOB {workers}"
    with _showing_progress(task):
        jobs, gpus = Jobs(task.cmd, task.out), int(task.use_gpu)
        jobs.run("train", script, workers, threads=threads, gpus=gpus, mem=WORKER_MEMORY, together=True, quiet=True)
    return _iterations(task)
