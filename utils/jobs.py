"""How steps run programs: shell pipelines through $cmd, and short commands on the spot."""

import math
import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
lazy import shutil
lazy import subprocess

from utils.drafts import final_path, log_folder
from utils.errors import UserError
from utils.files import write_lines
from utils.step import LOCAL
lazy from utils.environment import program_environment
lazy from utils.launch.allocation import as_one_job
lazy from utils.launch.cluster import run_on_cluster
lazy from utils.launch.logs import CAUSE, JobError, has_succeeded
lazy from utils.launch.machine import core_count, run_here, thread_variables
lazy from utils.launch.request import Request, megabytes, parse_request
lazy from utils.launch.site import DEFAULT_JOBS, Site
lazy from utils.progress import Progress


def q(value: object) -> str:
    """Quote a path or a word for the shell. Write `{q(out)}/ali.$JOB.gz`, with $JOB outside the quotes."""
    return shlex.quote(str(value))


def only_listed(table: str) -> str:
    """A filter that keeps the lines whose first field starts a line of `table`, which is quoted already."""
    return f"awk 'NR == FNR {{ listed[$1]; next }} $1 in listed' <(cat {table}; echo) -"


def recipe_cmd() -> str:
    """The launcher that cmd.sh has chosen."""
    return os.environ.get("train_cmd") or LOCAL  # noqa: SIM112


def is_local(cmd: str) -> bool:
    return shlex.split(cmd)[:1] == [LOCAL]


def _scheduler_of(launcher: str) -> str | None:
    """The name of the scheduler, if the launcher is one of ours."""
    path = Path(launcher)
    return path.stem if path.parts[-2:] in (("utils", "slurm.py"), ("utils", "gridengine.py")) else None


def default_job_count() -> int:
    """One job a core or, under a scheduler, the site file's number."""
    if is_local(recipe_cmd()):
        return core_count()
    launcher, *options = shlex.split(recipe_cmd())
    scheduler = _scheduler_of(launcher)
    return Site.load(scheduler, parse_request([*options, "JOB=1", "log", "true"])).jobs if scheduler else DEFAULT_JOBS


def job_count(nj: int | None, items: int) -> int:
    """The jobs asked for or the default, shared among the languages that run at once, and no more than has work."""
    sharers = int(os.environ.get("POLYSPOT_LANGUAGES_AT_ONCE", "1"))
    return max(1, min(math.ceil((nj or default_job_count()) / sharers), items))


@dataclass(frozen=True)
class Jobs:
    """Runs scripts through the launcher `cmd`, with their logs in `out`/log."""

    cmd: str
    out: Path

    def run(
        self,
        name: str,
        script: str,
        nj: int = 1,
        *,
        threads: int = 1,
        gpus: int = 0,
        mem: str = "",
        together: bool = False,
        changes: Sequence[str] = (),
        quiet: bool = False,
    ) -> None:
        """Run a bash script `nj` times, with $JOB counting from 1. Any failure in a pipe fails the job.

        The script travels in a file, which every launcher passes on without a second round of quoting.
        A scheduler may kill a task and start it again, so `changes` must name, quoted, the inputs that it overwrites.
        `together` is for tasks that talk to each other, and `quiet` for a step that reports their progress itself.
        """
        if not (words := shlex.split(self.cmd)):
            raise UserError("--cmd is empty: name a launcher in cmd.sh")
        launcher, *given = words
        scheduler, is_ours = _scheduler_of(launcher), is_local(self.cmd) or _scheduler_of(launcher)
        path, kept = (log_folder(self.out) / file for file in (f"{name}.sh", f".{name}.{os.urandom(4).hex()}"))
        lines = ["set -euo pipefail", "JOB=$1", "sed '1,3d; s/^/# /' \"$0\" >&2"]
        if scheduler:
            lines += [_restoring(file, f"{q(kept)}/$JOB.{index}") for index, file in enumerate(changes)]
        elif not is_ours:
            lines += [f"export {variable}={count}" for variable, count in thread_variables(threads).items()]
            if mem and "--mem" in given[:-1]:
                mem = max(mem, given[given.index("--mem") + 1], key=megabytes)
        write_lines(path, [*lines, *(line.strip() for line in script.strip().splitlines())])

        options = {"--num-threads": threads if threads > 1 else 0, "--gpu": gpus, "--mem": mem}
        if together and nj > 1:
            options["--together"] = "true"
        arguments = [str(word) for option in options.items() if option[1] for word in option]
        # A launcher puts the task's number wherever this name occurs, also in a folder's name.
        task = "JOB"
        while task in str(path):
            task += "_"
        arguments += [f"{task}=1:{nj}", str(path.with_name(f"{name}.{task}.log")), "bash", str(path), task]
        on_progress = (lambda done: None) if quiet else Progress(name, nj).update
        if is_local(self.cmd):
            run_here(parse_request(given + arguments), on_progress)
            return
        if scheduler:
            try:
                _run_scheduled(scheduler, parse_request(given + arguments), on_progress)
            finally:
                shutil.rmtree(kept, ignore_errors=True)
        else:
            _run_with_other_launcher(words, arguments)
        # Listing a folder makes NFS forget which names were missing from it, and show what the nodes wrote.
        for _ in os.walk(final_path(self.out)):
            pass

    def logs(self, name: str, nj: int = 1) -> str:
        """What the jobs of an earlier `run` printed."""
        paths = (log_folder(self.out) / f"{name}.{job}.log" for job in range(1, nj + 1))
        return "".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)


def _restoring(file: str, copy: str) -> str:
    """A line that keeps a copy of a file on a task's first start, and puts it back on a later one."""
    keep = f"install -D {file} {copy}.part; mv {copy}.part {copy}"
    return f"if [ -e {copy} ]; then cp {copy} {file}; else {keep}; fi"


def _run_scheduled(scheduler: str, request: Request, on_progress: Callable[[int], None]) -> None:
    run_on_cluster(scheduler, request, on_progress)
    if request.is_set("dry-run"):
        raise UserError("this is a dry run, so the step stops at its first job")


def _run_with_other_launcher(words: list[str], arguments: list[str]) -> None:
    request = parse_request(arguments)
    if request.is_set("together"):
        request = as_one_job(request)
        options = (word for name, value in request.options.items() for word in (f"--{name}", value))
        arguments = [*options, request.log, *request.command]
    for task in request.tasks:
        request.log_of(task).unlink(missing_ok=True)
    process = subprocess.Popen([*words, *arguments], close_fds=False)
    try:
        status = process.wait()
    finally:
        # After Ctrl-C, it needs the time to cancel its jobs.
        process.terminate()
        process.wait()
    if status:
        failed = next((task for task in request.tasks if not has_succeeded(request.log_of(task))), 1)
        log = request.log_of(failed)
        reason = "" if log.exists() else f"{words[0]} ended with status {status}, and task {failed} left no log"
        raise JobError(log, request.shell_line(failed), status, reason)


def output_of(script: str, stdin: str = "") -> str:
    """Run a short pipeline here and return what it prints."""
    command = ["bash", "-euo", "pipefail", "-c", script]
    options: dict[str, Any] = {"encoding": "utf-8", "errors": "replace", "env": program_environment()}
    done = subprocess.run(command, input=stdin, capture_output=True, check=False, **options)
    if done.returncode:
        raise UserError(f"{first_cause(done.stderr or f'exit status {done.returncode}')}\n  while running: {script}")
    return str(done.stdout)


def first_cause(log: str) -> str:
    lines = log.splitlines() or [""]
    return next(filter(CAUSE.search, lines), lines[-1])
