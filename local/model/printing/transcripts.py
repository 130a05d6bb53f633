"""A recording's transcript in each format. The pieces are made as its segments come."""

import json
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from local.model.audio.recordings import Recording
from local.model.printing.names import printable
from local.model.results import Segment, Transcript, Word

TRANSCRIPT_FORMAT = 1
# A subtitle has two lines.
LINE_CHARACTERS, CUE_SECONDS = 42, 7.0

Writer = Callable[[Recording, Iterable[Segment]], Iterator[str]]


def _text(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)


def as_text(recording: Recording, segments: Iterable[Segment]) -> Iterator[str]:
    return (f"{segment.text}\n" for segment in segments)


def as_table_row(recording: Recording, segments: Iterable[Segment]) -> Iterator[str]:
    """A line of Kaldi's `text`."""
    yield recording.name
    yield from (f" {segment.text}" for segment in segments)
    yield "\n"


def as_ctm(recording: Recording, segments: Iterable[Segment]) -> Iterator[str]:
    for segment in segments:
        for word in segment.words:
            times = f"{word.start:.2f} {round(word.end, 2) - round(word.start, 2):.2f}"
            yield f"{recording.name} {segment.channel or 1} {times} {word.text} {word.confidence:.4f}\n"


def _lines(words: Sequence[Word]) -> list[str]:
    return textwrap.wrap(_text(words), LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False)


def _cues(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Too much for one subtitle is divided at the widest gap near its middle."""
    if len(words) == 1 or (len(_lines(words)) <= 2 and words[-1].end - words[0].start <= CUE_SECONDS):
        yield words
        return
    places = range(max(1, len(words) // 3), len(words) - len(words) // 3)
    cut = max(places, key=lambda at: (round(words[at].start - words[at - 1].end, 2), -abs(2 * at - len(words))))
    yield from _cues(words[:cut])
    yield from _cues(words[cut:])


def _clock(seconds: float) -> str:
    whole, milliseconds = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02d}:{whole // 60 % 60:02d}:{whole % 60:02d},{milliseconds:03d}"


def _in_order(segments: Iterable[Segment]) -> Iterator[Sequence[Word]]:
    """The segments of two channels may overlap."""
    waiting: list[Sequence[Word]] = []
    for segment in segments:
        waiting = sorted([*waiting, *_cues(segment.words)], key=lambda cue: cue[0].start)
        while waiting and (not segment.channel or waiting[0][0].start <= segment.start):
            yield waiting.pop(0)
    yield from waiting


def as_srt(recording: Recording, segments: Iterable[Segment]) -> Iterator[str]:
    for number, cue in enumerate(_in_order(segments), 1):
        yield "\n".join([str(number), f"{_clock(cue[0].start)} --> {_clock(cue[-1].end)}", *_lines(cue), "\n"])


def as_json(recording: Recording, segments: Iterable[Segment]) -> Iterator[str]:
    """One object on one line."""

    def dump(content: dict[str, object]) -> str:
        return json.dumps(content, ensure_ascii=False)

    def times(span: Segment | Word) -> dict[str, float]:
        return {"start": round(span.start, 2), "end": round(span.end, 2)}

    yield dump({"format": TRANSCRIPT_FORMAT, "name": recording.name, "file": printable(recording.path)})[:-1]
    yield ', "segments": ['
    spans: list[Segment] = []
    for segment in segments:
        words = [{"word": word.text, **times(word), "confidence": word.confidence} for word in segment.words]
        posterior, channel = segment.language_confidence, {"channel": segment.channel} if segment.channel else {}
        language = {"language": segment.language, "language_confidence": posterior and round(posterior, 4)}
        yield ", " * bool(spans) + dump({**times(segment), **channel, **language, "text": segment.text, "words": words})
        spans.append(replace(segment, words=()))
    whole = Transcript(recording.path, round(recording.seconds, 2), tuple(spans), tuple(recording.problems))
    yield f"], {dump({'language': whole.language, 'seconds': whole.seconds, 'complete': whole.complete})[1:]}\n"


WRITERS: dict[str, Writer] = {"text": as_text, "ctm": as_ctm, "srt": as_srt, "json": as_json}
