"""LF-MMI with Kaldi's nnet3: in each iteration every worker trains on an archive, and their models are averaged."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from steps.chain.model.cnn_tdnnf import LEAKY_HMM, MAX_PARAM_CHANGE, SUBSAMPLING, XENT_WEIGHT
from steps.chain.model.training_task import Iteration, Task
from steps.chain.nnet3.examples import Examples, make_examples
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, is_local, job_count, q
from utils.launch.gpus import visible_gpus
from utils.progress import Progress
from utils.step import say

MOST_DEFAULT_WORKERS = 4  # averaging more models than this needs more epochs
MOST_MODELS_COMBINED = 10
MINIBATCH = "64,32,1:31"


@dataclass
class Run:
    task: Task
    examples: Examples
    workers: int

    @property
    def iterations(self) -> int:
        return math.ceil(self.task.network.nnet3.epochs * SUBSAMPLING * self.examples.archives / self.workers)

    @property
    def combined(self) -> range:
        """The last iterations, whose models make the final one."""
        return range(self.iterations + 1)[-max(1, min(MOST_MODELS_COMBINED, self.iterations // 2)) :]

    def model(self, iteration: int) -> Path:
        return self.task.scratch / f"{iteration}.mdl" if iteration else self.task.initial_model

    def learning_rate(self, iteration: int) -> float:
        schedule, progress = self.task.network.nnet3, (iteration - 1) / max(1, self.iterations - 1)
        return schedule.learning_rate * math.pow(schedule.final_learning_rate / schedule.learning_rate, progress)

    def run(self, name: str, script: str, nj: int = 1) -> None:
        Jobs(self.task.cmd, self.task.out).run(name, script, nj, gpus=int(self.task.use_gpu), mem="8G")

    def objective_options(self) -> str:
        gpu = "yes" if self.task.use_gpu else "no"
        return f"--use-gpu={gpu} --leaky-hmm-coefficient={LEAKY_HMM} --xent-regularize={XENT_WEIGHT}"

    def edits(self, iteration: int) -> str:
        progress = (iteration - 1) / self.iterations
        # Averaging divides each worker's step by their number.
        rate = self.workers * self.learning_rate(iteration)
        trained = "output*.affine" if progress < self.task.frozen_share else "*"
        return (
            f"set-learning-rate name=* learning-rate=0; set-learning-rate name={trained} learning-rate={rate}; "
            f"set-dropout-proportion name=*.dropout proportion={self.task.network.regulariser.dropout_at(progress)}"
        )

    def train_once(self, iteration: int) -> Iteration:
        task, tmp, archives = self.task, q(self.task.scratch), self.examples.archives
        # Models that start from random weights drift too far apart to be averaged.
        is_first = iteration == 1 and not task.is_fine_tuning
        seed = task.seed * 100_003 % 2**30 + iteration
        self.run(
            f"train.{iteration}",
            f"""turn=$(({(iteration - 1) * self.workers} + JOB - 1))
            archive=$((turn % {archives} + 1))
            nnet3-am-copy --raw=true --edits={q(self.edits(iteration))} {q(self.model(iteration - 1))} {tmp}/$JOB.raw
            nnet3-chain-copy-egs --frame-shift=$(((archive + turn / {archives}) % {SUBSAMPLING} - 1)) \\
              ark:{q(self.examples.folder)}/cegs.$archive.ark ark:- |
              nnet3-chain-shuffle-egs --buffer-size=5000 --srand={seed} ark:- ark:- |
              nnet3-chain-merge-egs --minibatch-size={"32,1:31" if is_first else MINIBATCH} ark:- ark:- |
              nnet3-chain-train {self.objective_options()} --apply-deriv-weights=false --srand={seed} \\
                --max-param-change={MAX_PARAM_CHANGE} --l2-regularize-factor={1 / self.workers} \\
                --read-cache={tmp}/cache.$JOB --write-cache={tmp}/cache.$JOB.new \\
                {tmp}/$JOB.raw {q(task.tree)}/den.fst ark,bg:- {tmp}/$JOB.raw
            mv {tmp}/cache.$JOB.new {tmp}/cache.$JOB""",
            self.workers,
        )
        objectives, xents = (self.objectives(iteration, output) for output in ("output", "output-xent"))
        kept = [objectives.index(max(objectives)) + 1] if is_first else range(1, self.workers + 1)
        Jobs(task.cmd, task.out).run(
            f"average.{iteration}",
            f"""nnet3-average {" ".join(f"{tmp}/{worker}.raw" for worker in kept)} - |
            nnet3-am-copy --set-raw-nnet=- {q(self.model(iteration - 1))} {q(self.model(iteration))}""",
        )
        epoch = iteration * self.workers / (archives * SUBSAMPLING)
        means = (sum(values) / len(values) for values in (objectives, xents))
        return Iteration(iteration, epoch, self.learning_rate(iteration), *means)

    def objectives(self, iteration: int, output: str) -> list[float]:
        logs = Jobs(self.task.cmd, self.task.out).logs(f"train.{iteration}", self.workers)
        values = list(map(float, re.findall(rf"Overall average objective function for '{output}' is (\S+)", logs)))
        if len(values) < self.workers or not all(map(math.isfinite, values)):
            log = self.task.out / f"log/train.{iteration}.1.log"
            raise UserError(
                f"the objective is not a number in iteration {iteration}: lower --learning-rate (see {log})"
            )
        return values

    def combine(self) -> None:
        """Average as many of the last models as helps, and measure batch normalisation anew."""
        task = self.task
        models = " ".join(q(self.model(iteration)) for iteration in reversed(self.combined))
        self.run(
            "combine",
            f"""nnet3-chain-merge-egs --minibatch-size={MINIBATCH} ark:{q(self.examples.folder)}/combine.ark ark:- |
              nnet3-chain-combine {self.objective_options()} {q(task.tree)}/den.fst {models} ark:- - |
              nnet3-am-copy --set-raw-nnet=- --edits='set-dropout-proportion name=*.dropout proportion=0' \\
                {q(self.model(self.iterations))} {q(task.out)}/final.mdl""",
        )


def _default_workers(task: Task) -> int:
    """A resumed run keeps its workers, even on another machine, since they fix what an iteration is."""
    note = task.scratch / "workers"
    if not note.exists():
        gpus = len(visible_gpus()) if task.use_gpu and is_local(task.cmd) else None
        write_lines(note, [job_count(gpus, MOST_DEFAULT_WORKERS)])
    return int(note.read_text())


def train(task: Task) -> list[Iteration]:
    workers = task.workers or _default_workers(task)
    run = Run(task, make_examples(task, workers), workers)
    journal = task.scratch / "iterations"
    rows = [line.split() for line in journal.read_text().splitlines()] if journal.exists() else []
    done = [Iteration(int(row[0]), *map(float, row[1:])) for row in rows]
    if done:
        say(f"resuming after iteration {len(done)} of {run.iterations}")
    progress = Progress("training", run.iterations, len(done))
    for iteration in range(len(done) + 1, run.iterations + 1):
        done.append(run.train_once(iteration))
        write_lines(journal, (" ".join(map(str, row)) for row in done))
        if iteration > 1 and iteration - 1 not in run.combined:
            run.model(iteration - 1).unlink()
        progress.update(iteration, f"objective {done[-1].objective:.3f}")
    run.combine()
    return done
