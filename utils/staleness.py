"""Whether a finished output was made from inputs that have since changed, however far upstream.

An input that is gone has not changed: people unplug their corpus, and delete what they no longer need.
"""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path

from utils.files import read_versioned, write_versioned
from utils.ownership import stamps_listing
from utils.stamps import (
    STAMPS,
    Fingerprint,
    Stamp,
    files_under,
    fingerprint,
    fingerprint_file,
    fingerprint_files,
    without_folder,
)

NAMED_FORMAT = 1


def note_named_files(stamp_path: Path, inputs: Mapping[str, str]) -> None:
    """An input such as `a file named in data/dev` is no path. Its files are listed beside the stamp."""
    files = {name: list(map(str, value.files)) for name, value in inputs.items() if isinstance(value, Fingerprint)}
    named = {without_folder(name): paths for name, paths in files.items() if paths not in ([], [without_folder(name)])}
    if named != _named_files(stamp_path):
        write_versioned(stamp_path.with_suffix(".named"), NAMED_FORMAT, named)


def _named_files(stamp_path: Path) -> dict[str, list[str]]:
    path = stamp_path.with_suffix(".named")
    return read_versioned(path, NAMED_FORMAT) if path.exists() else {}


def makers_of(inputs: Iterable[str]) -> set[Path]:
    """The stamps of the steps that wrote these inputs here. One from elsewhere names its own inputs from there."""
    makers, files = set[Path](), list[Path]()
    for path in (path for path in map(Path, inputs) if not path.is_absolute() and ".." not in path.parts):
        if path.parent.name == STAMPS:
            makers.add(path.absolute())
        elif (path / STAMPS).exists():
            makers.update((path.absolute() / STAMPS).glob("*.json"))
        else:
            files += files_under(path) if path.is_dir() else [path]
    return makers | {nearest for nearest, *_ in stamps_listing(files).values()}


class Staleness:
    """Remembers what it has found, since outputs share their inputs. Run it where the steps ran."""

    def __init__(self) -> None:
        self._reasons: dict[Path, str | None] = {}
        self._fingerprint = functools.cache(fingerprint)

    def reason(self, stamp_path: Path) -> str | None:
        """Names the earliest output that is out of date."""
        stamp_path = stamp_path.absolute()
        if stamp_path not in self._reasons:
            self._reasons[stamp_path] = None
            if (stamp := Stamp.load(stamp_path)) and not stamp.is_overwritten:
                upstream = self.among(makers_of(stamp.recipe.inputs))
                self._reasons[stamp_path] = upstream or self._changed_input(stamp_path, stamp)
        return self._reasons[stamp_path]

    def among(self, stamp_paths: Iterable[Path]) -> str | None:
        return next(filter(None, map(self.reason, sorted(stamp_paths))), None)

    def _changed_input(self, stamp_path: Path, stamp: Stamp) -> str | None:
        named, out = _named_files(stamp_path), stamp_path.parent.parent.relative_to(Path.cwd(), walk_up=True)
        for name, recorded in stamp.recipe.inputs.items():
            if files := list(map(Path, named.get(without_folder(name), []))):
                is_same = not any(map(Path.exists, files)) or recorded == fingerprint_files(iter(files))
                is_same = is_same or recorded == fingerprint_file(files[0])
            else:
                is_same = not Path(name).exists() or recorded == self._fingerprint(Path(name))
            if not is_same:
                return f"{name} has changed since {out} was made"
        return None
