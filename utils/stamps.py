"""Stamps: what a step's output was made from, and so whether it is up to date."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from stat import S_ISREG

from utils.errors import UserError
from utils.files import read_versioned, write_versioned

STAMP_FORMAT = NAMED_FORMAT = 1
STAMPS = ".stamps"
# Marks a step that adds files to a folder which is not its own.
ADDS_FILES = ".guest"
DRAFT_NAME = r"\w+\.[0-9a-f]{8}"
# These files, and any that is very large, count by size and time: reading them would make every rerun slow.
AUDIO_SUFFIXES = {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".aif", ".aiff", ".au", ".caf", ".w64"}
MAX_SHOWN_CHANGE = 200
MAX_HASHED_BYTES = 256 << 20


class Fingerprint(str):
    """Knows the files that it was taken of, so that it can be taken again."""

    files: list[Path]

    @classmethod
    def of(cls, files: list[Path], text: str) -> Fingerprint:
        made = cls(text)
        made.files = files
        return made


def size_and_time(path: Path, follow_links: bool = True) -> str:
    status = path.stat(follow_symlinks=follow_links)
    return f"{status.st_size}:{status.st_mtime_ns}"


def is_hashed(path: Path) -> bool:
    return path.suffix.lower() not in AUDIO_SUFFIXES and path.stat().st_size <= MAX_HASHED_BYTES


def fingerprint_file(path: Path) -> str:
    if not path.exists():
        return Fingerprint.of([path], "absent")
    if not is_hashed(path):
        return Fingerprint.of([path], size_and_time(path))
    with path.open("rb") as stream:
        return Fingerprint.of([path], hashlib.file_digest(stream, "sha1").hexdigest())


def fingerprint_files(paths: Iterator[Path]) -> str:
    """One fingerprint for many files, so that a corpus doesn't swell the stamp."""
    digest, files = hashlib.sha1(), list(paths)
    for path in files:
        digest.update(os.fsencode(f"{path}\0{fingerprint_file(path)}\0"))
    return Fingerprint.of(files, digest.hexdigest())


def stamps_in(folder: Path) -> list[Path]:
    stamps = folder / STAMPS
    return sorted(path for path in stamps.iterdir() if path.name.endswith(".json")) if stamps.is_dir() else []


def fingerprint(path: Path) -> str:
    """A file counts by content, a step's output by its stamps and any edits, and any other folder by its files."""
    if not path.is_dir():
        return fingerprint_file(path)
    stamps = stamps_in(path)
    if all(stamp.with_suffix(ADDS_FILES).exists() for stamp in stamps):
        return str(fingerprint_files(files_under(path, follow_links=True)))
    loaded = filter(None, map(Stamp.load, stamps))
    edits = sorted(path / name for stamp in loaded if stamp.digests for name in stamp.edited(path) & {*stamp.digests})
    return str(fingerprint_files(iter(stamps + edits)))


def note_named_files(stamp_path: Path, inputs: Mapping[str, str]) -> None:
    """An input such as `a file named in data/dev` is no path. Its files are listed beside the stamp."""
    files = {name: list(map(str, value.files)) for name, value in inputs.items() if isinstance(value, Fingerprint)}
    named = {without_folder(name): paths for name, paths in files.items() if paths not in ([], [without_folder(name)])}
    if named != named_files(stamp_path):
        write_versioned(stamp_path.with_suffix(".named"), NAMED_FORMAT, named)


def named_files(stamp_path: Path) -> dict[str, list[str]]:
    path = stamp_path.with_suffix(".named")
    return read_versioned(path, NAMED_FORMAT) if path.exists() else {}


def drafts_in(out: Path, step: str = "*") -> list[Path]:
    return [path for path in (out / STAMPS).glob(f"{step}.*") if re.fullmatch(DRAFT_NAME, path.name)]


def files_under(folder: Path, follow_links: bool = False) -> Iterator[Path]:
    """A folder's files, in order, without hidden folders and without other steps' outputs."""
    for parent, folders, names in os.walk(folder, followlinks=follow_links):
        folders[:] = sorted(f for f in folders if f[0] != "." and not Path(parent, f, STAMPS).exists())
        yield from (Path(parent, name) for name in sorted(names))


