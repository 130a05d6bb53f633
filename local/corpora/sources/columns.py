"""The names that corpora give their columns, and the times and sets that these hold."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from utils.errors import UserError
from utils.problems import Problems

# Each column's names, the preferred one first.
COLUMNS = {
    "id": ("id", "utterance", "utterance_id", "utt_id"),
    "audio": (
        "audio", "audio_file", "audio_path", "audio_filepath", "path", "file", "file_name", "filename", "wav",
        "wav_filename", "wav_path", "wav_file", "file_path", "filepath", "audio_filename", "audio_file_name",
    ),
    "speaker": ("speaker", "speaker_id", "client_id", "spk", "spk_id", "speakerid", "speaker_name", "participant"),
    "document": ("document", "doc"),
    "channel": ("channel",),
    "text": ("text", "transcript", "transcription", "sentence", "raw_transcription", "normalized_text", "wrd"),
}  # fmt: skip
KNOWN_NAMES = {name for names in COLUMNS.values() for name in names}
SET_NAMES = {"train": "train(ing)?", "dev": "dev(elopment)?|val(id(ation)?)?", "test": "test(ing)?|eval(uation)?"}
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)")
_SECONDS = "s|secs?|seconds?|ss_msec|hh_mm_ss(?:_ms)?"
_MILLISECONDS = "ms|msecs?|millis|milliseconds?"
_UNKNOWN_UNITS = "samples?|frames?|mins?|minutes?|idx|index|pal|ntsc|hh_mm_ss_ff|smpte.*"
TIME_COLUMN = re.compile(
    r"(?:(?:segment|seg|audio|clip|utt|utterance|time|t)_?)?"
    r"(?:(?P<start>start|begin|onset|from|[tx]min)|(?P<end>end|stop|to|[tx]max)|(?P<offset>offset)|duration|dur|length)"
    rf"(?:_?time(?:stamp)?)?(?:_?(?:in_)?(?:{_SECONDS}|(?P<ms>{_MILLISECONDS})|(?P<unknown>{_UNKNOWN_UNITS})))?"
)


def column_name(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"\((s|sec|seconds)\)", "", cell.lower())))


def set_named(name: str) -> str:
    """train, dev or test, for such names as Training, validation and test-clean. Otherwise nothing."""
    words = re.findall("[a-z]+", name.lower())
    return next((each for word in words for each, form in SET_NAMES.items() if re.fullmatch(form, word)), "")


def seconds_of(text: str) -> float | None:
    """Seconds or h:mm:ss, with a decimal point or comma."""
    if found := _TIME.fullmatch(text.lower().replace(",", ".")):
        return sum(float(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1), strict=True))
    return None


def parse_times(start: str, end: str, where: str, problems: Problems) -> tuple[float | None, float | None]:
    """An end of -1 is the end of the recording."""
    if not start and not end:
        return None, None
    if not start:
        problems.note("an end but no start, so taken from 0", where)
    end = "" if re.fullmatch(r"[-−]1([.,]0*)?", end) else end
    for text in (text for text in (start, end) if text and seconds_of(text) is None):
        problems.refuse("times that are not seconds or h:mm:ss", where, repr(text))
    return seconds_of(start) or 0.0, seconds_of(end)


class TimeColumns(NamedTuple):
    """The names of the columns that place an utterance in its recording."""

    start: str = ""
    end: str = ""
    duration: str = ""

    @classmethod
    def among(cls, names: Sequence[str], sample: Mapping[str, str], where: str) -> TimeColumns:
        """`sample` is a row, which shows whether `from` and `to` are times."""
        found: dict[str, list[re.Match[str]]] = {"start": [], "end": [], "offset": [], "duration": []}
        for column in filter(None, map(TIME_COLUMN.fullmatch, names)):
            if column[0] not in ("from", "to", "onset") or seconds_of(sample.get(column[0], "")) is not None:
                found[next((role for role in ("start", "end", "offset") if column[role]), "duration")].append(column)
        # After an onset, an offset is the end.
        found["end" if any(column["start"] == "onset" for column in found["start"]) else "start"] += found.pop("offset")
        if len({bool(column["offset"]) for column in found["start"]}) > 1:
            raise UserError(f"{where}: a start and an offset both say where an utterance begins: keep one of them")
        best = {
            role: min(columns, key=lambda column: (bool(column["unknown"]), column[0] != role))
            for role, columns in found.items()
            if columns
        }
        if "duration" in best and ("end" in best or (best["duration"]["unknown"] and "start" not in best)):
            del best["duration"]
        if unknown := [column[0] for column in best.values() if column["unknown"]]:
            raise UserError(f"{where}: the column {unknown[0]} is not in seconds or milliseconds: convert or remove it")
        return cls(**{role: column[0] for role, column in best.items()})

    def read(
        self, row: Mapping[str, str], where: str, problems: Problems
    ) -> tuple[float | None, float | None, float | None]:
        """The start, the end, and the duration that a row with no start states for its whole recording."""
        start, end, duration = (_in_seconds(row.get(name, ""), name) for name in self)
        if not (start and duration):
            return *parse_times(start, end, where, problems), seconds_of(duration)
        first, length = parse_times(start, duration, where, problems)
        return first, None if length is None else (first or 0.0) + length, None


def _in_seconds(text: str, name: str) -> str:
    column = TIME_COLUMN.fullmatch(name)
    is_scaled = column and column["ms"] and ":" not in text
    return str(value / 1000) if is_scaled and (value := seconds_of(text)) is not None else text
