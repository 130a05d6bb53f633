import ast
import subprocess
import sys

import pytest

from utils.datadir import read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs
from utils.python_job import JOB, python_job, python_job_named
from utils.step import LOCAL

STEP = """
from pathlib import Path
from typing import Literal
lazy import no_such_module

from utils.jobs import Jobs
from utils.python_job import JOB, python_job

def note(out: Path, job: int, words: list[str], *, scale: float, on: bool, kind: Literal["a"], extra: Path | None):
    out.write_text(repr((job, words, scale, on, kind, extra)))

if __name__ == "__main__":
    words = ["-x", "--on", "it's $JOB", "$(false) *", ""]
    script = python_job(note, Path(f"-my $JOB's.{JOB}"), JOB, words, scale=-1e-9, on=False, kind="a", extra=None)
    Jobs("utils/run.py", Path()).run("note", script, 2)
"""


def test_a_function_of_the_running_script_gets_its_arguments_as_they_were_given(tmp_path):
    (tmp_path / "a:step.py").write_text(STEP)
    subprocess.run([sys.executable, "a:step.py"], cwd=tmp_path, check=True)
    for job in (1, 2):
        found = ast.literal_eval((tmp_path / f"-my $JOB's.{job}").read_text())
        assert found == (job, ["-x", "--on", "it's $JOB", "$(false) *", ""], -1e-9, False, "a", None)


def test_a_modules_function_runs_by_name_and_its_refusal_reaches_the_step(tmp_path):
    (tmp_path / "good.1").write_text("a 1\n")
    write_lines(tmp_path / "bad.1", ["a 1", "a 2"])
    jobs = Jobs(LOCAL, tmp_path)
    jobs.run("good", python_job_named("utils.datadir:read_table", tmp_path / f"good.{JOB}"))
    with pytest.raises(UserError, match="the id a occurs twice"):
        jobs.run("bad", python_job(read_table, tmp_path / f"bad.{JOB}"))
