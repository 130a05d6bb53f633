"""Runs a request's tasks on this machine, as many at once as there are cores or GPUs."""

import contextlib
import functools
import math
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from utils.environment import program_environment
from utils.errors import UserError
from utils.launch.gpus import Claim, claim_gpus, gpu_variables, release, visible_gpus
from utils.launch.logs import JobError
from utils.launch.request import Request
from utils.step import say

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# Ends the task's whole process group when the launcher dies, even by `kill -9`: its pipe then closes.
WATCHDOG = "exec {{launcher}}<&0 </dev/null; (read -ru $launcher; kill -KILL 0) >/dev/null 2>&1 & disown; {}"


@functools.cache
def core_count() -> int:
    """The cores that we may run on, or fewer where a cgroup rations their time, as a container's does."""
    return min([len(os.sched_getaffinity(0)), *_cgroup_quotas()])


def _cgroup_quotas(groups: Path = Path("/proc/self/cgroup"), mount: Path = Path("/sys/fs/cgroup")) -> Iterator[int]:
    """In cores, for our group and each above it. Version 2 names no controller."""
    for controllers, name in re.findall(r"^\d+:(.*?):/(.*)", groups.read_text() if groups.exists() else "", re.M):
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        for group in [Path(name), *Path(name).parents]:
            with contextlib.suppress(OSError):
                quota, period = " ".join((mount / controllers / group / file).read_text() for file in files).split()
                if quota.isdecimal():
                    yield math.ceil(int(quota) / int(period))


def thread_variables(threads: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(threads))


class _Task:
    def __init__(self, request: Request, number: int, gpus: list[Claim]) -> None:
        self.number, self.gpus, self.log, self.line = number, gpus, request.log_of(number), request.shell_line(number)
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

    def was_killed(self) -> bool:
        return self.process.returncode in (-signal.SIGKILL, 128 + signal.SIGKILL)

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
            # Tasks that work together fail when one of them is killed, and that one has the cause.
            for task in sorted(filter(_Task.has_ended, running), key=_Task.was_killed, reverse=True):
                running.remove(task)
                if status := task.close():
                    reason = (
                        f"worker {task.number} was killed" if request.is_set("together") and task.was_killed() else ""
                    )
                    raise JobError(task.log, task.line, status, reason)
            on_progress(len(request.tasks) - len(waiting) - len(running))
    finally:
        for task in running:
            task.close()
