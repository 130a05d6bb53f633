"""Timed text in columns: ELAN's tab-delimited export, Audacity's labels, and HTK's .lab."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path, PureWindowsPath

from local.corpora.sources.finding import is_recording
from local.corpora.sources.times import seconds_of
from local.corpora.timed.elan import path_of_url
from local.corpora.timed.tiers import Annotation, MediaLink, Tier, TimedTranscript
from utils.errors import UserError
from utils.files import numbered_lines
from utils.text.columns import split_cells

HTK_UNITS_PER_SECOND = 1e7
MAX_TITLE_LINES, TELLING_CHARACTERS = 10, 1000
_MEDIA_LINE = re.compile(r'"?#(file:.*?)(?: -- offset: (\d+).*|["\s,;]*)')
_HEADER = re.compile(r"Begin Time - [^\t,;]*([\t,;])")
_TIME_FORMS = {
    "hh:mm:ss.ms": r"\d+:\d\d:\d\d[.,]\d+", "ss.msec": r"\d+[.,]\d+|[\d.,]+E[-+]\d+",
    "msec": r"\d+", "frames": r"\d+(?::\d\d){3}",
}  # fmt: skip
_ANY_TIME = "|".join(_TIME_FORMS.values())
# Whole numbers between commas are more likely a transcript's.
_ROW = re.compile(rf"(?=[^\t;,]*([\t;,]))(?=.*(?:\t|\d[.:]\d))(?:[^\t;,]*\1){{0,2}}(?:(?:{_ANY_TIME})\1){{2}}")
_HTK_ROW = re.compile(r"\s*(\d+(?:\.\d+)?) +(\d+(?:\.\d+)?) +(\S.*)")
_FILE_COLUMNS = ("File", "File Path", "File Name")

Rows = Sequence[tuple[int, list[str]]]


def read_labels(path: Path) -> list[TimedTranscript]:
    """Nothing, if the file is of another kind. An export of several files gives a transcript for each."""
    links, lines = [], numbered_lines(path)
    opening = list(islice(lines, MAX_TITLE_LINES))
    if path.suffix.lower() == ".lab" and opening and _HTK_ROW.fullmatch(opening[0][1].replace("\t", " ")):
        return _read_htk(path)
    for at, (number, whole) in enumerate(opening):
        line = whole[:TELLING_CHARACTERS]
        if media := _MEDIA_LINE.fullmatch(line):
            if int(media[2] or 0):
                raise UserError(f"{path}:{number}: the times may or may not count the media's offset: give the .eaf")
            links.append(MediaLink(path_of_url(media[1])))
        elif found := (header := _HEADER.search(line)) or _ROW.match(line.replace('"', "")):
            rows = [(number, split_cells(line, found[1])) for number, line in chain(opening[at:], lines)]
            break
        elif re.search("[\t,;]", line.rstrip("\t,; ")):
            return []
    else:
        return []
    if any(is_recording(cell) for _, cells in rows[:2] for cell in cells):
        return []  # a table of audio and text
    width = max(len(cells) for _, cells in rows)
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows if any(cells)]
    files: dict[str, dict[tuple[str, str], list[Annotation]]] = {}
    for cells, name, speaker, annotation in (_tier_in_each_column if header else _tier_in_each_row)(path, rows):
        stem = next((PureWindowsPath(cell).stem for cell in cells if cell.lower().endswith(".eaf")), "")
        files.setdefault(stem, {}).setdefault((name, speaker), []).append(annotation)
    return [
        TimedTranscript(
            path,
            [Tier(name, annotations, speaker) for (name, speaker), annotations in tiers.items()],
            links if len(files) == 1 else [],
            has_choice=any(name for name, _ in tiers),
            stem=stem,
        )
        for stem, tiers in files.items()
    ]


def _tier_in_each_column(path: Path, rows: Rows) -> Iterator[tuple[list[str], str, str, Annotation]]:
    (_, names), *rows = rows
    timed = [column for column, name in enumerate(names) if re.match("(Begin Time|End Time|Duration) - ", name)]
    tiers = [column for column, name in enumerate(names) if name and column not in timed and name not in _FILE_COLUMNS]
    for (number, cells), (start, end) in zip(rows, _times(path, rows, timed, names), strict=True):
        yield from ((cells, names[column], "", Annotation(start, end, cells[column], number)) for column in tiers)


def _tier_in_each_row(path: Path, rows: Rows) -> Iterator[tuple[list[str], str, str, Annotation]]:
    """The tier and the participant, if they are there, then the times, then the text."""
    width = len(rows[0][1])
    counts = [sum(bool(re.fullmatch(_ANY_TIME, cells[column])) for _, cells in rows) for column in range(width - 1)]
    timed = [column for column, count in enumerate(counts) if 2 * count > len(rows)]
    for (number, cells), (start, end) in zip(rows, _times(path, rows, timed, []), strict=True):
        name, speaker, *_ = [*cells[: timed[0]], "", ""]
        yield cells, name, speaker, Annotation(start, end, cells[timed[-1] + 1], number)


def _times(path: Path, rows: Rows, timed: list[int], names: list[str]) -> Iterator[tuple[float, float]]:
    """Each time may be there in several forms. The first two columns of one form are the begin and the end."""

    def form_of(column: int) -> str:
        if names:
            return names[column].partition(" - ")[2]
        fitting = (form for form, shape in _TIME_FORMS.items() for _, row in rows if re.fullmatch(shape, row[column]))
        return next(fitting, "")

    forms = {column: form_of(column) for column in timed}
    groups = ([column for column in timed if forms[column] == form] for form in _TIME_FORMS if form != "frames")
    columns = next((group for group in groups if len(group) > 1), [])
    for number, cells in rows:
        start, end, *_ = [*(seconds_of(cells[column]) for column in columns), None, None]
        if start is None or end is None:
            raise UserError(f"{path}:{number}: expected a begin and an end time, in hh:mm:ss.ms, ss.msec or msec")
        end += start if names and names[columns[1]].startswith("Duration") else 0
        yield (start / 1000, end / 1000) if forms[columns[0]] == "msec" else (start, end)


def _read_htk(path: Path) -> list[TimedTranscript]:
    lines = dict(numbered_lines(path))
    rows = {number: found for number, line in lines.items() if (found := _HTK_ROW.fullmatch(line.replace("\t", " ")))}
    last = max(float(row[2]) for row in rows.values())
    is_in_seconds = any("." in row[2] for row in rows.values())
    if not is_in_seconds and last < 1000:
        return []  # a transcript that begins with numbers
    if faulty := lines.keys() - rows.keys():
        raise UserError(f"{path}:{min(faulty)}: expected a start, an end and a label")
    if not is_in_seconds and last < HTK_UNITS_PER_SECOND / 10:
        raise UserError(f"{path}: times must be seconds with a decimal point, or HTK's units of 100 ns")
    scale = 1 if is_in_seconds else HTK_UNITS_PER_SECOND
    labels = [Annotation(float(row[1]) / scale, float(row[2]) / scale, row[3], n) for n, row in rows.items()]
    tier = Tier("" if any(" " in label.text.strip() for label in labels) else "words", labels)
    if not tier.may_be_transcript():
        raise UserError(f"{path}: the labels are as short as phones, and a transcript needs words")
    return [TimedTranscript(path, [tier], has_choice=False)]
