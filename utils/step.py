"""The step wrapper: command line, log, lock, and a stamp that decides between "up to date" and "redo".

    @step()
    def align(data: Path, model: Path, out: Output, *, beam: float = 10, cmd: Cmd = LOCAL) -> None: ...

    if __name__ == "__main__":
        align.main()

Every Path parameter is an input, except the Output, for which the function gets a draft (utils/drafts.py).
A step may return a summary, which a rerun prints again.
Step files import NumPy, Numba and PyTorch lazily, so that --help and reruns stay quick.
"""

import functools
import inspect
import os
import re
import sys
import time
import typing
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, NamedTuple
lazy import shlex
lazy import shutil
lazy import traceback

from utils import results
from utils.cli import run_command
from utils.drafts import IN_DRAFT, Draft, adopt_work_in_place, finish_swaps, locked, log_folder, with_final_paths
from utils.drafts import final_path as final_path
from utils.errors import UserError
from utils.files import note_full_disks
from utils.stamps import ADDS_FILES, STAMPS, Reads, Recipe, Stamp, fingerprint_file, note_named_files
lazy from utils.datadir import moves_with_work
lazy from utils.language import language_files
lazy from utils.ownership import ForeignFilesError, back_up_edits, spare_foreign_files
lazy from utils.staleness import Staleness

OUTPUT = "the folder that the step writes"
UNSTAMPED = "changes how the work is done, and not its result"
LANGUAGE = "a language code, which stands for its file in conf/lang and its learnt alphabet"

Output = Annotated[Path, OUTPUT]
Cmd = Annotated[str, UNSTAMPED]
JobCount = Annotated[int | None, UNSTAMPED]
LanguageCode = Annotated[str, LANGUAGE]
LOCAL = "utils/run.py"
QUICK_SECONDS = 60


class _Running(NamedTuple):
    output: Path
    scratch: Path
    log: Path


_running: ContextVar[_Running] = ContextVar("running")


def scratch() -> Path:
    """The running step's folder for checkpoints and temporary files.

    A rerun with the same inputs and options finds it as an interruption left it. It goes once the step is done.
    """
    _running.get().scratch.mkdir(parents=True, exist_ok=True)
    return _running.get().scratch


def draft_output() -> Path:
    """Where a step writes the files that it adds to one of its inputs."""
    return _running.get().output


def publish_now(path: Path) -> Path:
    """Show a list of faults that the step is about to refuse for, at its final path if that is free. Returns where."""
    if os.path.lexists(final := final_path(path)) or not final.parent.exists():
        return path
    final.symlink_to(os.path.relpath(path, final.parent))
    return final


def _unpublish(out: Path) -> None:
    for path in out.iterdir():
        if path.is_symlink() and re.match(IN_DRAFT, str(path.readlink())):
            path.unlink()


@contextmanager
def working_in(output: Path, scratch: Path, log: Path) -> Iterator[None]:
    """Make `say`, `scratch` and `draft_output` serve a step."""
    token = _running.set(_Running(output, scratch, log))
    try:
        yield
    finally:
        _running.reset(token)


def say(message: str) -> None:
    """Tell the user something, on the terminal and in the running step's log."""
    _show(f"  {with_final_paths(message)}")
    _log(with_final_paths(message))


def _show(line: str) -> None:
    """In one write, since the languages' steps share a terminal."""
    print(f"{line}\n", end="", file=sys.stderr, flush=True)


def _log(message: str) -> None:
    if running := _running.get(None):
        with running.log.open("a", encoding="utf-8", errors="backslashreplace") as stream:
            print(message, file=stream)


def step_log(out: Path, name: str) -> Path:
    return log_folder(out) / f"{name}.step.log"


