"""A recording's transcript in each format. The pieces are made as its segments come, so none is kept."""

import json
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from local.model.names import printable
from local.model.recognition import Recognised
from local.model.recordings import Recording
from utils.ctm import TimedWord

TRANSCRIPT_FORMAT = 1
# A subtitle has two lines.
LINE_CHARACTERS, CUE_SECONDS = 42, 7.0

Writer = Callable[[Recording, Iterable[Recognised]], Iterator[str]]


def _text(words: Sequence[TimedWord]) -> str:
    return " ".join(word.word for word in words)


def as_text(recording: Recording, results: Iterable[Recognised]) -> Iterator[str]:
    return (f"{_text(result.words)}\n" for result in results)


def as_table_row(recording: Recording, results: Iterable[Recognised]) -> Iterator[str]:
    """A line of Kaldi's `text`."""
    yield recording.name
    yield from (f" {_text(result.words)}" for result in results)
    yield "\n"


def as_ctm(recording: Recording, results: Iterable[Recognised]) -> Iterator[str]:
    for word, start, end, confidence in (word for result in results for word in result.words):
        yield f"{recording.name} 1 {start:.2f} {round(end, 2) - round(start, 2):.2f} {word} {confidence:.4f}\n"


def _lines(words: Sequence[TimedWord]) -> list[str]:
    return textwrap.wrap(_text(words), LINE_CHARACTERS, break_long_words=False, break_on_hyphens=False)


def _cues(words: Sequence[TimedWord]) -> Iterator[Sequence[TimedWord]]:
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


def as_srt(recording: Recording, results: Iterable[Recognised]) -> Iterator[str]:
    for number, cue in enumerate((cue for result in results for cue in _cues(result.words)), 1):
        yield "\n".join([str(number), f"{_clock(cue[0].start)} --> {_clock(cue[-1].end)}", *_lines(cue), "\n"])


def as_json(recording: Recording, results: Iterable[Recognised]) -> Iterator[str]:
    """One object on one line."""

    def dump(content: dict[str, object]) -> str:
        return json.dumps(content, ensure_ascii=False)

    yield dump({"format": TRANSCRIPT_FORMAT, "name": recording.name, "file": printable(recording.path)})[:-1]
    yield ', "segments": ['
    seconds: Counter[str] = Counter()
    for number, (segment, lang, certainty, words) in enumerate(results):
        seconds[lang] += round(100 * (segment.end - segment.start))
        timed = [
            {"word": word, "start": round(start, 2), "end": round(end, 2), "confidence": confidence}
            for word, start, end, confidence in words
        ]
        times = {"start": round(segment.start, 2), "end": round(segment.end, 2)}
        language = {"language": lang, "language_confidence": certainty and round(certainty, 4)}
        yield ", " * bool(number) + dump({**times, **language, "text": _text(words), "words": timed})
    whole = {"language": max(seconds, key=seconds.__getitem__, default=None), "seconds": round(recording.seconds, 2)}
    yield f"], {dump({**whole, 'complete': not recording.has_failed})[1:]}\n"


WRITERS: dict[str, Writer] = {"text": as_text, "ctm": as_ctm, "srt": as_srt, "json": as_json}
