"""Timed text in columns: ELAN's and Praat's tables, Audacity's labels, Whisper's printout, and HTK's .lab."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path, PureWindowsPath

from local.corpora.sources.columns import COLUMNS, TIME_COLUMN, TimeColumns, column_name, seconds_of
from local.corpora.sources.finding import is_recording
from local.corpora.timed.elan import path_of_url
from local.corpora.timed.tiers import Annotation, MediaLink, Tier, TimedTranscript
from utils.errors import UserError
from utils.files import numbered_lines
from utils.problems import Problems
from utils.text.columns import split_cells

HTK_UNITS_PER_SECOND = 1e7
MAX_TITLE_LINES, TELLING_CHARACTERS = 10, 1000
NO_TIMES = "expected a begin and an end time, in hh:mm:ss.ms, ss.msec or msec"
_MEDIA_LINE = re.compile(r'"?#(file:.*?)(?: -- offset: (\d+).*|["\s,;]*)')
_TIME_FORMS = {
    "hh:mm:ss.ms": r"\d+:\d\d:\d\d[.,]\d+", "ss.msec": r"\d+[.,]\d+|[\d.,]+E[-+]\d+",
    "msec": r"\d+", "frames": r"\d+(?::\d\d){3}",
}  # fmt: skip
_ANY_TIME = "|".join(_TIME_FORMS.values())
# Whole numbers between commas are more likely a transcript's.
_ROW = re.compile(rf"(?=[^\t;,]*([\t;,]))(?=.*(?:\t|\d[.:]\d))(?:[^\t;,]*\1){{0,2}}(?:(?:{_ANY_TIME})\1){{2}}")
_HTK_ROW = re.compile(r"\s*(\d+(?:\.\d+)?) +(\d+(?:\.\d+)?) +(\S.*)")
_WHISPER_TIMES = re.compile(r"^\[([\d:.]+) --> ([\d:.]+)\]\s*")

Rows = Sequence[tuple[int, list[str]]]


def read_labels(path: Path) -> list[TimedTranscript]:
    """Nothing, if the file is of another kind. An export of several files gives a transcript for each."""
    # Audacity puts a label's frequencies on a line of their own.
    links, lines = [], ((number, line) for number, line in numbered_lines(path) if not line.startswith("\\\t"))
    opening = list(islice(lines, MAX_TITLE_LINES))
    if path.suffix.lower() == ".lab" and opening and _HTK_ROW.fullmatch(opening[0][1].replace("\t", " ")):
        return _read_htk(path)
    if opening and _WHISPER_TIMES.match(opening[0][1]):
        return [TimedTranscript(path, [Tier("", list(_read_whisper(path)))], has_choice=False)]
    for number, whole in opening:
        line = whole[:TELLING_CHARACTERS]
        if media := _MEDIA_LINE.fullmatch(line):
            if int(media[2] or 0):
                raise UserError(f"{path}:{number}: the times may or may not count the media's offset: give the .eaf")
            links.append(MediaLink(path_of_url(media[1])))
        elif found := (header := _header(line, f"{path}:{number}")) or _ROW.match(line.replace('"', "")):
            break
        elif re.search("[\t,;]", line.rstrip("\t,; ")):
            return []
    else:
        return []
    opening = opening[opening.index((number, whole)) :]
    first = [cell for _, line in opening[:2] for cell in split_cells(line, found[1])]
    names_audio = header and {*map(column_name, split_cells(line, found[1]))} & {*COLUMNS["audio"]}
    if any(map(is_recording, first)) or (names_audio and not any(cell.lower().endswith(".eaf") for cell in first)):
        return []  # a table of audio and text
    rows = [(number, split_cells(line, found[1])) for number, line in chain(opening, lines)]
    width = max(len(cells) for _, cells in rows)
    rows = [(number, cells + [""] * (width - len(cells))) for number, cells in rows if any(cells)]
    files: dict[str, dict[tuple[str, str], list[Annotation]]] = {}
    for cells, name, speaker, annotation in (_under_header if header else _without_header)(path, rows):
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


def _header(line: str, where: str) -> re.Match[str] | None:
    """The separator, if the line names a start and an end or a duration."""
    if separator := re.search("(\t)", line) or re.search("([,;])", line):
        times = TimeColumns.among([column_name(cell) for cell in split_cells(line, separator[1])], {}, where)
        return separator if times.start and (times.end or times.duration) else None
    return None


def _under_header(path: Path, rows: Rows) -> Iterator[tuple[list[str], str, str, Annotation]]:
    """Each column is a tier, unless one column names each row's."""
    (number, titles), *rows = rows
    names = list(map(column_name, titles))
    times, problems = TimeColumns.among(names, {}, f"{path}:{number}"), Problems()
    others = {"", "tier", *COLUMNS["audio"], *COLUMNS["speaker"], *filter(TIME_COLUMN.fullmatch, names)}
    tiers = [at for at, name in enumerate(names) if name not in others]
    for number, cells in rows:
        row = dict(zip(names, cells, strict=True))
        start, end, _ = times.read(row, "", problems)
        if start is None or end is None or problems.refusals:
            raise UserError(f"{path}:{number}: {NO_TIMES}")
        speaker = next((row[name] for name in COLUMNS["speaker"] if name in row), "")
        for at in tiers:
            is_rows_own = row.get("tier") and (len(tiers) == 1 or names[at] in COLUMNS["text"])
            yield cells, row["tier"] if is_rows_own else titles[at], speaker, Annotation(start, end, cells[at], number)


def _without_header(path: Path, rows: Rows) -> Iterator[tuple[list[str], str, str, Annotation]]:
    """The tier and the participant, if they are there, then the times, then the text."""

    def form_of(column: int) -> str:
        return next(form for form, shape in _TIME_FORMS.items() for _, row in rows if re.fullmatch(shape, row[column]))

    width = len(rows[0][1])
    counts = [sum(bool(re.fullmatch(_ANY_TIME, cells[column])) for _, cells in rows) for column in range(width - 1)]
    forms = {column: form_of(column) for column, count in enumerate(counts) if 2 * count > len(rows)}
    # Each time may be there in several forms. The first two columns of one form are the begin and the end.
    groups = ([column for column in forms if forms[column] == form] for form in _TIME_FORMS if form != "frames")
    columns = next((group for group in groups if len(group) > 1), [])
    for number, cells in rows:
        start, end, *_ = [*(seconds_of(cells[column]) for column in columns), None, None]
        if start is None or end is None:
            raise UserError(f"{path}:{number}: {NO_TIMES}")
        scale = 1000 if forms[columns[0]] == "msec" else 1
        name, speaker, *_ = [*cells[: min(forms)], "", ""]
        yield cells, name, speaker, Annotation(start / scale, end / scale, cells[max(forms) + 1], number)


def _read_whisper(path: Path) -> Iterator[Annotation]:
    for number, line in numbered_lines(path):
        found = _WHISPER_TIMES.match(line)
        if not found or (start := seconds_of(found[1])) is None:
            raise UserError(f"{path}:{number}: {NO_TIMES}")
        yield Annotation(start, seconds_of(found[2]), line[found.end() :], number)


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
