"""Tab-separated tables, in which users' text stays text for a spreadsheet and for a CSV reader.

A cell with a quote or a tab is quoted, and one that a spreadsheet would run as a formula gets an apostrophe before it.
"""

import csv
import functools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TextIO

from utils.errors import UserError
from utils.files import MAX_LINE_CHARACTERS, numbered_lines, replacing

type Row = Iterable[object]

# Text that has an apostrophe there already gets one more, so that reading gives it back. A negative number is safe.
_FORMULA = re.compile(r"(?!-(\d+(\.\d+)?(e[-+]?\d+)?|inf)\Z)['\s]*[-+=@－＋＝＠]", re.ASCII)
_BANNER = "# polyspot {}, format "


def print_rows(rows: Iterable[Row], stream: TextIO) -> None:
    """A row is one line: a line break in a cell becomes a space."""
    csv.writer(stream, delimiter="\t", lineterminator="\n").writerows(map(_escaped, row) for row in rows)


def write_rows(path: Path, header: Row, rows: Iterable[Row], *, kind: str = "", version: int = 0) -> None:
    """A table with a `kind` begins with a line that names it and its format's version."""
    banner = [[f"{_BANNER.format(kind)}{version}"]] if kind else []
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        print_rows(chain(banner, [header], rows), stream)


def read_rows(path: Path, *, escaped: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each line's number and cells, from the first line on. If not `escaped`, quotes and apostrophes are plain text."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    for number, line in numbered_lines(path):
        cells = line.split("\t")
        if escaped and '"' in line:
            # Another program's lone quote is plain text too.
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter="\t", strict=True))
        if escaped and "'" in line:
            cells = list(map(_unescaped, cells))
        yield number, cells


def read_records(path: Path) -> Iterator[dict[str, str]]:
    """The rows under the header, by column."""
    rows = (cells for _, cells in read_rows(path))
    header = next(rows, [])
    return (dict(zip(header, cells, strict=True)) for cells in rows)


def table_version(path: Path, kind: str, newest: int) -> int | None:
    """The version in the table's first line, if that names one."""
    first = next(read_rows(path), (1, [""]))[1][0].strip()
    if (found := first.removeprefix(_BANNER.format(kind))) == first:
        return None
    if found not in map(str, range(1, newest + 1)):
        raise UserError(f"{path} has format {found}, and this polyspot reads up to format {newest}: upgrade polyspot")
    return int(found)


def _unescaped(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _escaped(cell: object) -> object:
    return _escaped_text(cell) if isinstance(cell, str) else cell


@functools.lru_cache(1 << 16)
def _escaped_text(cell: str) -> str:
    """Cached, since a table of hits repeats its queries, recordings and times."""
    text = cell.replace("\r", " ").replace("\n", " ")
    return f"'{text}" if _FORMULA.match(text) else text
