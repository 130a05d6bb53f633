"""The start of a run, for utils/stages.sh. It runs before anything is installed, so it needs only Python.

usage: python -m utils.workdir.start read RECIPE FLAG...    prints the settings, for the shell to take
       python -m utils.workdir.start enter RECIPE FLAG...   once the recipe has adjusted them

Standard input holds each setting's name, default and present value, each ended by NUL.
"""

import os
import shlex
import sys
from collections.abc import Mapping
from itertools import batched
from pathlib import Path

from utils.cli import reporting_errors
from utils.errors import UserError
from utils.files import ROOT
from utils.workdir.record import (
    REMEMBERED,
    REPORT_STAGE,
    RUNNING,
    STAGES,
    Record,
    finished_stages,
    stages_with_changed_inputs,
    stages_with_other_settings,
)
from utils.workdir.released_encoder import move_encoder_system
from utils.workdir.settings import DEFAULT, FOR_ONE_RUN, Setting, declared, flag, is_same, parse_flags
lazy from utils.workdir.released import migrate, record_from_stamps

PATH_SH_HEADER = "# Written by run.sh, for the jobs and for you."
LINKS = ("steps", "utils", "local")
# A cmd.sh or a conf/ that is there already is used as it is.
WRITTEN = ("path.sh", *LINKS, "data", "exp", "model", "pretrained", "results.tsv", "RESULTS.md", "report.html")
SEARCH_STAGE = 10

type Settings = Mapping[str, Setting]
type Values = Mapping[str, str]


