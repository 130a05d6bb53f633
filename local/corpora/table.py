"""SOURCE tables: TSV or CSV, as programs write them and as spreadsheets save them."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from local.corpora.utterance import Utterance
from utils.datadir import moves_with_work
from utils.errors import UserError
from utils.files import numbered_lines, replacing
from utils.problems import Problems

SEPARATORS = "\t,;|"
MAX_TITLE_LINES = 30
# Each column's names, the preferred one first.
COLUMNS = {
    "id": ("id", "utterance", "utterance_id", "utt_id"),
    "audio": ("audio", "audio_file", "audio_path", "audio_filepath", "path", "file", "file_name", "filename", "wav"),
    "speaker": ("speaker", "speaker_id", "client_id", "spk"),
    "document": ("document", "doc"),
    "channel": ("channel",),
    "start": ("start", "start_time", "begin"),
    "end": ("end", "end_time", "stop"),
    "text": ("text", "transcript", "transcription", "sentence"),
}
# A spreadsheet takes a cell that starts with - or = for a formula, and saves this in its place.
_LOST_CELL = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|N/A)|Err:5\d\d")
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)")


def read_rows(
    path: Path, columns: dict[str, tuple[str, ...]], problems: Problems
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's `file:line`, and its cells in those of `columns` that the table has."""
    lines = list(numbered_lines(path))
    at, separator, header = _find_header(path, lines, columns["audio"])
    names = [_column_name(cell) for cell in header]
    places = {
        column: names.index(name) for column, known in columns.items() for name in reversed(known) if name in names
    }
    where = f"{path}:{lines[at][0]}"
    if twice := [column for column, place in places.items() if names.count(names[place]) > 1]:
        raise UserError(f"{where}: there are two columns named {twice[0]}")
    if unknown := ", ".join(name for place, name in enumerate(names) if name and place not in places.values()):
        if "text" not in places:
            raise UserError(f"{where}: no column is named {columns['text'][0]}; rename or remove: {unknown}")
        problems.note("columns that are not used", where, unknown)
    at += 1
    while at < len(lines):
        where = f"{path}:{lines[at][0]}"
        cells, used = _split_record(lines, at, separator, len(header))
        at += used
        if cells is None:
            problems.refuse("quotes that don't pair up (a quote inside a cell is written twice)", where)
        elif any(cells[len(header) :]):
            problems.refuse(f"more cells than the header has (put text with {separator!r} in quotes)", where)
        elif any(cells) and cells != header:
            cells += [""] * (len(header) - len(cells))
            row = {column: cells[place] for column, place in places.items()}
            for column in (column for column, cell in row.items() if _LOST_CELL.fullmatch(cell)):
                problems.refuse("cells that a spreadsheet has replaced with an error", where, f"{column} {row[column]}")
            yield where, row


def _column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"\((s|sec|seconds)\)", "", cell.lower())))


def _find_header(path: Path, lines: list[tuple[int, str]], names: Sequence[str]) -> tuple[int, str, list[str]]:
    found = []
    for at in range(min(len(lines), MAX_TITLE_LINES)):
        for separator in SEPARATORS:
            cells = _split_record(lines, at, separator, 1)[0] or []
            if any(_column_name(cell) in names for cell in cells):
                found.append((at, separator, cells))
    if not found:
        raise UserError(f"{path} has no header row with a column named audio, set off by tabs, commas or semicolons")
    # A title may hold the word too. The header is the first line that names the most columns.
    known = {name for names in COLUMNS.values() for name in names}
    return max(found, key=lambda line: len(known.intersection(map(_column_name, line[2]))))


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


def current_folders() -> list[Path]:
    """Steps run in the work directory, and the user's relative paths start where the recipe was called."""
    return [*map(Path, filter(None, [os.environ.get("POLYSPOT_STARTED_IN")])), Path()]


def find_audio(name: str, folders: Sequence[Path]) -> Path:
    """The first folder that has the file. The table may come from Windows or macOS, which spell names their way."""
    name = os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on a file named ~x.wav)
    if os.path.exists(first := folders[0] / name):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        return first
    spellings = [name, *(unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))]
    return next(filter(os.path.exists, (folder / spelling for folder in folders for spelling in spellings)), first)


def parse_times(start: str, end: str, where: str, problems: Problems) -> tuple[float | None, float | None]:
    """Seconds or h:mm:ss, with a decimal point or comma. An end of -1 is the end of the recording."""

    def seconds(text: str) -> float | None:
        if found := _TIME.fullmatch(text.lower().replace(",", ".")):
            return sum(float(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1), strict=True))
        if text:
            problems.refuse("times that are not seconds or h:mm:ss", where, repr(text))
        return None

    if not start and not end:
        return None, None
    if not start:
        problems.note("an end but no start, so taken from 0", where)
    return seconds(start) or 0.0, None if re.fullmatch(r"[-−]1([.,]0*)?", end) else seconds(end)


def utterance_of_row(table: Path, where: str, row: dict[str, str], problems: Problems) -> Utterance:
    start, end = parse_times(row.get("start", ""), row.get("end", ""), where, problems)
    audio = find_audio(row["audio"], [table.parent, *current_folders()]) if row["audio"] else None
    if audio is None:
        problems.refuse("rows with no audio file", where)
    labels = {column: row.get(column, "") for column in ("id", "speaker", "document", "channel")}
    return Utterance(audio=audio, text=row.get("text"), start=start, end=end, origin=where, **labels)


def read_source_table(path: Path, problems: Problems) -> Iterator[Utterance]:
    return (utterance_of_row(path, where, row, problems) for where, row in read_rows(path, COLUMNS, problems))


def write_source_table(path: Path, utterances: Iterable[Utterance]) -> None:
    """Write the columns that hold something. Audio beside the table is named relative to it."""
    rows = list(utterances)
    empty = {column: (None,) if column == "text" else (None, "") for column in COLUMNS}
    columns = [column for column in COLUMNS if any(getattr(row, column) not in empty[column] for row in rows)]
    folder = path.parent.absolute()

    def cell(value: object) -> object:
        if isinstance(value, Path):
            value = value.absolute()
            return os.path.relpath(value, folder) if value.is_relative_to(folder) or moves_with_work(value) else value
        return " ".join(value.split()) if isinstance(value, str) else value

    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(columns or ["audio", "text"])
        writer.writerows([cell(getattr(row, column)) for column in columns] for row in rows)
