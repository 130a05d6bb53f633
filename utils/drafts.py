"""A step writes a draft, which is swapped into its output folder only when it is complete.

A draft is OUT/.stamps/<step>.<digest of its recipe>/, with output/, scratch/ and, once complete, stamp.json.
The output that a swap replaces becomes a complete draft itself, so that going back to its recipe is another swap.
"""

import fcntl
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
lazy import mmap
lazy import shutil

from utils.files import all_files, replacing
from utils.stamps import DRAFT_NAME, STAMPS, Recipe, Stamp, drafts_in, files_under
lazy from utils.ownership import stamps_listing

IN_DRAFT = rf"{re.escape(STAMPS)}/{DRAFT_NAME}/output"
# Besides the output that was replaced last, one draft is kept if it took this long.
COSTLY_SECONDS = 300
MAX_SHARE_OF_FREE_SPACE = 0.1
TEXT_SAMPLE_BYTES = 4096


def with_final_paths(text: str) -> str:
    return re.sub(IN_DRAFT, ".", re.sub(rf"/{IN_DRAFT}|{IN_DRAFT}/", "", text))


def final_path(path: Path) -> Path:
    """Where a path in a draft's output will be after the swap."""
    return Path(with_final_paths(str(path)))


def log_folder(folder: Path) -> Path:
    """Logs are not drafted. A log/ that was in the output folder before polyspot came is left alone."""
    out, *inside = (Path(part.lstrip("/") if n else part) for n, part in enumerate(re.split(IN_DRAFT, str(folder))))
    return Path(out / STAMPS / "log" if (out / STAMPS / "log").exists() else out / "log", *inside)


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Jobs inherit the lock, so that a rerun after `kill -9` waits for those that are left."""
    has_foreign_logs = (out / "log").exists() and not (out / STAMPS).exists()
    (out / STAMPS / ("log" if has_foreign_logs else "")).mkdir(parents=True, exist_ok=True)
    with (out / STAMPS / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"  waiting for another process that is writing {out}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.set_inheritable(lock.fileno(), True)
        for draft in _being_swapped(out):
            draft.finish_swap()
        yield


def finish_swaps(folder: Path) -> None:
    """Complete a swap that `kill -9` has cut short, before the folder is read."""
    if _being_swapped(folder):
        with locked(folder):
            pass


def _being_swapped(out: Path) -> list[Draft]:
    return [Draft(marker.parent) for marker in (out / STAMPS).glob("*/swapping")]


def _move(source: Path, target: Path) -> None:
    if os.path.lexists(source):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(source, target)


@dataclass(frozen=True)
class Draft:
    folder: Path

    @classmethod
    def of(cls, out: Path, step: str, recipe: Recipe) -> Draft:
        return cls(out / STAMPS / f"{step}.{recipe.digest()}")

    @property
    def out(self) -> Path:
        return self.folder.parent.parent

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    @property
    def stamp_path(self) -> Path:
        return self.folder / "stamp.json"

    def completed(self) -> Stamp | None:
        stamp = Stamp.load(self.stamp_path)
        return stamp if stamp and not stamp.damage(self.output) else None

    def begin(self) -> None:
        """Take up what an interrupted run left. Only one other unfinished draft stays: the one with most work in it."""
        if self.stamp_path.exists():
            shutil.rmtree(self.folder)
        _drop(sorted((other for other in self._others() if not other.stamp_path.exists()), key=Draft._seconds)[:-1])
        self.output.mkdir(parents=True, exist_ok=True)
        (self.folder / "started").open("a").close()

    def complete(self, stamp: Stamp) -> None:
        """Tables such as feats.scp name files of the draft, and must name them as they will be."""
        for path in all_files(self.output):
            if path.match(".*.tmp"):
                path.unlink()
            else:
                _correct_paths(path)
                stamp.add(self.output, path)
        stamp.save(self.stamp_path)
        shutil.rmtree(self.scratch, ignore_errors=True)

    def swap_in(self, keeps_former: bool) -> None:
        """The marker names the draft that the former output becomes, if it is worth keeping."""
        old, former = Stamp.load(self.folder.with_suffix(".json")), None
        if old and keeps_former and not old.damage(self.out) and not self._nested_stamps(old):
            former = Draft.of(self.out, self.folder.stem, old.recipe)
            _drop([former])
        with replacing(self.folder / "swapping") as marker:
            marker.write_text(former.folder.name if former else "")
        try:
            self.finish_swap()
        except KeyboardInterrupt:
            self.finish_swap()
            raise
        others = sorted((other for other in self._others() if other != former), key=Draft._seconds)
        kept = [other for other in others[-1:] if keeps_former and other._seconds() >= COSTLY_SECONDS]
        room = MAX_SHARE_OF_FREE_SPACE * shutil.disk_usage(self.out).free
        _drop(other for other in self._others() if other not in [former, *kept] or other._bytes() > room)

    def finish_swap(self) -> None:
        """Only renames, and each can be done again: whoever finds the marker takes over."""
        marker, current = self.folder / "swapping", self.folder.with_suffix(".json")
        if marker.exists() and (new := Stamp.load(self.stamp_path)):
            former = Draft(self.folder.with_name(name) if (name := marker.read_text()) else self.folder / "former")
            old = Stamp.load(current) or Stamp(new.recipe, {})
            self._displace_others(new, old)
            for name in old.files.keys() - new.files.keys():
                _move(self.out / name, former.output / name)
                with suppress(OSError):
                    os.removedirs((self.out / name).parent)
            for parent, _, _ in self.output.walk():
                (self.out / parent.relative_to(self.output)).mkdir(exist_ok=True)
            for name in new.files:
                if os.path.lexists(self.output / name):
                    _move(self.out / name, former.output / name)
                    _move(self.output / name, self.out / name)
            _move(current, former.stamp_path)
            self.stamp_path.replace(current)
        marker.unlink(missing_ok=True)
        if (link := self.folder.with_suffix(".scratch")).is_symlink():
            link.unlink()
        _drop([self])

    def _nested_stamps(self, old: Stamp) -> set[Path]:
        """Of the outputs in subfolders that this step writes too."""
        names = [*old.files, *(str(path.relative_to(self.output)) for path in all_files(self.output))]
        found, out = stamps_listing(self.out / name for name in names).values(), Path(os.path.abspath(self.out))  # noqa: PTH100
        return {path for paths in found for path in paths if out in path.parent.parent.parents}

    def _displace_others(self, new: Stamp, old: Stamp) -> None:
        """A step that shares the folder loses the files, and is out of date. One in a subfolder loses all of it."""
        for path in self.folder.parent.glob("*.json"):
            other = Stamp.load(path)
            if other and path.stem != self.folder.stem and other.files.keys() & new.files.keys():
                other.files = {name: state for name, state in other.files.items() if name not in new.files}
                other.is_overwritten = True
                other.save(path)
        for path in self._nested_stamps(old):
            if other := Stamp.load(path):
                for name in other.files.keys() - other.edited(path.parent.parent):
                    (path.parent.parent / name).unlink(missing_ok=True)
                path.unlink()
            if not any(path.parent.glob("*.json")):
                shutil.rmtree(path.parent, ignore_errors=True)

    def drop_others(self) -> None:
        _drop(self._others())

    def _others(self) -> list[Draft]:
        return [Draft(folder) for folder in drafts_in(self.out, self.folder.stem) if folder != self.folder]

    def _bytes(self) -> int:
        return sum(path.lstat().st_size for path in all_files(self.folder))

    def _seconds(self) -> float:
        if stamp := Stamp.load(self.stamp_path):
            return stamp.seconds
        if not (started := self.folder / "started").exists():
            return 0.0
        return max(path.lstat().st_mtime for path in all_files(self.folder)) - started.stat().st_mtime


def _drop(drafts: Iterable[Draft]) -> None:
    for draft in list(drafts):
        # First, so that half of it is never taken for the whole.
        draft.stamp_path.unlink(missing_ok=True)
        shutil.rmtree(draft.folder, ignore_errors=True)


def _correct_paths(path: Path) -> None:
    if path.is_symlink():
        return
    with path.open("rb") as stream:
        if not (start := stream.read(TEXT_SAMPLE_BYTES)) or b"\0" in start:
            return
        with mmap.mmap(stream.fileno(), 0, prot=mmap.PROT_READ) as content:
            if content.find(STAMPS.encode()) < 0:
                return
    with replacing(path) as temporary:
        temporary.write_bytes(os.fsencode(with_final_paths(os.fsdecode(path.read_bytes()))))


def adopt_work_in_place(out: Path, step: str) -> None:
    """Version 0.1 wrote in place. What it left unfinished becomes a draft, whose checkpoints then resume."""
    started, scratch = (out / STAMPS / f"{step}.{state}" for state in ("started", "scratch"))
    if not (attempt := Stamp.load(started)):
        return
    if not started.with_suffix(".json").exists():
        draft = Draft.of(out, step, attempt.recipe)
        written = [p for p in files_under(out) if str(p.relative_to(out)) not in attempt.files]
        for path in set(written) - set(files_under(out / "log")) - stamps_listing(written).keys():
            _move(path, draft.output / path.relative_to(out))
        if scratch.exists() and not scratch.is_symlink():
            _move(scratch, draft.scratch)
            # Its files name each other.
            scratch.symlink_to(draft.scratch.relative_to(scratch.parent))
    shutil.rmtree(started.with_suffix(".former"), ignore_errors=True)
    started.unlink()
