"""What a work directory remembers: its settings, and what each finished stage was made from."""

import os
import shlex
from dataclasses import asdict, dataclass, field
from pathlib import Path

from utils.files import read_versioned, write_versioned
from utils.results import steps_noted
from utils.staleness import Staleness
from utils.stamps import fingerprint_file
from utils.workdir.settings import flag, is_same

RECORD_FORMAT = 1
# utils/stages.sh knows these paths too.
REMEMBERED = Path("exp/settings.json")
STAGES = Path("exp/results")
RUNNING = STAGES / "running"
REPORT_STAGE = 13


@dataclass
class Record:
    """`values` are those that the stages get, once the recipe has adjusted the given ones and the defaults."""

    recipe: str
    given: dict[str, str] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    first_stages: dict[str, int] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        write_versioned(path, RECORD_FORMAT, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Record | None:
        return cls(**read_versioned(path, RECORD_FORMAT)) if path.exists() else None

    def changed_since(self, earlier: Record) -> dict[str, int]:
        """The settings that have other values, each with its first stage."""
        values = {n: (earlier.values[n], self.values[n]) for n in self.first_stages if n in earlier.values}
        return {n: self.first_stages[n] for n, pair in values.items() if not (is_same(*pair) or _has_moved(*pair))}


def _has_moved(old: str, new: str) -> bool:
    return old[:1] == new[:1] == "/" and Path(old).name == Path(new).name and not os.path.lexists(old)


def finished_stages(folder: Path) -> dict[int, Path]:
    """Each one's file of rows. Its settings lie beside it."""
    return {int(path.stem[-2:]): path for path in sorted(folder.glob("stage[0-9][0-9].tsv"))}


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
    staleness, reasons = Staleness(), dict[int, str]()
    for path, (stage, noted) in steps.items():
        if stage < before and stage not in reasons and path.exists():
            is_remade = fingerprint_file(path) != noted
            if reason := f"{path.parent.parent} has been made anew since" if is_remade else staleness.reason(path):
                reasons[stage] = reason
    return reasons
