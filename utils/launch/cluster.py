"""Runs a request's tasks through a scheduler, and reruns those that it kills."""

import shlex
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from utils.cli import reporting_errors
from utils.launch.allocation import as_one_job
from utils.launch.logs import JobError
from utils.launch.request import Request, megabytes, parse_request
from utils.launch.schedulers import SCHEDULERS
from utils.launch.site import Site
from utils.launch.submission import Outcome, Submission
from utils.step import say

SECONDS_BEFORE_QUEUE_NOTICE = 60


class _Run:
    def __init__(self, scheduler: str, request: Request) -> None:
        self.scheduler, self.site = SCHEDULERS[scheduler], Site.load(scheduler, request)
        self.request = replace(request, options=self.site.with_defaults(request.options))
        if request.is_set("together") and len(request.tasks) > 1:
            self.request = as_one_job(self.request, self.site.workers_per_node if scheduler == "slurm" else None)
        self.unsent, self.done = [self.request.tasks], 0
        self.submissions: list[Submission] = []
        self.deaths: Counter[int] = Counter()
        self.memory: dict[int, str] = {}
        self.has_noticed = False

    def submission(self, tasks: range) -> Submission:
        more = {"mem": self.memory[tasks[0]]} if tasks[0] in self.memory else {}
        request = replace(self.request, options=self.request.options | more)
        return Submission(self.scheduler, self.site, request, tasks)

    def submit(self) -> None:
        while self.unsent and self._may_submit():
            submission = self.submission(self.unsent.pop(0))
            submission.start()
            self.submissions.append(submission)

    def _may_submit(self) -> bool:
        queued = sum(len(submission.open) for submission in self.submissions)
        return not self.request.at_once or queued < self.request.at_once

    def collect(self) -> None:
        for submission in list(self.submissions):
            for task, outcome in submission.collect().items():
                if outcome.kind == "failed":
                    raise JobError(self.request.log_of(task), self.request.shell_line(task), outcome.status)
                if outcome.kind == "died":
                    self._plan_rerun(task, outcome)
                else:
                    self.done += 1
            self._notice_waiting(submission)
            if not submission.open:
                self.submissions.remove(submission)
                submission.close()

    def _plan_rerun(self, task: int, outcome: Outcome) -> None:
        log, reruns = self.request.log_of(task), self.site.reruns
        self.deaths[task] += 1
        report = f"task {task} died: {outcome.reason}"
        with suppress(OSError), log.open("a") as stream:
            stream.write(f"# {report}\n")
        if self.deaths[task] > reruns:
            report += f"; giving up after {reruns} rerun(s)"
            raise JobError(log, self.request.shell_line(task), outcome.status, report)
        with suppress(FileNotFoundError):
            log.replace(log.with_name(f"{log.name}.died{self.deaths[task]}"))
        plan = "running it again"
        if outcome.is_out_of_memory and (size := self.memory.get(task, self.request.options.get("mem"))):
            self.memory[task] = f"{2 * megabytes(size)}M"
            plan += f" with --mem {self.memory[task]}"
        say(f"{log}: {report}; {plan}")
        self.unsent.append(range(task, task + 1))

    def _notice_waiting(self, submission: Submission) -> None:
        waiting = submission.waiting()
        is_stuck = waiting and len(waiting) == len(submission.open)
        if is_stuck and not self.has_noticed and time.monotonic() - submission.started > SECONDS_BEFORE_QUEUE_NOTICE:
            self.has_noticed = True
            reasons = ", ".join(sorted(set(waiting.values())))
            say(f"{len(waiting)} task(s) of job {submission.name} are waiting in the queue ({reasons})")

    def close(self) -> None:
        while self.submissions:
            self.submissions.pop().close()


def run_on_cluster(scheduler: str, request: Request, on_progress: Callable[[int], None] = lambda done: None) -> None:
    """A task's own error stops the others, as on one machine. Only one that was killed is worth running again."""
    run, started = _Run(scheduler, request), time.monotonic()
    if request.is_set("dry-run"):
        submission = run.submission(run.request.tasks)
        print(shlex.join(submission.command), submission.script(), sep="\n", end="", flush=True)
        return
    try:
        while run.unsent or run.submissions:
            run.submit()
            time.sleep(min(1, 0.03 + (time.monotonic() - started) / 100))
            run.collect()
            on_progress(run.done)
    finally:
        run.close()


def main(scheduler: str, usage: str | None) -> None:
    if sys.argv[1:] in ([], ["--help"], ["-h"]):
        print(usage)
    else:
        with reporting_errors():
            run_on_cluster(scheduler, parse_request(sys.argv[1:]))
