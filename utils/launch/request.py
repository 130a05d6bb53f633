"""The command line that Kaldi's launchers share: [options] [JOB=1:N] log command..."""

import math
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from utils.errors import UserError

USAGE = "usage: [--gpu N] [--mem SIZE] [--num-threads N] [--max-jobs-run N] [JOB=1:N] LOG COMMAND..."
SHELL_OPERATOR = re.compile(r"\|\|?|&&|;|[0-9]?(>>?|<)(&[0-9])?")
MEGABYTES = {"K": 1 / 1024, "M": 1, "G": 1024, "T": 1024**2}
# A scheduler's flag takes one value, unless it is listed here or what follows can't be one.
VALUE_COUNTS = {"-pe": 2} | dict.fromkeys(["-V", "-cwd", "-hard", "-soft", "-notify", "--exclusive", "--hold"], 0)
NO_VALUE = re.compile(r"--?[a-zA-Z]|JOB_*=")


def megabytes(size: str) -> int:
    if not (parts := re.fullmatch(r"(\d+(?:\.\d+)?)([KMGT])B?", size.upper())):
        raise UserError(f"--mem takes a size with its unit, such as 4G or 500M, not {size!r}")
    return math.ceil(float(parts[1]) * MEGABYTES[parts[2]])


@dataclass
class Request:
    log: str
    command: list[str]
    variable: str | None = None
    tasks: range = range(1, 2)
    options: dict[str, str] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)
    """The scheduler's own flags of one dash, with their values."""

    def count(self, option: str, default: int) -> int:
        value = self.options.get(option, str(default))
        if not value.isdecimal():
            raise UserError(f"--{option} takes a whole number, not {value!r}")
        return int(value)

    def is_set(self, option: str) -> bool:
        value = self.options.get(option, "false")
        if value not in ("true", "false", ""):
            raise UserError(f"--{option} takes true or false, not {value!r}")
        return value != "false"

    @property
    def threads(self) -> int:
        return max(1, self.count("num-threads", 1))

    @property
    def at_once(self) -> int:
        """The most tasks that may run at the same time, or 0 for no limit."""
        return len(self.tasks) if self.is_set("together") else self.count("max-jobs-run", 0)

    def _for_task(self, text: str, task: int | str) -> str:
        return text.replace(self.variable, str(task)) if self.variable else text

    def log_of(self, task: int | str) -> Path:
        return Path(self._for_task(self.log, task))

    def shell_line(self, task: int) -> str:
        """As in Kaldi, a lone `|` or `>` is an operator. Every other argument reaches the program as it is."""
        words = (self._for_task(word, task) for word in self.command)
        return " ".join(word if SHELL_OPERATOR.fullmatch(word) else shlex.quote(word) for word in words)


def _take_values(flag: str, rest: list[str]) -> list[str]:
    count = VALUE_COUNTS.get(flag, 0 if NO_VALUE.match(rest[0]) else 1)
    return [rest.pop(0) for _ in range(count)]


def parse_request(arguments: list[str]) -> Request:
    rest = list(arguments)
    options: dict[str, str] = {}
    flags: list[str] = []
    variable, tasks = None, range(1, 2)
    while len(rest) > 2:
        if rest[0].startswith("--"):
            name, equals, value = rest.pop(0)[2:].partition("=")
            value = value if equals else "".join(_take_values(f"--{name}", rest))
            # cmd.sh and a step may each ask for memory.
            options[name] = max(value, options[name], key=megabytes) if name == "mem" and name in options else value
        elif rest[0].startswith("-"):
            flag = rest.pop(0)
            flags += [flag, *_take_values(flag, rest)]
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
    return Request(rest[0], rest[1:], variable, tasks, options, flags)
