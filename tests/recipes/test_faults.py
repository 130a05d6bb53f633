import os
import random
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.recipes.running import Recipe
from utils.results import read_results, steps_noted
from utils.stamps import size_and_time

pytestmark = pytest.mark.slow


def finished_steps(work):
    return sum(name.endswith(".json") for top, _, names in os.walk(work) if top.endswith(".stamps") for name in names)


def start(command):
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0)


def run_until(command, work, steps, dice):
    """Counting finished steps spreads the faults over the stages on a machine of any speed."""
    process = start(command)
    while process.poll() is None and finished_steps(work) < steps:
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=0.3)
    time.sleep(dice.uniform(0, 0.7))
    return process


def assert_as_unbroken(work, tiny):
    ours, unbroken = ({row[:-1]: row.value for row in read_results(top / "results.tsv")} for top in (work, tiny.work))
    for key, value in ours.items():
        if "wer" in key:
            # A resumed training need not repeat its rounding, and one word is over a point.
            assert value == pytest.approx(unbroken[key], abs=0 if "gmm" in key else 10)
    assert ("asr", "best_closed", "nl", "test", "all", "wer") in ours


@pytest.fixture(autouse=True)
def no_input_changes(tiny_corpus):
    before = {path: size_and_time(path) for path in tiny_corpus.rglob("*")}
    yield
    assert {path: size_and_time(path) for path in tiny_corpus.rglob("*")} == before


def test_after_twenty_kills_the_same_command_finishes_the_run_though_started_twice(tiny, tmp_path):
    recipe, dice = Recipe(tiny.name, tmp_path / "work", tiny.flags), random.Random(0)
    for steps in sorted(dice.sample(range(1, finished_steps(tiny.work) - 10), 20)):
        process = run_until(recipe.command(), recipe.work, steps, dice)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        said = process.communicate()[0]
        assert process.returncode in (0, -signal.SIGKILL), said[-3000:]
    both = [start(recipe.command()) for _ in range(2)]
    said = [process.communicate()[0] for process in both]
    assert [process.returncode for process in both] == [0, 0], said
    assert any("Waiting for another run" in each for each in said)
    assert_as_unbroken(recipe.work, tiny)
    assert recipe.figure("std", "best", "cs", "map") == pytest.approx(tiny.figure("std", "best", "cs", "map"), abs=0.15)
    assert (recipe.work / "report.html").exists()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_retraining_leaves_the_model_and_costs_nothing(tiny_copy, how):
    model = tiny_copy.work / "exp/chain/multi"
    before = size_and_time(model / "final.mdl")
    process = start(tiny_copy.command("--stage", 6, "--epochs", 200))
    while process.poll() is None and not any(model.glob(".stamps/train.*/scratch")):
        time.sleep(0.1)
    os.killpg(process.pid, how)
    process.communicate()
    assert size_and_time(model / "final.mdl") == before
    assert tiny_copy.redone_by() == set()


@contextmanager
def small_disk(folder):
    """A file system in a namespace of its own. Yields how to enter it, and its path from outside."""
    script = 'mount -t tmpfs -o size=400m disk "$0" && echo ready && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if holder.stdout.readline() != b"ready\n":
            pytest.skip("a disk that can be filled needs user namespaces here")
        enter = ["nsenter", "--user", "--mount", "--preserve-credentials", f"--target={holder.pid}"]
        yield enter, Path(f"/proc/{holder.pid}/root{folder}")


def test_a_full_disk_stops_the_run_and_the_same_command_then_finishes_it(tiny, tmp_path):
    dice = random.Random(0)
    with small_disk(tmp_path) as (enter, disk):
        command = [*enter, *Recipe(tiny.name, tmp_path / "work", tiny.flags).command("--stop-stage", 7)]
        early = {path for rows in tiny.work.glob("exp/results/stage0[0-6].tsv") for path in steps_noted(rows)}
        for steps in sorted(dice.sample(range(1, len(early)), 8)):
            process = run_until(command, disk / "work", steps, dice)
            while process.poll() is None:
                subprocess.run(["bash", "-c", 'cat /dev/zero >>"$0"', disk / "filler"], stderr=subprocess.DEVNULL)
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=0.1)
            said = process.communicate()[0]
            assert process.returncode and "Traceback" not in said, said[-3000:]
            assert "space" in said[-1500:]
            (disk / "filler").unlink(missing_ok=True)
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-3000:]
        assert_as_unbroken(disk / "work", tiny)
