"""Stamps: what a step's output was made from, and so whether it is up to date."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from utils.errors import UserError
from utils.files import read_versioned, write_versioned

STAMP_FORMAT = 1
STAMPS = ".stamps"
# These files, and any that is very large, count by size and time: reading them would make every rerun slow.
AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".aif", ".aiff", ".au", ".caf", ".w64"}
MAX_SHOWN_CHANGE = 200
MAX_HASHED_BYTES = 256 << 20


def size_and_time(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}"


def fingerprint_file(path: Path) -> str:
    if not path.exists():
        return "absent"
    if path.suffix.lower() in AUDIO_SUFFIXES or path.stat().st_size > MAX_HASHED_BYTES:
        return size_and_time(path)
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest()


def fingerprint_files(paths: Iterator[Path]) -> str:
    """One fingerprint for many files, so that a corpus doesn't swell the stamp."""
    digest = hashlib.sha1()
    for path in paths:
        digest.update(os.fsencode(f"{path}\0{fingerprint_file(path)}\0"))
    return digest.hexdigest()


def files_under(folder: Path, follow_links: bool = False) -> Iterator[Path]:
    """A folder's files, in order, without hidden folders and without other steps' outputs."""
    for parent, folders, names in os.walk(folder, followlinks=follow_links):
        folders[:] = sorted(f for f in folders if f[0] != "." and not Path(parent, f, STAMPS).exists())
        yield from (Path(parent, name) for name in sorted(names))


class Reads:
    """Annotates an input with the part of it that a step depends on: `Annotated[Path, Reads("text")]`.

    `names` are files in the input folder. `also` lists files that the input points to, such as its audio.
    With no names, a file counts by content, a step's output by its stamps, and any other folder by its files.
    """

    def __init__(self, *names: str, also: Callable[[Path], Iterator[Path]] | None = None) -> None:
        self.names = names
        self.also = also

    def fingerprints(self, path: Path, own_step: str = "") -> dict[str, str]:
        """`own_step` is the step that asks, where it writes into its own input."""
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if not (path.is_dir() or path.is_file()):
            raise UserError(f"{path} is a pipe or a device, and a step reads its inputs twice: give it a file")
        stamps = (path if (path / STAMPS).exists() else path.parent) / STAMPS
        for unfinished in stamps.glob("*.started"):
            if unfinished.stem != own_step and self._needs(stamps, unfinished.stem):
                raise UserError(f"{stamps.parent} is unfinished: run its step ({unfinished.stem}) again")
        if self.names:
            found = {str(path / name): fingerprint_file(path / name) for name in self.names}
        elif not path.is_dir():
            found = {str(path): fingerprint_file(path)}
        elif (path / STAMPS).exists():
            found = {str(path): fingerprint_files(iter(sorted(stamps.glob("*.json"))))}
        else:
            found = {str(path): fingerprint_files(files_under(path, follow_links=True))}
        if self.also:
            found[f"a file named in {path}"] = fingerprint_files(self.also(path))
        return found

    def _needs(self, stamps: Path, step: str) -> bool:
        """A step that adds files to another's folder matters only to those who name its stamp."""
        return not (stamps / f"{step}.guest").exists() or f"{STAMPS}/{step}.json" in self.names


@dataclass
class Recipe:
    """Everything that decides a step's output."""

    version: int
    options: dict[str, str]
    inputs: dict[str, str]

    def difference(self, old: Recipe) -> str | None:
        if self.version != old.version:
            return "the step has a new version"
        for name in self.options | old.options:
            # An option that is not set changes nothing, so a step can gain one and stay up to date.
            if self.options.get(name, "None") != old.options.get(name, "None"):
                change = f" from {old.options.get(name)} to {self.options.get(name)}"
                return f"{name} changed" + change * (len(change) <= MAX_SHOWN_CHANGE)
        for name in self.inputs | old.inputs:
            if self.inputs.get(name) != old.inputs.get(name):
                return f"{name} changed"
        return None


@dataclass
class Stamp:
    """`<step>.started` lists the files that were there before the step; `<step>.json` lists those that it wrote."""

    recipe: Recipe
    files: dict[str, str]
    seconds: float = 0.0
    summary: str = ""
    results: list[list[str]] = field(default_factory=list)

    def save(self, path: Path) -> None:
        write_versioned(path, STAMP_FORMAT, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Stamp | None:
        if not path.exists():
            return None
        content = read_versioned(path, STAMP_FORMAT)
        return cls(Recipe(**content.pop("recipe")), **content)
