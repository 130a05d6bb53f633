"""What the columns of a SOURCE table or manifest mean."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from local.corpora.sources.columns import COLUMNS, set_named
from local.corpora.sources.finding import find_audio, table_folders
from local.corpora.sources.rows import MAX_TITLE_LINES, Rows, read_rows
from local.corpora.sources.utterance import Utterance
from utils.datadir import moves_with_work
from utils.drafts import final_path
from utils.errors import UserError
from utils.files import replacing
from utils.language import without_region
from utils.problems import Problems

WRITTEN_COLUMNS = ("id", "audio", "speaker", "document", "channel", "start", "end", "text")
SET_COLUMNS = ("split", "set", "subset", "partition")
# Rows that differ in one of these don't belong in one set.
ONE_VALUE_COLUMNS = ("language", "lang", "locale", "tier")
RELEASED_TIME_COLUMNS = ("start", "start_time", "begin", "end", "end_time", "stop")
# A spreadsheet takes a cell that starts with - or = for a formula, and saves this in its place.
_LOST_CELL = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|N/A)|Err:5\d\d")


def read_source_table(path: Path, problems: Problems) -> Iterator[Utterance]:
    return utterances_of(path, read_rows(path, problems), problems)


def utterances_of(
    path: Path, table: Rows, problems: Problems, columns: Mapping[str, tuple[str, ...]] = COLUMNS
) -> Iterator[Utterance]:
    """One for each row."""
    chosen = {column: name for column, known in columns.items() for name in reversed(known) if name in table.names}
    if "text" not in chosen and any(" " in cell for cell in table.values("utterance")):
        chosen = {column: name for column, name in chosen.items() if name != "utterance"} | {"text": "utterance"}
    times, sets = table.times(), _column_of_sets(table)
    used = {*chosen.values(), *times, sets} - {""}
    if twice := [name for name in table.names if name in used and table.names.count(name) > 1]:
        raise UserError(f"{table.where}: there are two columns named {twice[0]}")
    if unknown := ", ".join(name for name in table.names if name and name not in used):
        if "text" not in chosen:
            raise UserError(f"{table.where}: no column is named {columns['text'][0]}; rename or remove: {unknown}")
        problems.note("columns that are not used", table.where, unknown)
    for name in ONE_VALUE_COLUMNS:
        if len(values := sorted({without_region(cell).lower() for cell in table.values(name)} - {""})) > 1:
            kind = f"rows that differ in the column {name}: keep one's rows, or remove the column to import them all"
            problems.refuse(kind, table.where, ", ".join(values))
    folders = table_folders(path)
    for where, cells in table.rows:
        row = {column: cells[name] for column, name in chosen.items() if name in cells}
        for column in (column for column, cell in row.items() if _LOST_CELL.fullmatch(cell)):
            problems.refuse("cells that a spreadsheet has replaced with an error", where, f"{column} {row[column]}")
        if not (audio := find_audio(row["audio"], folders) if row.get("audio") else None):
            problems.refuse("rows with no audio file", where)
        start, end, stated = times.read(cells, where, problems)
        name, speaker, document, channel = (row.get(column, "") for column in ("id", "speaker", "document", "channel"))
        given_set = cells.get(sets, "") if sets else ""
        yield Utterance(
            name, audio, row.get("text"), speaker, document, start, end, channel,
            origin=where, set_name=set_named(given_set) or given_set.lower(), stated=stated,
        )  # fmt: skip


def _column_of_sets(table: Rows) -> str:
    return next((name for name in SET_COLUMNS if any(map(set_named, table.values(name)))), "")


def columns_misread_by_release(path: Path) -> list[str]:
    """Version 0.1 passed over these, and so took whole recordings for segments, or test rows for training."""
    table = read_rows(path, Problems(), MAX_TITLE_LINES + 1)
    times = table.times()
    misread = [name for name in times if name and name not in RELEASED_TIME_COLUMNS and (times.start or times.end)]
    if set(table.names) & set(SET_COLUMNS):
        table = read_rows(path, Problems())
        sets = set(map(set_named, table.values(name := _column_of_sets(table))))
        misread += [name] if sets > {"test"} else []
    return misread


def check_times(given: list[Utterance], kept: list[Utterance], problems: Problems) -> None:
    """Finds the times that mean something else, now that `kept` has been cut to the audio."""
    ends = {each.id: each.end or 0.0 for each in kept}
    # Whole numbers, far past the end.
    late = [u for u in given if u.end and u.end >= 100 and u.end.is_integer() and u.end > ends.get(u.id, 0.0) + 1]
    if 2 * len(late) > len(given) and any("past the end" in kind for kind in problems.notes):
        problems.refuse("times that are not seconds: name milliseconds start_ms and end_ms", late[0].origin)
    for each in kept:
        # To NeMo, a duration with no offset cuts the recording short. Elsewhere it is a note, and may be out of date.
        if each.stated and each.stated < 0.9 * each.seconds - 0.1 and each.stated != int(each.seconds):
            kind = "a duration shorter than its audio: add an offset of 0 to cut the audio, or remove the duration"
            problems.refuse(kind, each.origin, f"{each.stated:g} s of {each.seconds:.2f} s")


def write_source_table(path: Path, utterances: Iterable[Utterance]) -> None:
    """Write the columns that hold something. Audio beside the table is named relative to it."""
    rows = list(utterances)
    empty = {column: (None,) if column == "text" else (None, "") for column in WRITTEN_COLUMNS}
    columns = [column for column in WRITTEN_COLUMNS if any(getattr(row, column) not in empty[column] for row in rows)]
    folder = final_path(path.parent).absolute()

    def cell(value: object) -> object:
        if isinstance(value, Path):
            value = final_path(value).absolute()
            return os.path.relpath(value, folder) if value.is_relative_to(folder) or moves_with_work(value) else value
        return " ".join(value.split()) if isinstance(value, str) else value

    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(columns or ["audio", "text"])
        writer.writerows([cell(getattr(row, column)) for column in columns] for row in rows)
