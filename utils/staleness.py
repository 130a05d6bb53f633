"""Whether a finished output was made from inputs that have since changed, however far upstream.

An input that is gone has not changed: people unplug their corpus, and delete what they no longer need.
"""

import functools
from collections.abc import Iterable
from pathlib import Path

from utils.ownership import Owners
from utils.stamps import (
    STAMPS,
    Stamp,
    files_under,
    fingerprint,
    fingerprint_files,
    named_files,
    stamps_in,
    without_folder,
)


class Staleness:
    """Remembers what it has found, since outputs share their inputs. Run it where the steps ran."""

    def __init__(self) -> None:
        self._reasons: dict[Path, str | None] = {}
        self._owners, self._here = Owners(), Path.cwd()
        self._makers = functools.cache(self._find_makers)
        self._fingerprint = functools.cache(lambda name: fingerprint(Path(name)) if Path(name).exists() else None)

    def reason(self, stamp_path: Path) -> str | None:
        """Names the earliest output that is out of date."""
        stamp_path = stamp_path.absolute()
        if stamp_path not in self._reasons:
            self._reasons[stamp_path] = None
            if (stamp := Stamp.load(stamp_path)) and not stamp.is_overwritten:
                self._reasons[stamp_path] = self.behind(stamp.recipe.inputs) or self._changed_input(stamp_path, stamp)
        return self._reasons[stamp_path]

    def behind(self, inputs: Iterable[str]) -> str | None:
        """Why one of these inputs is itself out of date."""
        return next(filter(None, (self.reason(maker) for name in inputs for maker in self._makers(name))), None)

    def _find_makers(self, name: str) -> list[Path]:
        """An output from another work directory names its own inputs from there, so it is not judged."""
        if (path := Path(name)).is_absolute() or ".." in path.parts:
            return []
        if path.parent.name == STAMPS:
            return [path]
        files = files_under(path) if path.is_dir() else [path]
        return stamps_in(path) or sorted({stamp for file in files for stamp in self._owners.of(file)[:1]})

    def _changed_input(self, stamp_path: Path, stamp: Stamp) -> str | None:
        named = named_files(stamp_path)
        for name, recorded in stamp.recipe.inputs.items():
            if files := list(map(Path, named.get(without_folder(name), []))):
                is_same = not any(map(Path.exists, files)) or recorded == fingerprint_files(iter(files))
                is_same = is_same or recorded == self._fingerprint(str(files[0]))
            else:
                is_same = self._fingerprint(name) in (None, recorded)
            if not is_same:
                out = stamp_path.parent.parent.relative_to(self._here, walk_up=True)
                return f"{name} has changed since {out} was made"
        return None
