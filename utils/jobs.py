"""How steps run programs: shell pipelines through $cmd, and short commands on the spot."""

import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from utils.errors import UserError
from utils.files import write_lines
from utils.launch.logs import CAUSE, JobError, has_succeeded
from utils.launch.machine import core_count, run_here
from utils.launch.request import parse_request
from utils.progress import Progress
from utils.step import LOCAL


def q(value: object) -> str:
    """Quote a path or a word for the shell. Write `{q(out)}/ali.$JOB.gz`, with $JOB outside the quotes."""
    return shlex.quote(str(value))


def only_listed(table: str) -> str:
    """A filter that keeps the lines whose first field starts a line of `table`, which is quoted already."""
    return f"awk 'NR == FNR {{ listed[$1]; next }} $1 in listed' <(cat {table}; echo) -"


def job_count(nj: int | None, items: int) -> int:
    """The jobs asked for, or one a core, and never more than there is work for."""
    return max(1, min(nj or core_count(), items))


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
        at_once: int = 0,
        quiet: bool = False,
    ) -> None:
        """Run a bash script `nj` times, with $JOB counting from 1. Any failure in a pipe fails the job.

        The script travels in a file, which every launcher passes on without a second round of quoting.
        `quiet` is for a step that reports these jobs' progress itself.
        """
        script = "\n".join(line.strip() for line in script.strip().splitlines())
        path = self.out / "log" / f"{name}.sh"
        header = ["set -euo pipefail", "JOB=$1", "sed '1,3d; s/^/# /' \"$0\" >&2"]
        write_lines(path, [*header, script])
        options = {"--num-threads": threads if threads > 1 else 0, "--gpu": gpus, "--max-jobs-run": at_once}
        arguments = [str(word) for option in options.items() if option[1] for word in option]
        arguments += [f"JOB=1:{nj}", str(path.with_name(f"{name}.JOB.log")), "bash", str(path), "JOB"]
        launcher, *launcher_options = shlex.split(self.cmd)
        request = parse_request(launcher_options + arguments if launcher == LOCAL else arguments)
        if launcher == LOCAL:
            run_here(request, (lambda done: None) if quiet else Progress(name, nj).update)
        elif status := subprocess.call([launcher, *launcher_options, *arguments], close_fds=False):
            failed = next((task for task in request.tasks if not has_succeeded(request.log_of(task))), 1)
            raise JobError(request.log_of(failed), request.shell_line(failed), status)

    def logs(self, name: str, nj: int = 1) -> str:
        """What the jobs of an earlier `run` printed."""
        paths = (self.out / "log" / f"{name}.{job}.log" for job in range(1, nj + 1))
        return "".join(path.read_text(encoding="utf-8", errors="replace") for path in paths)


def output_of(script: str, stdin: str = "") -> str:
    """Run a short pipeline here and return what it prints."""
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        lines = done.stderr.splitlines() or [f"exit status {done.returncode}"]
        raise UserError(f"{next(filter(CAUSE.search, lines), lines[-1])}\n  while running: {script}")
    return done.stdout