class Step[**P]:
    def __init__(self, function: Callable[P, str | None], version: int, is_deliverable: bool) -> None:
        functools.update_wrapper(self, function)
        self.function, self.name = function, function.__name__
        self.version, self.is_deliverable = version, is_deliverable

    @functools.cached_property
    def _marks(self) -> dict[str, list[Any]]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        return {name: _marks(hints[name]) for name in inspect.signature(self.function).parameters}

    @property
    def _output_name(self) -> str:
        return next(name for name, marks in self._marks.items() if OUTPUT in marks)

    def _reads(self, name: str) -> Reads | None:
        """An output that has this is an input too, to which the step adds files."""
        return next((mark for mark in self._marks[name] if isinstance(mark, Reads)), None)

    def main(self) -> None:
        run_command(functools.wraps(self.function)(lambda **arguments: self(**arguments)))  # type: ignore[call-arg]

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> str:
        """Bring the output up to date, and return the summary."""
        call = inspect.signature(self.function).bind(*args, **kwargs)
        call.apply_defaults()
        out: Path = call.arguments[self._output_name]
        caller = _running.get(None)
        if caller and any(out.absolute().is_relative_to(top.absolute()) for top in (caller.output, caller.scratch)):
            # It makes a part of its caller's output, which the caller's stamp covers.
            out.mkdir(parents=True, exist_ok=True)
            with working_in(out, own_scratch := caller.scratch / f"{self.name}.{out.name}", caller.log):
                summary = self.function(*args, **kwargs) or ""
            shutil.rmtree(own_scratch, ignore_errors=True)
            return summary
        stamp_path = out / STAMPS / f"{self.name}.json"
        _name_from_work_directory(call.arguments, stamp_path)
        recipe = self._recipe(call.arguments, out)
        if self.is_deliverable and (reason := Staleness().behind(recipe.inputs)):
            raise UserError(f"{reason}: run its stage again, and those after it")
        with _leaving_no_trace(out), locked(out):
            # A step that another one calls speaks only to its caller's log.
            stamp = self._update(call, recipe, stamp_path, _log if caller else _show)
            if not self.is_deliverable:
                note_named_files(stamp_path, recipe.inputs)
        if stamp.summary and not caller:
            print(f"{stamp.summary}\n", end="", flush=True)
        results.publish(stamp.results, 0.0 if caller else stamp.seconds)
        results.note_step(stamp_path, fingerprint_file(stamp_path))
        return stamp.summary

    def _recipe(self, arguments: dict[str, Any], out: Path) -> Recipe:
        recipe = Recipe(self.version, {}, {})
        for name, value in arguments.items():
            marks, reads = self._marks[name], self._reads(name)
            if UNSTAMPED in marks or (OUTPUT in marks and not reads):
                continue
            items = value if isinstance(value, list | tuple) else [value]
            recipe.options[name.replace("_", "-")] = " ".join(map(str, items))
            for item in items:
                if isinstance(item, Path):
                    if OUTPUT not in marks and out.resolve() == item.resolve():
                        raise UserError(f"{out} is an input too: name another output folder")
                    for folder in (item, item.parent):
                        finish_swaps(folder)
                    recipe.inputs |= (reads or Reads()).fingerprints(item, self.name if OUTPUT in marks else "")
                elif LANGUAGE in marks and item:
                    for what, path in language_files(item).items():
                        # The step that learns an alphabet does not read it.
                        if path.parent.resolve() != out.resolve():
                            recipe.inputs[what] = fingerprint_file(path)
        return recipe

    def _update(
        self, call: inspect.BoundArguments, recipe: Recipe, path: Path, announce: Callable[[str], None]
    ) -> Stamp:
        out = path.parent.parent
        if self._reads(self._output_name):
            path.with_suffix(ADDS_FILES).touch()
        adopt_work_in_place(out, self.name)
        _unpublish(out)
        old, draft = Stamp.load(path), Draft.of(out, self.name, recipe)
        reason = old and (recipe.difference(old.recipe) or old.damage(out))
        if old and not reason:
            announce(f"{self.name}: {out} is up to date")
            if self.is_deliverable:
                draft.drop_others()
            return old
        if stamp := draft.completed():
            announce(f"{self.name}: {out} gets back what was made earlier from these inputs and options")
        else:
            announce(f"{self.name}: {out}" + (f" again, because {reason}" if reason else ""))
            stamp = self._write(call, recipe, draft)
        if spare_foreign_files(out, draft.output, stamp):
            stamp.save(draft.stamp_path)
        for copy in back_up_edits(out, {*stamp.files, *(old.files if old else ())}):
            _show(f"  a file that was edited by hand is replaced, and kept as {copy}")
        draft.swap_in(keeps_former=not self.is_deliverable)
        return stamp

    def _write(self, call: inspect.BoundArguments, recipe: Recipe, draft: Draft) -> Stamp:
        draft.begin()
        log = step_log(draft.out, self.name)
        log.parent.mkdir(exist_ok=True)
        log.write_text(f"# {shlex.join(sys.argv)}\n", encoding="utf-8", errors="replace")
        if not self._reads(self._output_name):
            call.arguments[self._output_name] = draft.output
        start = time.monotonic()
        with working_in(draft.output, draft.scratch, log), results.collecting() as rows:
            try:
                summary = with_final_paths(self.function(*call.args, **call.kwargs) or "")
            except Exception as error:
                _explain(error, log)
                raise
            stamp = Stamp(recipe, {}, time.monotonic() - start, summary, rows)
            _log(f"{summary}\n# finished in {stamp.seconds:.1f} s".lstrip())
        draft.complete(stamp)
        return stamp


