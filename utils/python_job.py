"""Runs a Python function inside a job's script. Its signature types its arguments, as a step's does.

    jobs.run("count", python_job(count_frames, split.folder / JOB / "feats.scp", out, skip=2), split.nj)

The function may be in the step's own file, whose lazy imports then load only in the job.
"""

import inspect
import pkgutil
import runpy
import shlex
import sys
from collections.abc import Callable
from typing import Any

from utils.cli import run_command

# The job's number, as an argument or as part of one. No user's path or word can hold this character.
JOB: Any = "\0"


def python_job[**P](function: Callable[P, None], /, *arguments: P.args, **options: P.kwargs) -> str:
    """A command that calls a module's function. Only its keyword-only parameters are given by name."""
    spec = inspect.unwrap(function).__globals__["__spec__"]
    home = spec.name if spec else inspect.getfile(function)
    return python_job_named(f"{home}:{function.__name__}", *arguments, **options)


def python_job_named(name: str, /, *arguments: object, **options: object) -> str:
    """For `package.module:function`, where importing the module would cost the step seconds."""
    words = [f"--{option.replace('_', '-')}={_text(value)}" for option, value in options.items()]
    words += ["--", *(_text(item) for each in arguments for item in (each if isinstance(each, list) else [each]))]
    return " ".join(["python -m utils.python_job", *map(job_argument, [name, *words])])


def job_argument(value: object) -> str:
    """Quote for the shell a value that may hold JOB."""
    return shlex.quote(str(value)).replace(JOB, "'$JOB'")


def _text(value: object) -> str:
    return "" if value is None else str(value)


if __name__ == "__main__":
    del sys.argv[0]
    script, _, function_name = sys.argv[0].rpartition(":")
    run_command(runpy.run_path(script)[function_name] if script.endswith(".py") else pkgutil.resolve_name(sys.argv[0]))
