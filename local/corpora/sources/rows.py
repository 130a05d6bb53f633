"""The rows of a table with a header: TSV or CSV, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from utils.errors import UserError
from utils.files import numbered_lines
from utils.problems import Problems

SEPARATORS = "\t,;|"
MAX_TITLE_LINES = 30


class Rows(NamedTuple):
    """The columns' names and where they stand, and each row's `file:line` with its cells by name."""

    where: str
    names: list[str]
    rows: list[tuple[str, dict[str, str]]]


def column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"\((s|sec|seconds)\)", "", cell.lower())))


def read_rows(path: Path, audio_names: Collection[str], known: Collection[str], problems: Problems) -> Rows:
    """The header has one of `audio_names`. A title may too, so it is the first line with the most `known` names."""
    lines = list(numbered_lines(path))
    headers = [
        (at, separator, cells)
        for at in range(min(len(lines), MAX_TITLE_LINES))
        for separator in SEPARATORS
        if (cells := _split_record(lines, at, separator, 1)[0]) and set(map(column_name, cells)) & set(audio_names)
    ]
    if not headers:
        start = f"; line {lines[0][0]} is {lines[0][1][:80]!r}" if lines else ""
        raise UserError(f"{path} has no header row that names a column audio{start}")
    at, separator, header = max(headers, key=lambda line: len(set(map(column_name, line[2])) & set(known)))
    names = list(map(column_name, header))
    records = _records(path, lines[at + 1 :], separator, header, problems)
    return Rows(f"{path}:{lines[at][0]}", names, [(at, dict(zip(names, row, strict=False))) for at, row in records])


def _records(
    path: Path, lines: list[tuple[int, str]], separator: str, header: list[str], problems: Problems
) -> Iterator[tuple[str, list[str]]]:
    at = 0
    while at < len(lines):
        where = f"{path}:{lines[at][0]}"
        cells, used = _split_record(lines, at, separator, len(header))
        at += used
        if cells is None:
            problems.refuse("quotes that don't pair up (a quote inside a cell is written twice)", where)
        elif any(cells[len(header) :]):
            problems.refuse(f"more cells than the header has (put text with {separator!r} in quotes)", where)
        elif any(cells) and cells != header:
            yield where, cells + [""] * (len(header) - len(cells))


def _split_record(lines: list[tuple[int, str]], at: int, separator: str, width: int) -> tuple[list[str] | None, int]:
    """The cells of the record that starts on this line, and the number of lines that it takes."""
    line = lines[at][1]
    plain = [cell.strip() for cell in line.split(separator)]
    if '"' not in line:
        return plain, 1
    following = (lines[index][1] + "\n" for index in range(at, len(lines)))
    reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        cells = []
    # A stray quote must not swallow the rows below it, up to the next one.
    swallows = any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells)
    if cells and not swallows:
        return [cell.strip() for cell in cells], reader.line_num
    return (plain if separator == "\t" or len(plain) == width else None), 1
