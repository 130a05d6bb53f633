"""The rows of a table: TSV or CSV, as programs write them and as spreadsheets save them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from local.corpora.sources.columns import COLUMNS, KNOWN_NAMES, TimeColumns, column_name
from local.corpora.sources.finding import find_audio, table_folders
from utils.errors import UserError
from utils.files import numbered_lines
from utils.problems import Problems
from utils.text.columns import split_cells

SEPARATORS = "\t,;|"
MAX_TITLE_LINES = 30


class Rows(NamedTuple):
    """The columns' names and where they stand, and each row's `file:line` with its cells by name."""

    where: str
    names: list[str]
    rows: list[tuple[str, dict[str, str]]]

    def values(self, name: str) -> set[str]:
        return {cells.get(name, "") for _, cells in self.rows} if name in self.names else set()

    def times(self) -> TimeColumns:
        return TimeColumns.among(self.names, self.rows[0][1] if self.rows else {}, self.where)


def read_rows(path: Path, problems: Problems, most_lines: int | None = None) -> Rows:
    """The header names the audio. A title may too, so it is the first such line with the most known names."""
    lines = list(islice(numbered_lines(path), most_lines))
    headers = [
        (at, separator, cells)
        for at in range(min(len(lines), MAX_TITLE_LINES))
        for separator in SEPARATORS
        if (cells := _split_record(lines, at, separator, 1)[0]) and {*map(column_name, cells)} & {*COLUMNS["audio"]}
    ]
    if not headers:
        return _rows_without_header(path, lines, problems)
    at, separator, header = max(headers, key=lambda line: len(set(map(column_name, line[2])) & KNOWN_NAMES))
    names = list(map(column_name, header))
    records = _records(path, lines[at + 1 :], separator, header, problems)
    return Rows(f"{path}:{lines[at][0]}", names, [(at, dict(zip(names, row, strict=False))) for at, row in records])


def _rows_without_header(path: Path, lines: list[tuple[int, str]], problems: Problems) -> Rows:
    """A recording, then its text. LJSpeech has the text once more, with its numbers spelt out, and that counts."""

    def cells_of(line: str, separator: str) -> list[str]:
        line = line.strip().rstrip(separator)
        return re.split(" +", line, maxsplit=1) if separator == " " else split_cells(line, separator)

    def fits(cells: list[str], separator: str) -> bool:
        words = [set(re.findall(r"[^\W\d]+", cell.lower())) for cell in cells[1:]]
        is_ljspeech = separator == "|" and len(words) == 2 and (words[0] & words[1] or not all(cells))
        # A sentence in a file of notes may begin with a recording's name.
        is_name = separator != " " or (re.search(r"[\d_.]", cells[0]) and "\t" not in cells[-1])
        is_text = any(words) and (len(words) == 1 or is_ljspeech)
        return bool(is_name and is_text) and find_audio(cells[0], table_folders(path)).is_file()

    opening = [line for _, line in lines[:MAX_TITLE_LINES]]
    for separator in SEPARATORS + " ":
        widths = [len(cells) for line in opening if fits(cells := cells_of(line, separator), separator)]
        if 2 * len(widths) > len(opening):
            break
    else:
        start = f"; line {lines[0][0]} is {lines[0][1][:80]!r}" if lines else ""
        raise UserError(f"{path} has no header row that names a column audio: add one, such as audio,text{start}")
    problems.note("no header row, so read as a recording and its text", path)
    rows: list[tuple[str, dict[str, str]]] = []
    for number, line in lines:
        where, (audio, *texts) = f"{path}:{number}", cells_of(line, separator)
        if not (texts or find_audio(audio, table_folders(path)).is_file()):
            (problems.refuse if rows else problems.note)("lines that are not a recording and its text", where, line)
        elif len(texts) >= max(widths):
            problems.refuse("more cells than the other rows have", where)
        else:
            rows.append((where, {"audio": audio, "text": "".join(texts[-1:])}))
    return Rows(str(path), ["audio", "text"], rows)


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
