"""What a work directory remembers: its settings, and what each finished stage was made from."""

import os
import re
import shlex
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from utils.files import read_versioned, write_versioned
from utils.results import steps_noted
from utils.stamps import fingerprint_file
from utils.workdir.settings import flag, is_same, language_of
lazy from utils.staleness import Staleness

RECORD_FORMAT = 1
# utils/stages.sh knows these paths too.
REMEMBERED = Path("exp/settings.json")
STAGES = Path("exp/results")
RUNNING = STAGES / "running"
REPORT_STAGE = 13
# Stands for the work directory in the paths that move with it.
WORK = "$work"


@dataclass
class Record:
    """`values` are those that the stages get, once the recipe has adjusted the given ones and the defaults."""

    recipe: str
    given: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    first_stages: dict[str, int] = field(default_factory=dict)
    listings: dict[str, list[str]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        write_versioned(path, RECORD_FORMAT, asdict(self._moved(_work_of(path), WORK)))

    @classmethod
    def load(cls, path: Path) -> Record | None:
        return cls(**read_versioned(path, RECORD_FORMAT))._moved(WORK, _work_of(path)) if path.exists() else None

    def _moved(self, old: str, new: str) -> Record:
        def move(values: dict[str, str]) -> dict[str, str]:
            inside = re.compile(rf"{re.escape(old)}/(data|conf)(/|$)")
            return {name: new + value[len(old) :] if inside.match(value) else value for name, value in values.items()}

        return replace(self, given=move(self.given), values=move(self.values))

    def listing(self, name: str) -> list[str] | None:
        """The languages' files in a flag's folder. A step knows only those that it got, and misses a new one."""
        if not (self.values[name].startswith("/") and (folder := Path(self.values[name])).is_dir()):
            return None
        files = (path for path in folder.iterdir() if path.is_file() and not path.name.endswith("~"))
        return sorted(path.name for path in files if language_of(path, self.values["langs"].split()))

    def changed_folder(self, stage: int) -> str | None:
        for name, then in self.listings.items():
            now = self.listing(name) if self.first_stages[name] <= stage else None
            if now is not None and (files := {*now} ^ {*then}):
                return f"{min(files)} has {'come into' if min(files) in now else 'left'} {self.values[name]}"
        return None

    def changed_since(self, earlier: Record) -> dict[str, int]:
        """The settings that have other values, each with its first stage."""
        values = {n: (earlier.values[n], self.values[n]) for n in self.first_stages if n in earlier.values}
        return {n: self.first_stages[n] for n, pair in values.items() if not (is_same(*pair) or _has_moved(*pair))}


def _work_of(record: Path) -> str:
    return str(next(folder for folder in record.absolute().parents if folder.name == "exp").parent.resolve())


def _has_moved(old: str, new: str) -> bool:
    return old[:1] == new[:1] == "/" and Path(old).name == Path(new).name and not os.path.lexists(old)


def finished_stages(folder: Path) -> dict[int, Path]:
    """Each one's file of rows. Its settings lie beside it. What the running stage left last time doesn't count."""
    running = Path(os.environ.get("POLYSPOT_STAGE_RESULTS", "")).name
    return {int(path.stem[-2:]): path for path in sorted(folder.glob("stage[0-9][0-9].tsv")) if path.name != running}


def stages_with_other_settings(folder: Path, record: Record) -> dict[int, str]:
    reasons: dict[int, str] = {}
    for stage, rows in finished_stages(folder).items():
        earlier = Record.load(rows.with_suffix(".json")) or record
        for name in (name for name, first in record.changed_since(earlier).items() if first <= stage):
            before, now = (shlex.quote(each.values[name]) for each in (earlier, record))
            reasons.setdefault(stage, f"it ran with {flag(name)} {before}, which is now {now}")
    return reasons


def stages_with_changed_inputs(folder: Path, before: int = REPORT_STAGE) -> dict[int, str]:
    """A step that several stages run counts with the last of them."""
    stages = finished_stages(folder).items()
    steps = {path: (stage, noted) for stage, rows in stages for path, noted in steps_noted(rows).items()}
    records = ((stage, Record.load(rows.with_suffix(".json"))) for stage, rows in stages if stage < before)
    reasons = {stage: reason for stage, record in records if record and (reason := record.changed_folder(stage))}
    staleness = Staleness()
    for path, (stage, noted) in steps.items():
        if stage < before and stage not in reasons and path.exists():
            is_remade = fingerprint_file(path) != noted
            if reason := f"{path.parent.parent} has been made anew since" if is_remade else staleness.reason(path):
                reasons[stage] = reason
    return reasons
