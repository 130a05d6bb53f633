"""Runs a request's tasks on this machine, as many at once as there are cores or GPUs."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable

from utils.environment import program_environment
from utils.errors import UserError
from utils.launch.gpus import Claim, claim_gpus, gpu_variables, release, visible_gpus
from utils.launch.logs import JobError
from utils.launch.request import Request
from utils.step import say

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# Ends the task's whole process group when the launcher dies, even by `kill -9`: its pipe then closes.
WATCHDOG = "exec {{launcher}}<&0 </dev/null; (read -ru $launcher; kill -KILL 0) >/dev/null 2>&1 & disown; {}"


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads))


class _Task:
    def __init__(self, request: Request, number: int, gpus: list[Claim]) -> None:
        self.gpus, self.log, self.line = gpus, request.log_of(number), request.shell_line(number)
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.started = time.monotonic()
        self.log.write_text(f"# {self.line}\n# Started at {time.ctime()}\n", encoding="utf-8")
        with self.log.open("a") as stream:
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", WATCHDOG.format(self.line)],
                stdin=subprocess.PIPE,
                stdout=stream,
                stderr=stream,
                env=program_environment() | thread_variables(request.threads) | gpu_variables(gpus),
                close_fds=False,
                process_group=0,
            )

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def close(self) -> int:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        release(self.gpus)
        status = self.process.returncode
        with contextlib.suppress(OSError), self.log.open("a") as stream:
            stream.write(f"# Accounting: time={time.monotonic() - self.started:.1f}\n")
            stream.write(f"# Finished at {time.ctime()} with status {status}\n")
        return status


def run_here(request: Request, on_progress: Callable[[int], None] = lambda done: None) -> None:
    """Stop all tasks at the first failure, so that it is not buried under later ones."""
    if request.is_set("dry-run"):
        raise UserError("--dry-run is for utils/slurm.py and utils/gridengine.py")
    gpus_each = request.count("gpu", 0)
    # Tasks that work together take their GPUs together, or two trainings could each hold half for ever.
    group = len(request.tasks) if request.is_set("together") else 1
    if gpus_each and (shown := len(visible_gpus())) < group * gpus_each:
        advice = "fewer workers" if shown else "--use-gpu false"
        raise UserError(f"the job needs {group * gpus_each} GPU(s) and this machine shows {shown}: use {advice}")
    limit = request.at_once or (len(request.tasks) if gpus_each else max(1, core_count() // request.threads))
    waiting, has_waited = list(request.tasks), False
    running: list[_Task] = []
    try:
        while waiting or running:
            while waiting and len(running) < limit and (gpus := claim_gpus(group * gpus_each)) is not None:
                for member in range(group):
                    running.append(_Task(request, waiting.pop(0), gpus[member * gpus_each :][:gpus_each]))
            if not running and not has_waited:
                has_waited = True
                say("waiting for GPUs that other jobs hold")
            # Short tasks are many, so look often at first.
            time.sleep(min(0.2, 0.002 + (time.monotonic() - running[-1].started) / 50) if running else 0.2)
            for task in list(filter(_Task.has_ended, running)):
                running.remove(task)
                if status := task.close():
                    raise JobError(task.log, task.line, status)
            on_progress(len(request.tasks) - len(waiting) - len(running))
    finally:
        for task in running:
            task.close()
