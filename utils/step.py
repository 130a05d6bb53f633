"""The step wrapper: command line, log, lock, and a stamp that decides between "up to date" and "redo".

    @step()
    def align(data: Path, model: Path, out: Output, *, beam: float = 10, cmd: Cmd = LOCAL) -> None: ...

    if __name__ == "__main__":
        align.main()

Every Path parameter is an input, except the Output. A step may return a summary, which a rerun prints again.
Step files import NumPy, Numba and PyTorch lazily, so that --help and reruns stay quick.
"""

import fcntl
import functools
import inspect
import os
import shlex
import shutil
import sys
import time
import typing
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any
lazy import traceback

from utils import results
from utils.cli import run_command
from utils.errors import UserError
from utils.set_aside import SetAside
from utils.stamps import STAMPS, Reads, Recipe, Stamp, files_under, size_and_time
lazy from utils.language import language_file

OUTPUT = "the folder that the step writes"
UNSTAMPED = "changes how the work is done, and not its result"
LANGUAGE = "a language code, which stands for its file in conf/lang"

Output = Annotated[Path, OUTPUT]
Cmd = Annotated[str, UNSTAMPED]
JobCount = Annotated[int | None, UNSTAMPED]
LanguageCode = Annotated[str, LANGUAGE]
LOCAL = "utils/run.py"
NEARLY_FULL_BYTES = 10 << 20

_running: ContextVar[tuple[Path, str]] = ContextVar("running")


def scratch() -> Path:
    """The running step's folder for checkpoints and temporary files.

    It survives an interruption for as long as inputs and options stay the same, and goes once the step is done.
    """
    out, name = _running.get()
    folder = out / STAMPS / f"{name}.scratch"
    folder.mkdir(exist_ok=True)
    return folder


def continue_step(out: Path, name: str) -> None:
    """Make `say` and `scratch` serve a step whose work this process does for it."""
    _running.set((out, name))


def say(message: str) -> None:
    """Tell the user something, on the terminal and in the running step's log."""
    _show(f"  {message}")
    _log(message)


def _show(line: str) -> None:
    """In one write, since the languages' steps share a terminal."""
    print(f"{line}\n", end="", file=sys.stderr, flush=True)


def _log(message: str) -> None:
    if running := _running.get(None):
        with _log_path(*running).open("a", encoding="utf-8") as stream:
            print(message, file=stream)


