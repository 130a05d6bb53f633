"""Runs a request's tasks on this machine, as many at once as there are cores or GPUs."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable

from utils.errors import UserError
from utils.launch.logs import JobError
from utils.launch.request import Request

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# Ends the task's whole process group when the launcher dies, even by `kill -9`: its pipe then closes.
WATCHDOG = "exec {{launcher}}<&0 </dev/null; (read -ru $launcher; kill -KILL 0) >/dev/null 2>&1 & disown; {}"


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def visible_gpus() -> list[str]:
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in chosen.split(",") if gpu and gpu != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True, check=False).stdout.split()


def _slots(request: Request) -> list[dict[str, str]]:
    """The environment of each task that may run at the same time."""
    threads = max(1, request.count("num-threads", 1))
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads))
    limit = request.count("max-jobs-run", 0)
    if not (wanted := request.count("gpu", 0)):
        return [environment] * (limit or max(1, core_count() // threads))
    gpus = visible_gpus()
    if len(gpus) < wanted:
        raise UserError(f"the job needs {wanted} GPU(s) and this machine shows {len(gpus)}: use --use-gpu false")
    shares = [gpus[first : first + wanted] for first in range(0, len(gpus) - wanted + 1, wanted)]
    return [environment | {"CUDA_VISIBLE_DEVICES": ",".join(share)} for share in shares][: limit or None]


class _Task:
    def __init__(self, request: Request, number: int, slot: dict[str, str]) -> None:
        self.slot, self.log, self.line = slot, request.log_of(number), request.shell_line(number)
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.started = time.monotonic()
        self.log.write_text(f"# {self.line}\n# Started at {time.ctime()}\n", encoding="utf-8")
        with self.log.open("a") as stream:
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", WATCHDOG.format(self.line)],
                stdin=subprocess.PIPE,
                stdout=stream,
                stderr=stream,
                env=slot,
                close_fds=False,
                process_group=0,
            )

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def close(self) -> int:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        status = self.process.returncode
        with contextlib.suppress(OSError), self.log.open("a") as stream:
            stream.write(f"# Accounting: time={time.monotonic() - self.started:.1f}\n")
            stream.write(f"# Finished at {time.ctime()} with status {status}\n")
        return status


def run_here(request: Request, on_progress: Callable[[int], None] = lambda done: None) -> None:
    """Stop all tasks at the first failure, so that it is not buried under later ones."""
    free, waiting = _slots(request), list(request.tasks)
    running: list[_Task] = []
    try:
        while waiting or running:
            while waiting and free:
                running.append(_Task(request, waiting.pop(0), free.pop(0)))
            # Short tasks are many, so look often at first.
            time.sleep(min(0.2, 0.002 + (time.monotonic() - running[-1].started) / 50))
            for task in list(filter(_Task.has_ended, running)):
                running.remove(task)
                free.append(task.slot)
                if status := task.close():
                    raise JobError(task.log, task.line, status)
            on_progress(len(request.tasks) - len(waiting) - len(running))
    finally:
        for task in running:
            task.close()
