import os
import random
import signal
import subprocess
import time

import pytest

from tests.recipes.running import Recipe
from utils.results import read_results


def finished_steps(work):
    return sum(name.endswith(".json") for top, _, names in os.walk(work) if top.endswith(".stamps") for name in names)


@pytest.mark.slow
def test_after_kill_9_at_seeded_points_the_same_command_finishes_the_run(tiny, tmp_path):
    recipe = Recipe(tiny.name, tmp_path / "work", [*tiny.flags, "--stop-stage", 7])
    dice, finished = random.Random(0), 0
    for _ in range(12):
        # Counting finished steps spreads the kills over the stages on a machine of any speed.
        finished += dice.randint(1, 7)
        process = subprocess.Popen(recipe.command(), stdout=subprocess.DEVNULL, process_group=0)
        while process.poll() is None and finished_steps(recipe.work) < finished:
            time.sleep(0.05)
        time.sleep(dice.uniform(0, 0.7))
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() in (0, -signal.SIGKILL)
    recipe.run()

    def error_rates(run):
        return {row[:-1]: row.value for row in read_results(run.work / "results.tsv") if row.metric == "wer"}

    unbroken = error_rates(tiny)
    for key, value in error_rates(recipe).items():
        # A resumed training need not repeat its rounding, and one word is over a point.
        assert value == pytest.approx(unbroken[key], abs=0 if "gmm" in key else 10)
    assert ("asr", "best_closed", "nl", "test", "all", "wer") in error_rates(recipe)
