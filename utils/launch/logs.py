"""Finds the cause of a failure in a job's log."""

import re
from pathlib import Path

from utils.errors import UserError

CAUSE = re.compile(r"\bERROR\b|ASSERTION_FAILED|FATAL|^\w*Error\b|No space left|not found$|Killed|Segmentation fault")
FOOTER = re.compile(r"# Finished at .* with status (\d+)")


class JobError(UserError):
    """A job failed. The message gives the first error in its log, its command, and the log's path."""

    def __init__(self, log: Path, command: str, status: int) -> None:
        lines = [line for line in _lines(log) if line.strip() and not line.startswith("#")]
        ending = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
        cause = next(filter(CAUSE.search, lines), f"{lines[-1]} ({ending})" if lines else ending)
        super().__init__(cause[:1000])
        self.add_note(f"  command: {command}\n  log: {log.absolute()}")


def _lines(log: Path) -> list[str]:
    return log.read_text(encoding="utf-8", errors="replace").splitlines() if log.exists() else []


def has_succeeded(log: Path) -> bool:
    """Kaldi's launchers and ours end a log with the same line."""
    footer = FOOTER.match((_lines(log) or [""])[-1])
    return footer is not None and footer[1] == "0"
