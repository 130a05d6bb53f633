"""A recipe's settings, as conf/settings.sh and its run.sh declare them, and the flags that change them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from utils.errors import UserError
from utils.files import ROOT

# As a flag's value, this takes back what the work directory remembers.
DEFAULT = "default"
FOR_ONE_RUN = ("stage", "stop_stage", "work", "switch_recipe")
NUMBER = r"[0-9]*\.?[0-9]+"


@dataclass(frozen=True)
class Setting:
    name: str
    default: str
    help: str
    # The first stage whose results it changes. None: it only says how to work, or what else to make.
    stage: int | None

    def checked(self, value: str) -> str:
        if value == DEFAULT:
            return value
        if self.default in ("true", "false") and value not in ("true", "false"):
            raise UserError(f"{flag(self.name)} takes true or false")
        is_whole = self.name in ("stage", "stop_stage")
        if re.fullmatch(NUMBER, self.default) and not re.fullmatch("[0-9]+" if is_whole else NUMBER, value):
            raise UserError(f"{flag(self.name)} takes a number" + "; --list shows them" * is_whole)
        # The stages run inside the work directory.
        return os.path.abspath(value) if value and self._is_path(value) else value  # noqa: PTH100

    def _is_path(self, value: str) -> bool:
        if self.help.startswith("NAME or PATH:"):
            is_name = any((folder / f"{value}.toml").exists() for folder in (ROOT / "conf").iterdir())
            return os.path.exists(value) and not is_name  # noqa: PTH110
        return self.help.startswith("PATH:")


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def declared(recipe: Path, defaults: Mapping[str, str]) -> dict[str, Setting]:
    """`defaults` are the shell's values, since a recipe overrides some and computes others."""
    settings = {}
    for path in (recipe / "run.sh", ROOT / "conf/settings.sh"):
        stage: int | None = 0
        for line in path.read_text(encoding="utf-8").splitlines():
            if heading := re.match(r"# (?:Stage (\d+)|Any stage)(:|$)", line):
                stage = int(heading[1]) if heading[1] else None
            elif setting := re.match(r"([a-z][a-z0-9_]*)=.*?  # (.*)", line):
                settings[setting[1]] = Setting(setting[1], defaults[setting[1]], setting[2], stage)
    return settings


def parse_flags(words: Sequence[str], settings: Mapping[str, Setting]) -> dict[str, str]:
    flags, rest = {}, iter(words)
    for word in rest:
        if not word.startswith("--"):
            raise UserError(f"unexpected argument {word}; --help lists the flags")
        option, equals, attached = word.partition("=")
        if (name := option[2:].replace("-", "_")) not in settings:
            raise UserError(f"there is no flag {flag(name)}; --help lists them")
        if (value := attached if equals else next(rest, None)) is None:
            raise UserError(f"{option} needs a value")
        flags[name] = settings[name].checked(value)
    return flags


def language_of(path: Path, langs: Sequence[str]) -> str | None:
    """Of a file in a flag's folder. The longest code wins, so that pt-BR.txt is not pt's."""
    fitting = (lang for lang in langs if re.match(rf"(?i){re.escape(lang)}([._ -]|wiki|$)", path.name))
    return max(fitting, key=len, default=None)


def is_same(one: str, other: str) -> bool:
    """2 is 2.0, and a recipe's own file is the same wherever polyspot lies."""
    if re.fullmatch(NUMBER, one) and re.fullmatch(NUMBER, other):
        return float(one) == float(other)
    return re.sub("^/.*/egs/", "", one).split() == re.sub("^/.*/egs/", "", other).split()
