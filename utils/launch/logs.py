"""Finds the cause of a failure in a job's log."""

import os
import re
from pathlib import Path

from utils.errors import UserError

CAUSE = re.compile(
    r"\bERROR\b|ASSERTION_FAILED|FATAL|^(\[rank\d+\]: )?\w*Error\b|No space left|not found$|Killed|Segmentation fault"
)
OUT_OF_MEMORY = re.compile(
    r"std::bad_alloc|(?<!OutOf)MemoryError|Cannot allocate memory|can't allocate memory|oom.kill"
)
KILLED_WORKER = re.compile(r"run\.py: ERROR: (worker \d+ was killed)")
FOOTER = re.compile(r"# Finished at .* with status (\d+)")


class JobError(UserError):
    """A job failed. The message gives the first error in its log, its command, and the log's path."""

    def __init__(self, log: Path, command: str, status: int, reason: str = "") -> None:
        """`reason` is the scheduler's, which takes the place of the log's error."""
        lines = [line for line in _lines(log) if line.strip() and not line.startswith("#")]
        ending = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
        cause = next(filter(CAUSE.search, lines), f"{lines[-1]} ({ending})" if lines else ending)
        super().__init__(reason or cause.removeprefix("run.py: ERROR: ")[:1000])
        self.add_note(f"  command: {command}\n  log: {log.absolute()}")


def _lines(log: Path) -> list[str]:
    try:
        # NFS remembers for a minute that a name was missing, unless its folder is opened.
        os.scandir(log.parent).close()
        return log.read_text(encoding="utf-8", errors="replace").splitlines()
    except FileNotFoundError:
        return []


def status_in(log: Path) -> int | None:
    """Kaldi's launchers and ours end a log with the same line."""
    footer = FOOTER.match((_lines(log) or [""])[-1])
    return int(footer[1]) if footer else None


def has_succeeded(log: Path) -> bool:
    return status_in(log) == 0


def killed_worker(log: Path) -> str | None:
    """What utils/run.py said of it, inside a job of tasks that work together."""
    return next((found[1] for line in _lines(log) if (found := KILLED_WORKER.match(line))), None)


def ran_out_of_memory(log: Path) -> bool:
    return any(OUT_OF_MEMORY.search(line) for line in _lines(log) if not line.startswith("#"))