def _name_from_work_directory(arguments: dict[str, Any], stamp_path: Path) -> None:
    """Inputs in its data/ move with it. One that the stamp names in full stays so, since a change would redo it."""

    def renamed(item: Any) -> Any:
        if not (isinstance(item, Path) and item.is_absolute() and moves_with_work(item)):
            return item
        is_known = (old := Stamp.load(stamp_path)) and any(str(item) in each for each in old.recipe.options.values())
        return item if is_known else item.relative_to(Path.cwd())

    for name, value in arguments.items():
        arguments[name] = list(map(renamed, value)) if isinstance(value, list) else renamed(value)


@contextmanager
def _leaving_no_trace(out: Path) -> Iterator[None]:
    """In someone's own folder, when it is refused. A draft that took long stays, and is used if the files make way."""
    is_new_here, start = not (out / STAMPS).exists(), time.monotonic()
    try:
        yield
    except ForeignFilesError as error:
        if is_new_here and time.monotonic() - start < QUICK_SECONDS:
            error.__notes__ = []
            _unpublish(out)
            for folder in (log_folder(out), out / STAMPS):
                shutil.rmtree(folder, ignore_errors=True)
        raise


def _explain(error: Exception, log: Path) -> None:
    # The disk may be what failed.
    with suppress(OSError):
        _log(traceback.format_exc())
    if isinstance(error, UserError):
        # The user knows the folder by its own name. A file in the draft is found only there.
        error.args = (re.sub(rf"/{IN_DRAFT}(?!/)", "", str(error)),)
    if not getattr(error, "__notes__", None):
        error.add_note(f"  command: {shlex.join(sys.argv)}\n  log: {log.absolute()}")
    note_full_disks(error, [log.parent.parent])


def _marks(annotation: Any) -> list[Any]:
    """The Annotated metadata of a type, also inside a list or an optional."""
    found = list(getattr(annotation, "__metadata__", ()))
    return found or [mark for member in typing.get_args(annotation) for mark in _marks(member)]


def step[**P](version: int = 1, is_deliverable: bool = False) -> Callable[[Callable[P, str | None]], Step[P]]:
    """Make a function a step. Raise `version` when the same inputs would give another output.

    A deliverable is an output that people pass on: it refuses stale inputs, and hides no former copy of itself.
    """
    return lambda function: Step(function, version, is_deliverable)
