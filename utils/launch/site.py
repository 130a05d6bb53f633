"""The site file, which turns a request's options into a scheduler's flags."""

import math
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_origin, get_type_hints

from utils.errors import UserError
from utils.files import ROOT, read_toml
from utils.launch.request import Request, megabytes

SITE_FORMAT = 1
LAUNCHERS_OWN = ("config", "dry-run", "together")
STANDARD_OPTIONS = ("gpu", "mem", "num-threads", "max-jobs-run")
PLACEHOLDER = re.compile(r"\{(\w*)\}")
DEFAULT_JOBS = 20


@dataclass
class Site:
    path: Path
    flags: str = ""
    jobs: int = DEFAULT_JOBS
    workers_per_node: int = 4
    reruns: int = 3
    poll_seconds: float = 15
    file_system_seconds: float = 120
    options: dict[str, str | dict[str, str]] = field(default_factory=dict)
    defaults: dict[str, str | int] = field(default_factory=dict)

    @classmethod
    def load(cls, scheduler: str, request: Request) -> Site:
        """A relative --config that the work directory lacks is looked for in polyspot's own folder."""
        given = Path(request.options.get("config", f"{ROOT}/conf/queue/{scheduler}.toml"))
        path = given if given.exists() or not (ROOT / given).exists() else ROOT / given
        content = read_toml(path, SITE_FORMAT)
        kinds = {name: get_origin(kind) or kind for name, kind in get_type_hints(cls).items() if name != "path"}
        for name, value in content.items():
            if name not in kinds:
                raise UserError(f"{path}: there is no setting {name}; there are {', '.join(kinds)}")
            if not isinstance(value, int | float if kinds[name] is float else kinds[name]):
                raise UserError(f"{path}: {name} = {value!r} is no {kinds[name].__name__}")
            if isinstance(value, int | float) and (value < 0 or (value == 0 and name != "reruns")):
                raise UserError(f"{path}: {name} = {value} is too small")
        return cls(path, **content)

    def with_defaults(self, options: dict[str, str]) -> dict[str, str]:
        return {name: str(value) for name, value in self.defaults.items()} | options

    def flags_for(self, request: Request, tasks: range) -> list[str]:
        """The site's flags, then the options', then those that pass through, so that the user has the last word."""
        options = {name: value for name, value in request.options.items() if name not in LAUNCHERS_OWN}
        options.pop("max-jobs-run", None)
        if 0 < request.at_once < len(tasks):
            options["max-jobs-run"] = str(request.at_once)
        facts = {"tasks": f"{tasks[0]}-{tasks[-1]}"}
        if "mem" in options:
            size = megabytes(options["mem"])
            options["mem"], facts["per_thread"] = f"{size}M", f"{math.ceil(size / request.threads)}M"
        mapped, passed = self._words(self.flags), []
        for name, value in options.items():
            if name in self.options or name in STANDARD_OPTIONS:
                mapped += self._map(name, value, facts | {"value": value})
            else:
                passed.append(f"--{name}={value}" if value else f"--{name}")
        return [*mapped, *passed, *request.flags]

    def _map(self, name: str, value: str, facts: dict[str, str]) -> list[str]:
        rule = self.options.get(name)
        template = rule.get(value, rule.get("*")) if isinstance(rule, dict) else rule
        if not isinstance(template, str):
            raise UserError(f'{self.path}: [options] has no flags for --{name} {value}; write {name} = "" for none')
        if unknown := set(PLACEHOLDER.findall(template)) - facts.keys():
            raise UserError(f"{self.path}: {name} has {{{unknown.pop()}}}, which is none of {', '.join(facts)}")
        return [PLACEHOLDER.sub(lambda match: facts[match[1]], word) for word in self._words(template)]

    def _words(self, flags: str) -> list[str]:
        try:
            return shlex.split(flags)
        except ValueError as error:
            raise UserError(f"{self.path}: {error} in {flags}") from None
