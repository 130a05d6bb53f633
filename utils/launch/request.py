"""The command line that Kaldi's launchers share: [options] [JOB=1:N] log command..."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from utils.errors import UserError

USAGE = "usage: [--gpu N] [--mem SIZE] [--num-threads N] [--max-jobs-run N] [JOB=1:N] LOG COMMAND..."
SHELL_OPERATOR = re.compile(r"\|\|?|&&|;|[0-9]?(>>?|<)(&[0-9])?")


@dataclass
class Request:
    log: str
    command: list[str]
    variable: str | None = None
    tasks: range = range(1, 2)
    options: dict[str, str] = field(default_factory=dict)

    def count(self, option: str, default: int) -> int:
        value = self.options.get(option, str(default))
        if not value.isdecimal():
            raise UserError(f"--{option} takes a whole number, not {value!r}")
        return int(value)

    def _for_task(self, text: str, task: int) -> str:
        return text.replace(self.variable, str(task)) if self.variable else text

    def log_of(self, task: int) -> Path:
        return Path(self._for_task(self.log, task))

    def shell_line(self, task: int) -> str:
        """As in Kaldi, a lone `|` or `>` is an operator. Every other argument reaches the program as it is."""
        words = (self._for_task(word, task) for word in self.command)
        return " ".join(word if SHELL_OPERATOR.fullmatch(word) else shlex.quote(word) for word in words)


def parse_request(arguments: list[str]) -> Request:
    rest = list(arguments)
    options: dict[str, str] = {}
    variable, tasks = None, range(1, 2)
    while len(rest) > 2:
        if rest[0].startswith("--"):
            name, equals, value = rest.pop(0)[2:].partition("=")
            options[name] = value if equals else rest.pop(0)
        elif array := re.fullmatch(r"(\w+)=(\d+)(?::(\d+))?", rest[0]):
            variable, tasks = array[1], range(int(array[2]), int(array[3] or array[2]) + 1)
            if not tasks or tasks[0] < 1:
                raise UserError(f"{rest[0]}: tasks are numbered upwards from 1")
            rest.pop(0)
        else:
            break
    if len(rest) < 2:
        raise UserError(USAGE)
    if len(tasks) > 1 and variable and variable not in rest[0]:
        raise UserError(f"the log name {rest[0]} must contain {variable}, or the tasks would share it")
    return Request(rest[0], rest[1:], variable, tasks, options)
