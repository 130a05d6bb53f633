"""What Slurm and Grid Engine each need to be told, and what their answers mean."""

import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ElementTree
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

from utils.errors import UserError

# These describe the machine or the job that we start from, or would change the clients' answers.
NOT_PASSED_ON = re.compile(r"CUDA_VISIBLE_DEVICES$|BASH_FUNC_|SQUEUE_|SCANCEL_|SGE_HGR_|SLURM_(?!CONF|JWT|CLUSTERS$)")
# The exit status in task.sh, which can write no log then.
NO_WORK_DIRECTORY = 97


class State(NamedTuple):
    phase: Literal["waiting", "running", "ending", "ended"]
    reason: str = ""
    """Why the task waits, or why it was ended. A task that ended by itself has none."""
    is_out_of_memory: bool = False


class SchedulerError(UserError):
    """A scheduler's command failed."""


def ask(command: Sequence[str], pass_fds: Sequence[int] = ()) -> str:
    if not shutil.which(command[0]):
        raise SchedulerError(f"{command[0]} is not on PATH: start from the cluster's login node, or change cmd.sh")
    environment = {name: value for name, value in os.environ.items() if not NOT_PASSED_ON.match(name)}
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", env=environment, pass_fds=pass_fds
    )
    if done.returncode:
        raise SchedulerError(f"{command[0]} failed: {' '.join((done.stderr or done.stdout).split())[:500]}")
    return done.stdout


@dataclass
class Scheduler(ABC):
    """Jobs go by a unique name, which is known before the scheduler has answered."""

    name: ClassVar[str]
    task_variable: ClassVar[str]
    job_variable: ClassVar[str]
    flags: Sequence[str] = ()
    """The site's and the user's, for the submission."""

    @abstractmethod
    def submit_command(self, job: str, tasks: range) -> list[str]: ...

    @abstractmethod
    def cancel_command(self, job: str) -> list[str]: ...

    @abstractmethod
    def states(self, job: str) -> dict[int, State]:
        """Of the tasks that the queue still lists."""

    @abstractmethod
    def last_state(self, job: str, task: int) -> State | None:
        """Of a task that it no longer lists, once that is known."""


def _own_ending(status: int, signal: int, node: str) -> State:
    if signal:
        return State("ended", f"killed by signal {signal} on {node}")
    return State("ended", f"{node} does not see the work directory" if status == NO_WORK_DIRECTORY else "")


class Slurm(Scheduler):
    name, task_variable, job_variable = "slurm", "SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_JOB_ID"
    KILLED = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT")

    def submit_command(self, job: str, tasks: range) -> list[str]:
        # The task opens its own log, once its node can see the folder. Reruns are ours to count.
        flags = ["--output=/dev/null", "--chdir=/", "--no-requeue"]
        return ["sbatch", f"--job-name={job}", f"--array={tasks[0]}-{tasks[-1]}", *flags, *self.flags]

    def _selecting(self, job: str) -> list[str]:
        """Look for the job on the clusters that sbatch chose from. As there, the last word counts."""
        named = [os.environ.get("SBATCH_CLUSTERS"), os.environ.get("SLURM_CLUSTERS")]
        named += re.findall(r"(?:^| )(?:-M ?|--clusters?[= ])(\S+)", " ".join(self.flags))
        return [f"--user={os.getuid()}", f"--name={job}", *[f"--clusters={names}" for names in named if names][-1:]]

    def cancel_command(self, job: str) -> list[str]:
        return ["scancel", *self._selecting(job)]

    def states(self, job: str) -> dict[int, State]:
        return {int(task): state for task, state in self._rows(job).items() if task.isdecimal()}

    def last_state(self, job: str, task: int) -> State | None:
        """Tasks that are cancelled before they start share one row."""
        return self._rows(job).get("N/A")

    def _rows(self, job: str) -> dict[str, State]:
        """squeue keeps ended tasks for some minutes, so this needs no accounting database."""
        fields = "--Format=ArrayTaskID:|,State:|,exit_code:|,NodeList:|,Reason:"
        query = ["squeue", "--noheader", "--array", "--all", "--states=all", *self._selecting(job)]
        rows = (line.strip().split("|", 4) for line in ask([*query, fields]).splitlines())
        return {row[0]: self._state(*row[1:]) for row in rows if len(row) == 5}

    def _state(self, state: str, exit_code: str, node: str, reason: str) -> State:
        if state in self.KILLED:
            return State("ended", f"{state} on {node}" if node else state, state == "OUT_OF_MEMORY")
        if state in ("COMPLETED", "FAILED"):
            # Since 23.02 this is STATUS:SIGNAL, or nothing. Before, it was wait()'s number.
            status, colon, signal = (exit_code or "0:0").partition(":")
            ending = (int(status), int(signal)) if colon else (int(status) >> 8, int(status) & 127)
            return _own_ending(*ending, node)
        if state == "PENDING":
            return State("waiting", reason)
        return State("ending" if state == "COMPLETING" else "running")


class GridEngine(Scheduler):
    name, task_variable, job_variable = "gridengine", "SGE_TASK_ID", "JOB_ID"

    def submit_command(self, job: str, tasks: range) -> list[str]:
        flags = ["-o", "/dev/null", "-j", "y", "-wd", "/", "-r", "n", "-b", "n", "-S", "/bin/bash"]
        return ["qsub", "-N", job, "-t", f"{tasks[0]}-{tasks[-1]}", *flags, *self.flags]

    def cancel_command(self, job: str) -> list[str]:
        return ["qdel", job]

    def states(self, job: str) -> dict[int, State]:
        rows = ElementTree.fromstring(ask(["qstat", "-xml", "-g", "d"])).iter("job_list")
        ours = (row for row in rows if row.findtext("JB_name") == job)
        return {int(row.findtext("tasks", "1")): self._state(job, row.findtext("state", "")) for row in ours}

    def _state(self, job: str, letters: str) -> State:
        if "E" in letters:
            cause = re.search(r"^error reason.*?\]: (.*)", ask(["qstat", "-j", job]), re.MULTILINE)
            return State("ended", f"{letters}, {cause[1]}" if cause else letters)
        if "d" in letters:
            return State("ending")
        return State("waiting", letters) if "q" in letters else State("running")

    def last_state(self, job: str, task: int) -> State | None:
        try:
            record = dict(re.findall(r"^(\w+) +(.*?) *$", ask(["qacct", "-j", job, "-t", str(task)]), re.MULTILINE))
        except SchedulerError:
            return None
        if "failed" not in record:
            return None
        status, node = int(record["exit_status"].split()[0]), record["hostname"]
        if (failure := " ".join(record["failed"].split())) != "0":
            return State("ended", f"failed {failure} on {node}, exit status {status}, maxvmem {record['maxvmem']}")
        return _own_ending(status, max(0, status - 128), node)


SCHEDULERS: dict[str, type[Scheduler]] = {Slurm.name: Slurm, GridEngine.name: GridEngine}
