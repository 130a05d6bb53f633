"""The figures that a recipe measures. Steps call `record`; each stage's rows end up in results.tsv."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from utils.tsv import print_rows, read_rows, write_rows

STEP_ROW = "step"

_collectors: list[list[list[str]]] = []


class Result(NamedTuple):
    task: str
    system: str
    language: str
    set: str
    subset: str
    metric: str
    value: float


def record(
    task: str, system: str, language: str, set_name: str, metric: str, value: float, subset: str = "all"
) -> None:
    """Note a figure. It is kept in the step's stamp, so an up-to-date step reports it again."""
    publish([[task, system, language, set_name, subset, metric, f"{value:.6g}"]])


@contextmanager
def collecting() -> Iterator[list[list[str]]]:
    _collectors.append([])
    try:
        yield _collectors[-1]
    finally:
        _collectors.pop()


def publish(rows: list[list[str]], seconds: float = 0.0) -> None:
    """Hand rows to the running step or, outside any, to the file that run.sh has opened for this stage."""
    if _collectors:
        _collectors[-1].extend(rows)
    elif stage_file := os.environ.get("POLYSPOT_STAGE_RESULTS"):
        timing = [["time", Path(stage_file).stem, "all", "all", "all", "seconds", f"{seconds:.2f}"]] if seconds else []
        append_rows(Path(stage_file), rows + timing)


def append_rows(path: Path, rows: list[list[str]]) -> None:
    with path.open("a", encoding="utf-8", newline="") as stream:
        print_rows(rows, stream)


def note_step(stamp: Path, fingerprint: str) -> None:
    """A stage's file also lists the stamps that its rows come from, to tell later whether they still hold."""
    if not _collectors:
        publish([[STEP_ROW, str(stamp), fingerprint]])


def steps_noted(path: Path) -> dict[Path, str]:
    return {Path(row[1]): row[2] for _, row in read_rows(path) if row[0] == STEP_ROW}


def read_results(path: Path) -> list[Result]:
    rows = (row for _, row in read_rows(path) if len(row) == len(Result._fields) and tuple(row) != Result._fields)
    return [Result._make([*row[:-1], float(row[-1])]) for row in rows]


def write_results(path: Path, rows: Iterable[Result]) -> None:
    write_rows(path, Result._fields, ([*row[:-1], f"{row.value:.6g}"] for row in rows))
