"""One job array in a scheduler's queue, and what became of each of its tasks."""

import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Literal, NamedTuple

from utils.launch.logs import killed_worker, ran_out_of_memory, status_in
from utils.launch.machine import thread_variables
from utils.launch.request import Request
from utils.launch.schedulers import Scheduler, SchedulerError, State, ask
from utils.launch.site import Site
from utils.step import say

# A task's view of which submission it belongs to.
SUBMISSION = "POLYSPOT_SUBMISSION"
# Runs its arguments unless it is given a line, so that even `kill -9` of the launcher cancels the job.
WATCHDOG = 'trap "" HUP INT TERM; read -r || exec "$@"'
SIGNALS_FROM_OUTSIDE = {137: "SIGKILL", 143: "SIGTERM", 152: "SIGXCPU"}


class Outcome(NamedTuple):
    kind: Literal["succeeded", "failed", "died"]
    status: int = 0
    reason: str = ""
    is_out_of_memory: bool = False


class Submission:
    """A task leaves an empty file named TASK.STATUS, so success is seen without asking the scheduler."""

    def __init__(self, scheduler: type[Scheduler], site: Site, request: Request, tasks: range) -> None:
        self.site, self.request, self.tasks = site, request, tasks
        self.scheduler = scheduler(site.flags_for(request, tasks))
        log = request.log_of(tasks[0]).absolute()
        self.name = f"{''.join(re.findall(r'[A-Za-z_]+', log.stem))[:20] or 'job'}.{os.urandom(5).hex()}"
        self.folder = log.parent / f".{self.name}"
        self.command = [*self.scheduler.submit_command(self.name, tasks), str(self.folder / "task.sh")]
        self.open = set(tasks)
        self.states = dict.fromkeys(tasks, State("waiting"))
        self.statuses: dict[int, int] = {}
        self.overdue_at: dict[int, float] = {}
        self.started = self.asked = time.monotonic()
        self.is_answering, self.needs_cancelling = True, False

    def script(self) -> str:
        request = self.request
        variables = {
            "work": Path.cwd(),
            "folder": self.folder,
            "patience": math.ceil(self.site.file_system_seconds),
            "gpus": request.count("gpu", 0),
        }
        exported = thread_variables(request.threads) | {SUBMISSION: self.name}
        lines = ["#!/bin/bash", f"task=${self.scheduler.task_variable} job=${self.scheduler.job_variable}"]
        lines += [f"{name}={shlex.quote(str(value))}" for name, value in variables.items()]
        lines.append(f"export {' '.join(f'{name}={value}' for name, value in exported.items())}")
        for task in self.tasks:
            log, line = shlex.quote(str(request.log_of(task))), shlex.quote(request.shell_line(task))
            lines.append(f"logs[{task}]={log} lines[{task}]={line}")
        return "\n".join([*lines, Path(__file__).with_name("task.sh").read_text()])

    def start(self) -> None:
        for task in self.tasks:
            self.request.log_of(task).unlink(missing_ok=True)
        self.folder.mkdir(parents=True)
        (self.folder / "task.sh").write_bytes(os.fsencode(self.script()))
        cancel = [sys.executable, "-m", "utils.launch.cancel", self.scheduler.name, self.name, *self.scheduler.flags]
        # It inherits the step's lock, so a rerun waits until the old tasks have gone.
        self.watchdog = subprocess.Popen(
            ["bash", "-c", WATCHDOG, "-", *cancel], stdin=subprocess.PIPE, close_fds=False, start_new_session=True
        )
        assert self.watchdog.stdin
        try:
            ask(self.command, pass_fds=[self.watchdog.stdin.fileno()])
        except BaseException as error:
            if isinstance(error, SchedulerError):
                error.add_note(f"  command: {shlex.join(self.command)}\n  site file: {self.site.path}")
                # A submission that timed out may have gone through all the same.
                if not re.search(r"time ?d? ?out", str(error)):
                    self.open.clear()
            self.close()
            raise

    def close(self) -> None:
        """Cancel what is left, and wait for it to go."""
        self.watchdog.communicate(b"" if self.open or self.needs_cancelling else b"\n")
        shutil.rmtree(self.folder, ignore_errors=True)

    def waiting(self) -> dict[int, str]:
        """The tasks that have not started, with the scheduler's reasons."""
        return {task: self.states[task].reason for task in self.open if self.states[task].phase == "waiting"}

    def collect(self) -> dict[int, Outcome]:
        """The outcomes that have become known since the last call."""
        names = (path.name.partition(".") for path in self.folder.iterdir())
        self.statuses = {int(task): int(status) for task, _, status in names if task.isdecimal()}
        now = time.monotonic()
        # Short jobs are many, and end before the scheduler is asked at all.
        pause = 4 + (now - self.started) / 10
        if any(self.statuses.get(task) for task in self.open):
            pause /= 8
        if now - self.asked > min(pause, self.site.poll_seconds):
            self._ask()
        outcomes = {task: outcome for task in sorted(self.open) if (outcome := self._outcome(task))}
        self.open -= outcomes.keys()
        # Grid Engine keeps a task that could not start, until it is deleted.
        self.needs_cancelling |= any(outcome.kind == "died" for outcome in outcomes.values())
        return outcomes

    def _ask(self) -> None:
        try:
            listed = self.scheduler.states(self.name)
            for task in self.open:
                if self.states[task].phase != "ended":
                    self.states[task] = listed.get(task) or self._state_of_unlisted(task)
            self.is_answering = True
        except SchedulerError as error:
            if self.is_answering:
                say(f"{error}; still waiting for job {self.name}")
            self.is_answering = False
        self.asked = time.monotonic()

    def _state_of_unlisted(self, task: int) -> State:
        if self.statuses.get(task, 256) < 128:
            return State("ended")
        state = self.scheduler.last_state(self.name, task)
        return state or State("ended" if self._is_overdue(task) else "ending")

    def _is_overdue(self, task: int) -> bool:
        now = time.monotonic()
        return now > self.overdue_at.setdefault(task, now + self.site.file_system_seconds)

    def _outcome(self, task: int) -> Outcome | None:
        status, state, log = self.statuses.get(task), self.states[task], self.request.log_of(task)
        if status != 0 and state.phase != "ended":
            return None
        if status != 0 and state.reason:
            return Outcome("died", reason=state.reason, is_out_of_memory=state.is_out_of_memory)
        if status is None or status_in(log) != status:
            if not self._is_overdue(task):
                return None
            trace = "no end to its log" if log.exists() else "no sign that it started"
            return Outcome("died", reason=f"it left the queue, with {trace} {self.site.file_system_seconds:g} s later")
        if status and ran_out_of_memory(log):
            return Outcome("died", status, "it ran out of memory", True)
        if status and (worker := killed_worker(log)):
            return Outcome("died", status, worker)
        if status in SIGNALS_FROM_OUTSIDE:
            return Outcome("died", status, f"killed by {SIGNALS_FROM_OUTSIDE[status]}")
        return Outcome("failed" if status else "succeeded", status)