def _log_path(out: Path, name: str) -> Path:
    return out / "log" / f"{name}.step.log"


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    """Jobs inherit the lock, so that a rerun after `kill -9` waits for those that are left."""
    (out / STAMPS).mkdir(parents=True, exist_ok=True)
    with (out / STAMPS / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"  waiting for another process that is writing {out}", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.set_inheritable(lock.fileno(), True)
        yield


def _listing(out: Path) -> dict[str, str]:
    files = {path.relative_to(out): path for path in files_under(out) if path.exists()}
    return {str(name): size_and_time(path) for name, path in files.items() if name.parts[0] != "log"}


def _forget_overwritten(out: Path, written: Set[str]) -> None:
    """Another step that wrote some of these files is no longer up to date."""
    for path in (out / STAMPS).glob("*.json"):
        if (other := Stamp.load(path)) and other.files.keys() & written:
            path.unlink()


def take_over(folder: Path) -> None:
    """Clear a folder inside a step's output if it was an output itself: its stamp would stand for the new files."""
    if (folder / STAMPS).exists():
        shutil.rmtree(folder)


class Step[**P]:
    def __init__(self, function: Callable[P, str | None], version: int) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.version = version
        self.name = function.__name__

    def main(self) -> None:
        run_command(functools.wraps(self.function)(lambda **arguments: self(**arguments)))  # type: ignore[call-arg]

    def once(self, *args: P.args, **kwargs: P.kwargs) -> None:
        """Run for an output that is temporary: with no stamp, no lock and no announcement."""
        hints = typing.get_type_hints(self.function, include_extras=True)
        arguments = inspect.signature(self.function).bind(*args, **kwargs).arguments
        out = next(value for name, value in arguments.items() if OUTPUT in _marks(hints[name]))
        for folder in (STAMPS, "log"):
            (out / folder).mkdir(parents=True, exist_ok=True)
        token = _running.set((out, self.name))
        try:
            self.function(*args, **kwargs)
        finally:
            _running.reset(token)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> None:
        call = inspect.signature(self.function).bind(*args, **kwargs)
        call.apply_defaults()
        hints = typing.get_type_hints(self.function, include_extras=True)
        marks = {name: _marks(hints[name]) for name in call.arguments}
        out_name = next(name for name in marks if OUTPUT in marks[name])
        out: Path = call.arguments[out_name]
        is_guest = any(isinstance(mark, Reads) for mark in marks[out_name])
        recipe = self._recipe(call.arguments, marks, out)
        # A step that another one calls speaks only to its caller's log.
        is_nested = _running.get(None) is not None
        announce = _log if is_nested else _show
        with _locked(out):
            if is_guest:
                (out / STAMPS / f"{self.name}.guest").touch()
            stamp = Stamp.load(out / STAMPS / f"{self.name}.json")
            reason = _why_redo(recipe, stamp, out) if stamp else None
            if stamp and not reason:
                (out / STAMPS / f"{self.name}.started").unlink(missing_ok=True)
                announce(f"{self.name}: {out} is up to date")
            else:
                announce(f"{self.name}: {out}" + (f" again, because {reason}" if reason else ""))
                stamp = self._run(lambda: self.function(*args, **kwargs), recipe, stamp, out)
        if stamp.summary and not is_nested:
            print(f"{stamp.summary}\n", end="", flush=True)
        results.publish(stamp.results, 0.0 if is_nested else stamp.seconds)

    def _recipe(self, arguments: dict[str, Any], marks: dict[str, list[Any]], out: Path) -> Recipe:
        recipe = Recipe(self.version, {}, {})
        for name, value in arguments.items():
            reads = next((mark for mark in marks[name] if isinstance(mark, Reads)), None)
            if UNSTAMPED in marks[name] or (OUTPUT in marks[name] and not reads):
                continue
            items = value if isinstance(value, list | tuple) else [value]
            recipe.options[name.replace("_", "-")] = " ".join(map(str, items))
            for item in items:
                if OUTPUT in marks[name] and reads:
                    recipe.inputs |= reads.fingerprints(item, self.name)
                elif isinstance(item, Path):
                    if out.resolve() == item.resolve():
                        raise UserError(f"{out} is an input too: name another output folder")
                    recipe.inputs |= (reads or Reads()).fingerprints(item)
                elif LANGUAGE in marks[name] and item and (path := language_file(item)):
                    recipe.inputs[f"the file of language {item}"] = Reads().fingerprints(path)[str(path)]
        return recipe

    def _run(self, work: Callable[[], str | None], recipe: Recipe, old: Stamp | None, out: Path) -> Stamp:
        done, started = (out / STAMPS / f"{self.name}.{state}" for state in ("json", "started"))
        attempt = interrupted = Stamp.load(started)
        token, former = _running.set((out, self.name)), SetAside(out, out / STAMPS / f"{self.name}.former")
        try:
            if attempt is None or attempt.recipe != recipe or old:
                former.take([out / STAMPS / f"{self.name}.scratch"])
                # What the step wrote before goes, unless someone has edited it since.
                stale = {name for name, now in _listing(out).items() if old and old.files.get(name) == now}
                before = attempt.files if attempt else _listing(out)
                attempt = Stamp(recipe, {name: state for name, state in before.items() if name not in stale})
                attempt.save(started)
                former.take([done, *(out / name for name in stale)])
                former.watch()
            log = _log_path(out, self.name)
            log.parent.mkdir(exist_ok=True)
            log.write_text(f"# {shlex.join(sys.argv)}\n", encoding="utf-8", errors="replace")
            start = time.monotonic()
            try:
                with results.collecting() as rows:
                    summary = work() or ""
            except Exception as error:
                if isinstance(error, UserError) and former.can_put_back():
                    self._withdraw(former, interrupted, started)
                self._explain(error, log)
                raise
            seconds = time.monotonic() - start
            _log(f"{summary}\n# finished in {seconds:.1f} s".lstrip())
            shutil.rmtree(scratch())
            written = {name: now for name, now in _listing(out).items() if attempt.files.get(name) != now}
            _forget_overwritten(out, written.keys())
            stamp = Stamp(recipe, written, seconds, summary, rows)
            stamp.save(done)
            started.unlink()
            return stamp
        finally:
            former.drop()
            _running.reset(token)

    @staticmethod
    def _withdraw(former: SetAside, interrupted: Stamp | None, started: Path) -> None:
        """The step has refused its arguments before it wrote anything, so the folder becomes what it was."""
        shutil.rmtree(scratch())
        if interrupted:
            # First, so that its checkpoints never lie under another attempt's stamp.
            interrupted.save(started)
        former.put_back()
        if not interrupted:
            started.unlink()

    @staticmethod
    def _explain(error: Exception, log: Path) -> None:
        # The disk may be what failed.
        with suppress(OSError):
            _log(traceback.format_exc())
        if not getattr(error, "__notes__", None):
            error.add_note(f"  command: {shlex.join(sys.argv)}\n  log: {log.absolute()}")
        # Kaldi says only that a write failed.
        if shutil.disk_usage(log.parent).free < NEARLY_FULL_BYTES:
            error.add_note(f"  the disk has no space left in {log.parent.parent}: free some, and run this again")


def _marks(annotation: Any) -> list[Any]:
    """The Annotated metadata of a type, also inside a list or an optional."""
    found = list(getattr(annotation, "__metadata__", ()))
    return found or [mark for member in typing.get_args(annotation) for mark in _marks(member)]


def _why_redo(recipe: Recipe, stamp: Stamp, out: Path) -> str | None:
    missing = (f"{out / name} is missing" for name in stamp.files if not (out / name).exists())
    # Most edits are the user's, and stay. These are by a step that took a folder of this one's as its own output.
    replaced = (
        f"another step has replaced {out / name}"
        for name, state in stamp.files.items()
        if "/" in name and ((out / name).parent / STAMPS).exists() and size_and_time(out / name) != state
    )
    return recipe.difference(stamp.recipe) or next(missing, None) or next(replaced, None)


def step[**P](version: int = 1) -> Callable[[Callable[P, str | None]], Step[P]]:
    """Make a function a step. Raise `version` when the same inputs would give another output."""
    return lambda function: Step(function, version)
