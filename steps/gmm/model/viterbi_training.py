"""Viterbi training of a GMM system, shared by the flat start and the triphone systems."""

import random
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from steps.acoustics.settings import FRAME_SECONDS
from steps.data.split import Split, Utterances
from steps.gmm.alignment.scripts import align, compile_graphs
from utils.jobs import Jobs, q
from utils.progress import Progress
from utils.step import LOCAL

FRAMES_PER_HOUR = 3600 / FRAME_SECONDS
SMALL_CORPUS_HOURS = 6.0


def training_sample(utterances: Utterances, hours_if_small: float, *, prefer_short: bool = False) -> Utterances:
    """A seeded sample that grows more slowly than the corpus: a GMM that only aligns gains little from more."""
    total = sum(utterances.frames.values()) / FRAMES_PER_HOUR
    budget = hours_if_small * max(1.0, total / SMALL_CORPUS_HOURS) ** 0.7 * FRAMES_PER_HOUR
    order = sorted(utterances.frames)
    random.Random(0).shuffle(order)
    if prefer_short:
        median = sorted(utterances.frames.values())[len(order) // 2]
        order.sort(key=lambda utterance: utterances.frames[utterance] > median)
    chosen = []
    for utterance in order:
        if budget > 0:
            chosen.append(utterance)
            budget -= utterances.frames[utterance]
    return utterances.only(chosen)


def hours_of(utterances: Utterances) -> float:
    return sum(utterances.frames.values()) / FRAMES_PER_HOUR


@dataclass
class Estimation:
    """Re-estimates `out`/final.mdl from each job's `feats` and `ali`."""

    jobs: Jobs
    split: Split
    lang: Path
    out: Path
    keep_variances: bool = False

    @property
    def mdl(self) -> str:
        return q(self.out / "final.mdl")

    def compile_graphs(self) -> str:
        return f"{compile_graphs(self.lang, q(self.out / 'tree'), self.mdl, self.split)} >{self.split / 'graphs'}"

    def run(
        self,
        iterations: int,
        gaussians: tuple[int, int],
        realign_at: Collection[int] = (),
        before_update: Callable[[int], None] = lambda iteration: None,
    ) -> str:
        """Grow from the first number of Gaussians to the second, which is reached three quarters of the way."""
        split, progress = self.split, Progress("training", iterations)
        realign = f"{align(self.lang, self.mdl, split / 'graphs', split / 'feats')} >{split / 'ali'}\n"
        accumulate = f"gmm-acc-stats-ali {self.mdl} ark:{split / 'feats'} ark,s,cs:{split / 'ali'} {split / 'acc'}"
        for iteration in range(1, iterations + 1):
            before_update(iteration)
            self.jobs.run(f"acc.{iteration}", (realign if iteration in realign_at else "") + accumulate, split.nj)
            target = round(gaussians[0] + (gaussians[1] - gaussians[0]) * min(1, iteration / (0.75 * iterations)))
            # This overwrites the model, so it must not be killed and rerun, and it takes less time than a queue.
            Jobs(LOCAL, self.out).run(
                f"update.{iteration}",
                f"""gmm-sum-accs - {split.every("acc")} |
                gmm-est --update-flags={"mwt" if self.keep_variances else "mvwt"} --mix-up={target} --power=0.25 \\
                  --min-gaussian-occupancy=5 {self.mdl} - {self.mdl}""",
            )
            progress.update(iteration)
        likelihood = re.findall(r"avg like per frame = (\S+)", self.jobs.logs(f"update.{iterations}"))[-1]
        return f"log-likelihood {float(likelihood):.2f} a frame"
