"""Whose a file is. polyspot replaces only what a stamp lists, and saves that first if someone has edited it."""

import filecmp
import functools
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from utils.errors import UserError
from utils.stamps import STAMPS, Stamp

BACKUP = ".backup"
MAX_NAMED = 8


class ForeignFilesError(UserError):
    def __init__(self, out: Path, names: list[str]) -> None:
        listed = ", ".join(names[:MAX_NAMED]) + ", ..." * (len(names) > MAX_NAMED)
        super().__init__(
            f"{out} holds files that polyspot did not write, and that this step would replace: {listed}\n"
            "  They are as they were. Name another output folder, or move them away."
        )


def stamps_listing(paths: Iterable[Path]) -> dict[Path, list[Path]]:
    """The stamps that list each of these files, in its folder or one above, nearest first. Others are left out."""

    @functools.cache
    def listings(folder: Path) -> dict[Path, dict[str, str]]:
        return {path: stamp.files for path in (folder / STAMPS).glob("*.json") if (stamp := Stamp.load(path))}

    found: dict[Path, list[Path]] = {}
    for path in paths:
        for folder in path.absolute().parents:
            for stamp, files in listings(folder).items():
                if str(path.absolute().relative_to(folder)) in files:
                    found.setdefault(path, []).append(stamp)
    return found


def spare_foreign_files(out: Path, output: Path, stamp: Stamp) -> list[str]:
    """Refuse a draft that would replace someone's files. Those that equal its own leave its stamp, and are returned."""
    present = [name for name in stamp.files if os.path.lexists(out / name)]
    ours = stamps_listing(out / name for name in present)
    foreign = [name for name in present if out / name not in ours]
    same = [name for name in foreign if (out / name).is_file() and filecmp.cmp(out / name, output / name, False)]
    folders = {out / folder for name in stamp.files for folder in Path(name).parents[:-1]}
    in_the_way = [str(path.relative_to(out)) for path in folders if os.path.lexists(path) and not path.is_dir()]
    if conflicts := sorted({*foreign, *in_the_way} - set(same)):
        raise ForeignFilesError(out, conflicts)
    for name in same:
        del stamp.files[name]
    return same


def back_up_edits(out: Path, names: Iterable[str]) -> list[Path]:
    """Copy those of these files that were edited since a step wrote them, and return the copies."""
    edited = functools.cache(lambda path: stamp.edited(path.parent.parent) if (stamp := Stamp.load(path)) else set())
    backup, copies = out / BACKUP / time.strftime("%Y-%m-%d_%H%M%S"), []
    while backup.exists():
        backup = backup.with_name(f"{backup.name}_")
    for path, (nearest, *_) in stamps_listing(out / name for name in sorted(names)).items():
        if str(path.absolute().relative_to(nearest.parent.parent)) in edited(nearest):
            copies.append(backup / path.relative_to(out))
            copies[-1].parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copies[-1])
    return copies