def require_own_folder(work: Path, flags: Values) -> None:
    """A work directory is known by its path.sh, which is written first."""
    if work.exists() and (not work.is_dir() or work.samefile(ROOT)):
        raise UserError(f"the work directory can't be {"polyspot's own folder" if work.is_dir() else 'a file'}")
    present = [name for name in (*WRITTEN, "submission.txt") if os.path.lexists(work / name)]
    # People link these to a larger disk beforehand. The corpus may lie in data/, so that it moves with the work.
    allowed = {name for name in ("data", "exp") if (work / name).is_dir() and not any((work / name).iterdir())}
    paths = (Path(value).resolve() for value in flags.values() if value.startswith("/"))
    allowed |= {"data" for path in paths if path.is_relative_to((work / "data").resolve())}
    present = [name for name in present if name not in allowed]
    if (work / "path.sh").is_file():
        is_ours = (work / "path.sh").read_bytes().startswith(PATH_SH_HEADER.encode())
    else:
        is_ours = bool(finished_stages(work / STAGES))
    if is_ours:
        present = [name for name in present if name in LINKS and not (work / name).is_symlink()]
    if present:
        raise UserError(f"{work} holds {', '.join(present)}, which polyspot did not write: choose another --work")


def merged(work: Path, recipe: str, settings: Settings, flags: Values, earlier: Record | None) -> Record:
    """Flags come before remembered ones. A default that a finished stage has used stays, even if polyspot's changes."""
    last_finished = max(finished_stages(work / STAGES), default=-1)
    if earlier and earlier.recipe != recipe and last_finished >= 0 and flags.get("switch_recipe") != "true":
        raise UserError(
            f"{work} belongs to the recipe {earlier.recipe}, and this is {recipe}: choose another --work, or add "
            "--switch-recipe true to replace its results"
        )
    earlier = earlier if earlier and earlier.recipe == recipe else Record(recipe)
    record = Record(recipe)
    for name, setting in settings.items():
        if name in FOR_ONE_RUN:
            continue
        is_used = setting.stage is not None and setting.stage <= last_finished
        stays = is_used and flags.get(name) != DEFAULT and not setting.default.startswith("/")
        record.defaults[name] = earlier.defaults.get(name, setting.default) if stays else setting.default
        if (value := flags.get(name, earlier.given.get(name, DEFAULT))) != DEFAULT:
            record.given[name] = value
        if setting.stage is not None:
            record.first_stages[name] = setting.stage
    return record


def read(recipe: Path, settings: Settings, flags: Values) -> None:
    for_one_run = {name: flags[name] for name in FOR_ONE_RUN if flags.get(name, DEFAULT) != DEFAULT}
    work = Path(for_one_run.get("work") or settings["work"].default or recipe / "work")
    require_own_folder(work, flags)
    earlier = Record.load(work / REMEMBERED) or record_from_stamps(work, recipe.name, settings)
    record = merged(work, recipe.name, settings, flags, earlier)
    announce(work, record, earlier, settings)
    for name, value in (record.defaults | record.given | for_one_run | {"work": str(work)}).items():
        print(f"{name}={shlex.quote(value)}")
    print(f"given_settings=({' '.join([*record.given, *for_one_run])})")
    print(f"path_sh_header={shlex.quote(PATH_SH_HEADER)}")


def enter(recipe: Path, settings: Settings, flags: Values, values: Values) -> None:
    """Prints the stage after which the settings are remembered for good."""
    if not (earlier := Record.load(REMEMBERED)) and (earlier := record_from_stamps(Path(), recipe.name, settings)):
        migrate(earlier)
    move_encoder_system()
    record = merged(Path.cwd(), recipe.name, settings, flags, earlier)
    record.values = {name: values[name] for name in record.defaults}
    record.listings = {n: names for n, first in record.first_stages.items() if first and (names := record.listing(n))}
    if values["search"] == "true":
        # Turning it off spoils nothing. Turning it on calls for the stages that were left out.
        record.first_stages["search"] = SEARCH_STAGE
    stage, stop_stage = int(values["stage"]), int(values["stop_stage"])
    require_fresh_start(record, stage, stop_stage)

    first_changed = min(record.changed_since(earlier).values(), default=None) if earlier else None
    record.save(RUNNING / "settings.json")
    (RUNNING / "former_settings.json").unlink(missing_ok=True)
    if first_changed is not None and first_changed <= stop_stage and first_changed in finished_stages(STAGES):
        _say(f"The change is remembered once stage {first_changed} has finished with it.")
    else:
        (earlier or Record(recipe.name)).save(RUNNING / "former_settings.json")
        record.save(REMEMBERED)
    print(first_changed or 0)


def announce(work: Path, record: Record, earlier: Record | None, settings: Settings) -> None:
    _say(f"Settings of {record.recipe} in {work}: {_as_flags(record.given) or 'the defaults'}")
    if not earlier:
        return
    if changed := {n: v for n, v in earlier.given.items() if not is_same(v, record.given.get(n, DEFAULT))}:
        _say(f"  until now: {_as_flags(changed)}")
    kept = {n: v for n, v in record.defaults.items() if n not in record.given and not is_same(v, settings[n].default)}
    if kept:
        _say(f"  and the defaults that its stages ran with, which have since changed: {_as_flags(kept)}")
    if record.given or kept:
        _say(f"  They are remembered. A flag changes one, and the value `{DEFAULT}` takes it back.")
    last = Record.load(work / RUNNING / "settings.json") or earlier
    if lost := {n: v for n, v in last.given.items() if v not in (earlier.given.get(n), record.given.get(n))}:
        _say(f"  The last run finished no stage with {_as_flags(lost)}: give that again to go on with it.")


def require_fresh_start(record: Record, stage: int, stop_stage: int) -> None:
    """The stages that are skipped must agree with the settings and, for an export, with their inputs."""
    reasons = (
        stages_with_changed_inputs(STAGES, min(stage, REPORT_STAGE)) if stage > 0 and stop_stage >= REPORT_STAGE else {}
    )
    reasons |= stages_with_other_settings(STAGES, record)
    if (first := min(reasons, default=stage)) < stage:
        raise UserError(
            f"stage {first} is out of date, because {reasons[first]}.\n"
            f"  Run with --stage {first}, which redoes only what has changed."
        )


def _as_flags(values: Values) -> str:
    return " ".join(f"{flag(name)} {shlex.quote(value)}" for name, value in values.items())


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def main(action: str, recipe_folder: str, *words: str) -> None:
    recipe, fields = Path(recipe_folder), os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1]
    rows = list(batched(fields, 3))
    settings = declared(recipe, {name: default for name, default, _ in rows})
    flags = parse_flags(words, settings)
    if action == "read":
        read(recipe, settings, flags)
    else:
        os.chdir(next(value for name, _, value in rows if name == "work"))
        enter(recipe, settings, flags, {name: value for name, _, value in rows})


if __name__ == "__main__":
    sys.argv[0] = "run.sh"
    with reporting_errors():
        main(*sys.argv[1:])
