"""A whole recipe, for one small language, on this machine and through each scheduler.

The runs go at the same time, since one through a scheduler spends most of its time waiting.
"""

import subprocess
import time
from contextlib import ExitStack, suppress

import pytest

from tests.recipes.running import Recipe
from tests.schedulers.sandbox import DAEMONS, job_of, started
from tests.synthetic.corpus import make_corpus
from utils.results import read_results

pytestmark = pytest.mark.slow
FLAGS = ["--langs", "cs", "--network", "test", "--speeds", "1.0", "--finetune", "false", "--nj", 2, "--workers", 2]
# The training workers' job, and one of the decoder's tasks.
VICTIMS = ["exp/chain/multi/log/train.all.log", "exp/decode/cs/*/multi/*/log/decode.2.log"]
MOST_SECONDS = 1800


class Run:
    def __init__(self, corpus, work, cluster=None):
        self.work, self.cluster, self.cancelled = work, cluster, set()
        work.mkdir()
        command = Recipe("multilingual", work, ["--corpus", corpus, *FLAGS]).command()
        if cluster:
            (work / "cmd.sh").write_text(f"export train_cmd={cluster.launcher}\nexport decode_cmd=$train_cmd\n")
            command = cluster.inside(work, *command)
        with (work / "said").open("w") as said:
            self.process = subprocess.Popen(command, stdout=said, stderr=said)

    def cancel_victims(self):
        """A task may finish before the cancellation reaches it, and then the next of its kind is tried."""
        for pattern in VICTIMS if self.cluster else []:
            for log in [] if any(self.work.glob(f"{pattern}.died1")) else self.work.glob(pattern):
                with suppress(FileNotFoundError, subprocess.CalledProcessError):
                    if log not in self.cancelled and (job := job_of(log)):
                        self.cancelled.add(log)
                        self.cluster.cancel(job, 1 if "all" in log.name else 2)

    def figures(self):
        assert self.process.returncode == 0, (self.work / "said").read_text()[-3000:]
        return {row[:-1]: row.value for row in read_results(self.work / "results.tsv") if row.task != "time"}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Each run by its scheduler's name, or the reason why it was skipped."""
    home, runs, skipped = tmp_path_factory.mktemp("recipes"), {}, {}
    with ExitStack() as stack:
        clusters = {}
        for kind in DAEMONS:
            try:
                clusters[kind] = stack.enter_context(started(kind))
            except pytest.skip.Exception as reason:
                skipped[kind] = reason
        if not clusters:
            return skipped
        make_corpus(home / "cs", lang="cs", train=60, dev=8, test=8, unseen=3)
        for kind, cluster in (clusters | {"local": None}).items():
            runs[kind] = Run(home, home / f"{kind} $work", cluster)
            stack.callback(runs[kind].process.terminate)
        deadline = time.monotonic() + MOST_SECONDS
        while running := [run for run in runs.values() if run.process.poll() is None]:
            assert time.monotonic() < deadline
            time.sleep(0.2)
            for run in running:
                run.cancel_victims()
    return runs | skipped


@pytest.mark.parametrize("kind", DAEMONS)
def test_the_recipe_survives_cancelled_tasks_and_gives_the_local_runs_results(runs, kind):
    if isinstance(run := runs[kind], BaseException):
        raise run
    figures = run.figures()
    assert figures == runs["local"].figures()
    assert figures["asr", "best", "cs", "test", "all", "wer"] < 80
    assert ("kws", "best", "cs", "test", "all", "atwv") in figures
    assert all(any(run.work.glob(f"{pattern}.died1")) for pattern in VICTIMS)
    assert not list(run.work.glob("exp/decode/**/decode.1.log.died*"))
    assert job_of(run.work / "data/cs/lm_closed/log/train_lm.1.log")
