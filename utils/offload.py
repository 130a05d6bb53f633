"""Sends a step whose own Python is heavy to a compute node.

    @step()
    @as_job(mem="8G")
    def train_lm(sources: list[Path], out: Output) -> str: ...

The lock and the stamp stay with the step, so one that is up to date submits nothing.
"""

import functools
import inspect
import runpy
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from utils import results
from utils.cli import build_parser, reporting_errors
from utils.files import read_versioned, write_versioned
from utils.jobs import Jobs, is_local, recipe_cmd
from utils.step import draft_output, scratch, step_log, working_in

ANSWER, ANSWER_FORMAT = "answer.json", 1
# How `say` starts its lines.
SAID = "  "


def as_job[**P, Summary: str | None](mem: str) -> Callable[[Callable[P, Summary]], Callable[P, Summary]]:
    """Run the step through cmd.sh's $train_cmd, when it is the command itself and not called from Python."""

    def decorate(function: Callable[P, Summary]) -> Callable[P, Summary]:
        @functools.wraps(function)
        def here_or_there(*args: P.args, **kwargs: P.kwargs) -> Summary:
            if is_local(recipe_cmd()) or Path(sys.argv[0]).resolve() != Path(inspect.getfile(function)).resolve():
                return function(*args, **kwargs)
            name, jobs = function.__name__, Jobs(recipe_cmd(), draft_output())
            folders = map(str, [draft_output(), scratch()])
            jobs.run(name, shlex.join(["python", "-m", "utils.offload", name, *folders, *sys.argv]), mem=mem)
            sys.stderr.writelines(line for line in jobs.logs(name).splitlines(True) if line.startswith(SAID))
            answer = read_versioned(scratch() / ANSWER, ANSWER_FORMAT)
            results.publish(answer["results"])
            return cast(Summary, answer["summary"])

        return here_or_there

    return decorate


def _work_for_step(name: str, output: str, scratch: str, script: str, *command_line: str) -> None:
    function = runpy.run_path(script)[name].function
    arguments: dict[str, Any] = vars(build_parser(function).parse_args(command_line))
    with working_in(Path(output), Path(scratch), step_log(Path(output), name)), results.collecting() as rows:
        summary = function(**arguments | {"out": Path(output)})
    write_versioned(Path(scratch, ANSWER), ANSWER_FORMAT, {"summary": summary, "results": rows})


if __name__ == "__main__":
    with reporting_errors():
        _work_for_step(*sys.argv[1:])
