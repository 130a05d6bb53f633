"""Whose a file is. polyspot replaces only what a stamp lists, and saves that first if someone has edited it."""

import filecmp
import functools
import os
import shutil
import time
from collections.abc import Iterable
from pathlib import Path

from utils.errors import UserError
from utils.files import all_files
from utils.stamps import Stamp, stamps_in

BACKUP = ".backup"
MAX_NAMED = 8


class ForeignFilesError(UserError):
    def __init__(self, out: Path, names: list[str]) -> None:
        listed = ", ".join(names[:MAX_NAMED]) + ", ..." * (len(names) > MAX_NAMED)
        super().__init__(
            f"{out} holds files that polyspot did not write, and that this step would replace: {listed}\n"
            "  They are as they were. Name another output folder, or move them away."
        )


class Owners:
    """Finds the stamps that list a file. Paths are strings here, since pathlib would take most of the time."""

    def __init__(self) -> None:
        self._listings: dict[str, list[tuple[Path, int, dict[str, str]]]] = {}

    def of(self, path: Path) -> list[Path]:
        """Those in its folder or one above, nearest first."""
        name = os.path.abspath(path)  # noqa: PTH100
        return [stamp for stamp, cut, files in self._from(name.rpartition("/")[0]) if name[cut:] in files]

    def _from(self, folder: str) -> list[tuple[Path, int, dict[str, str]]]:
        if folder not in self._listings:
            stamps = ((path, Stamp.load(path)) for path in stamps_in(Path(f"{folder}/")))
            above = self._from(folder.rpartition("/")[0]) if folder else []
            self._listings[folder] = [(path, len(folder) + 1, stamp.files) for path, stamp in stamps if stamp] + above
        return self._listings[folder]


def stamps_listing(paths: Iterable[Path]) -> dict[Path, list[Path]]:
    """The stamps that list each of these files. Files that none lists are left out."""
    owners = Owners()
    return {path: stamps for path in paths if (stamps := owners.of(path))}


def spare_foreign_files(out: Path, output: Path, stamp: Stamp) -> list[str]:
    """Refuse a draft that would replace someone's files. Those that equal its own leave its stamp, and are returned."""
    owners = Owners()

    def is_ours(path: Path) -> bool:
        """A folder of ours makes way for a file too."""
        return bool(owners.of(path)) or all(map(owners.of, all_files(path) or [path]))

    foreign = [name for name in stamp.files if os.path.lexists(out / name) and not is_ours(out / name)]
    same = [name for name in foreign if (out / name).is_file() and filecmp.cmp(out / name, output / name, False)]
    folders = {str(folder) for name in stamp.files for folder in Path(name).parents[:-1]}
    in_the_way = [n for n in folders if os.path.lexists(out / n) and not (out / n).is_dir() and not is_ours(out / n)]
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
        if os.path.relpath(path, nearest.parent.parent) in edited(nearest):
            copies.append(backup / path.relative_to(out))
            copies[-1].parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copies[-1])
    return copies