class Reads:
    """Annotates an input with the part of it that a step depends on: `Annotated[Path, Reads("text")]`.

    `names` are files in the input folder. `also` lists files that the input points to, such as its audio.
    """

    def __init__(self, *names: str, also: Callable[[Path], Iterator[Path]] | None = None) -> None:
        self.names = names
        self.also = also

    def fingerprints(self, path: Path, own_step: str = "") -> dict[str, str]:
        """`own_step` is the step that asks, where it writes into its own input."""
        folder = path if path.is_dir() else path.parent
        for step in sorted(self._unfinished_steps(path, folder) - {own_step}):
            raise UserError(f"{folder} is unfinished: run its step ({step}) again")
        if not path.exists():
            raise UserError(f"{path} does not exist")
        if not (path.is_dir() or path.is_file()):
            raise UserError(f"{path} is a pipe or a device, and a step reads its inputs twice: give it a file")
        found = {str(path / name): fingerprint_file(path / name) for name in self.names}
        found = found or {str(path): fingerprint(path)}
        if self.also:
            found[f"a file named in {path}"] = fingerprint_files(self.also(path))
        return found

    def _unfinished_steps(self, path: Path, folder: Path) -> set[str]:
        """Those that have yet to write this input for the first time."""
        stamps = folder / STAMPS
        drafted = {draft.stem for draft in drafts_in(folder) if not (draft / "stamp.json").exists()}
        # Version 0.1 wrote in place.
        in_place = {started.stem for started in stamps.glob("*.started")}
        unfinished = set()
        for step in (step for step in drafted | in_place if not (stamps / f"{step}.json").exists()):
            if (stamps / f"{step}{ADDS_FILES}").exists():
                is_needed = f"{STAMPS}/{step}.json" in self.names
            else:
                is_there = any(entry.is_file() and not entry.is_symlink() for entry in folder.iterdir())
                is_needed = step in in_place or not (path.exists() and is_there)
            unfinished |= {step} if is_needed else set()
        return unfinished


@dataclass
class Recipe:
    """Everything that decides a step's output."""

    version: int
    options: dict[str, str]
    inputs: dict[str, str]

    def _essence(self) -> tuple[int, dict[str, str], dict[str, str]]:
        """An option that is not set changes nothing, so a step can gain one and stay up to date.

        Neither does the place of a settings file, which moves with polyspot's own folder.
        """
        options = {name: without_folder(value) for name, value in self.options.items() if value != "None"}
        return self.version, options, {without_folder(name): value for name, value in self.inputs.items()}

    def digest(self) -> str:
        version, options, inputs = self._essence()
        return hashlib.sha1(ascii((version, sorted(options.items()), sorted(inputs.items()))).encode()).hexdigest()[:8]

    def difference(self, old: Recipe) -> str | None:
        (version, options, inputs), (old_version, old_options, old_inputs) = self._essence(), old._essence()
        if version != old_version:
            return "the step has a new version"
        for name in options | old_options:
            # A finished output is as good from either device. Checkpoints are not, so the digest has it.
            if options.get(name) != old_options.get(name) and name != "use-gpu":
                change = f" from {old_options.get(name)} to {options.get(name)}"
                return f"{name} changed" + change * (len(change) <= MAX_SHOWN_CHANGE)
        changed = (name for name in inputs | old_inputs if inputs.get(name) != old_inputs.get(name))
        return next((f"{name} changed" for name in changed), None)


def without_folder(text: str) -> str:
    """Cuts the absolute path of a settings file down to its name."""
    return re.sub(r"(?<!\S)/.*/(?=[^/]+\.toml$)", "", text)


@dataclass
class Stamp:
    """`<step>.json`. `files` are those that the step wrote, each with its size and time."""

    recipe: Recipe
    files: dict[str, str]
    seconds: float = 0.0
    summary: str = ""
    results: list[list[str]] = field(default_factory=list)
    is_overwritten: bool = False
    # Of the files that count by content. Version 0.1 took none.
    digests: dict[str, str] = field(default_factory=dict)

    def add(self, out: Path, path: Path) -> None:
        name = str(path.relative_to(out))
        self.files[name] = size_and_time(path, follow_links=False)
        if not path.is_symlink() and is_hashed(path):
            self.digests[name] = fingerprint_file(path)

    def damage(self, out: Path) -> str | None:
        """Why the files are not the step's whole output any more. A user's edits are no damage, and stay."""
        if self.is_overwritten:
            return "another step has replaced some of its files"
        for name, state in self.files.items():
            if not os.path.lexists(path := out / name):
                return f"{path} is missing"
            if "/" in name and (path.parent / STAMPS).exists() and size_and_time(path, False) != state:
                return f"another step has replaced {path}"
        return None

    def edited(self, out: Path) -> set[str]:
        """The files that someone has changed. In a folder that was copied, their times tell nothing."""
        states = {}
        for name in self.files:
            with suppress(FileNotFoundError, NotADirectoryError):
                if S_ISREG((status := os.lstat(f"{out}/{name}")).st_mode):
                    states[name] = f"{status.st_size}:{status.st_mtime_ns}"
        touched = {name for name in states if states[name] != self.files[name]}

        def differs(name: str) -> bool:
            if name in self.digests:
                return fingerprint_file(out / name) != self.digests[name]
            is_copy = len(touched) == len(states) > 1
            return not is_copy or states[name].split(":")[0] != self.files[name].split(":")[0]

        return set(filter(differs, touched))

    def save(self, path: Path) -> None:
        write_versioned(path, STAMP_FORMAT, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Stamp | None:
        if not path.exists():
            return None
        content = read_versioned(path, STAMP_FORMAT)
        return cls(Recipe(**content.pop("recipe")), **content)
