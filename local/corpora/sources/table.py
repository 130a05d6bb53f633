"""What the columns of a SOURCE table or manifest mean."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from local.corpora.sources.finding import current_folders, find_audio
from local.corpora.sources.rows import Rows, read_rows
from local.corpora.sources.times import TimeColumns
from local.corpora.sources.utterance import Utterance
from utils.datadir import moves_with_work
from utils.drafts import final_path
from utils.errors import UserError
from utils.files import replacing
from utils.problems import Problems

# Each column's names, the preferred one first. The columns of times have theirs in times.py.
COLUMNS = {
    "id": ("id", "utterance", "utterance_id", "utt_id"),
    "audio": (
        "audio", "audio_file", "audio_path", "audio_filepath", "path", "file", "file_name", "filename", "wav",
        "wav_filename", "wav_path", "wav_file", "file_path", "filepath", "audio_filename", "audio_file_name",
    ),
    "speaker": ("speaker", "speaker_id", "client_id", "spk"),
    "document": ("document", "doc"),
    "channel": ("channel",),
    "text": ("text", "transcript", "transcription", "sentence", "raw_transcription", "normalized_text", "wrd"),
}  # fmt: skip
WRITTEN_COLUMNS = ("id", "audio", "speaker", "document", "channel", "start", "end", "text")
# Where Common Voice and others keep the files that their tables name without a folder.
AUDIO_FOLDERS = ("clips", "audios", "audio", "wavs", "wav")
# A spreadsheet takes a cell that starts with - or = for a formula, and saves this in its place.
_LOST_CELL = re.compile(r"#(NAME\?|VALUE!|REF!|DIV/0!|N/A)|Err:5\d\d")

Columns = Mapping[str, tuple[str, ...]]


def table_rows(path: Path, problems: Problems) -> Rows:
    return read_rows(path, COLUMNS["audio"], {name for names in COLUMNS.values() for name in names}, problems)


def read_source_table(path: Path, problems: Problems) -> Iterator[Utterance]:
    return (utterance for utterance, _ in utterances_of(path, table_rows(path, problems), problems))


def utterances_of(
    path: Path, table: Rows, problems: Problems, columns: Columns = COLUMNS
) -> Iterator[tuple[Utterance, dict[str, str]]]:
    """Each row's utterance, and its cells in those of `columns` that it has."""
    chosen = {column: name for column, known in columns.items() for name in reversed(known) if name in table.names}
    times = TimeColumns.among(table.names, table.rows[0][1] if table.rows else {}, table.where)
    used = {*chosen.values(), *times} - {""}
    if twice := [name for name in table.names if name in used and table.names.count(name) > 1]:
        raise UserError(f"{table.where}: there are two columns named {twice[0]}")
    if unknown := ", ".join(name for name in table.names if name and name not in used):
        if "text" not in chosen:
            raise UserError(f"{table.where}: no column is named {columns['text'][0]}; rename or remove: {unknown}")
        problems.note("columns that are not used", table.where, unknown)
    folders = [path.parent, *current_folders(), *(path.parent / name for name in AUDIO_FOLDERS)]
    for where, cells in table.rows:
        row = {column: cells[name] for column, name in chosen.items() if name in cells}
        for column in (column for column, cell in row.items() if _LOST_CELL.fullmatch(cell)):
            problems.refuse("cells that a spreadsheet has replaced with an error", where, f"{column} {row[column]}")
        if not (audio := find_audio(row["audio"], folders) if row.get("audio") else None):
            problems.refuse("rows with no audio file", where)
        start, end, stated = times.read(cells, where, problems)
        name, speaker, document, channel = (row.get(column, "") for column in ("id", "speaker", "document", "channel"))
        text = row.get("text")
        yield Utterance(name, audio, text, speaker, document, start, end, channel, origin=where, stated=stated), row


def check_stated_durations(utterances: Iterable[Utterance], problems: Problems) -> None:
    """To NeMo, a duration with no offset cuts the recording short. Elsewhere it is a note, and may be out of date."""
    for each in utterances:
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
