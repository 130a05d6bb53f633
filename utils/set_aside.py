"""Keeps what a step is about to replace, so that a mistyped flag does not cost the former output."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from utils.stamps import size_and_time


class SetAside:
    """`shelf` is a hidden folder inside `out`. What a killed run left there is dropped."""

    def __init__(self, out: Path, shelf: Path) -> None:
        self.out, self.shelf = out, shelf
        self.taken: list[Path] = []
        self.untouched: dict[Path, str] | None = None
        self.drop()

    def take(self, paths: Iterable[Path]) -> None:
        for path in (path for path in paths if path.is_symlink() or path.exists()):
            self.shelf.mkdir(exist_ok=True)
            path.rename(self.shelf / str(len(self.taken)))
            self.taken.append(path)

    def watch(self) -> None:
        """From now on, any change in `out` but to a log rules out putting back."""
        self.untouched = self._state() if self.taken else None

    def can_put_back(self) -> bool:
        return self.untouched is not None and self.untouched == self._state()

    def put_back(self) -> None:
        """The last that was taken goes first."""
        while self.taken:
            path = self.taken.pop()
            path.parent.mkdir(parents=True, exist_ok=True)
            (self.shelf / str(len(self.taken))).replace(path)

    def drop(self) -> None:
        if self.shelf.exists():
            shutil.rmtree(self.shelf)

    def _state(self) -> dict[Path, str]:
        files = (path for path in self.out.rglob("*") if path.is_file() and path.parent.name != "log")
        return {path: size_and_time(path) for path in files}
