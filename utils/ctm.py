"""Timed words in CTM form, and the one conversion from an utterance's time to its recording's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from utils.datadir import read_optional_table
from utils.files import numbered_lines, write_lines
from utils.words import word_spans


class TimedWord(NamedTuple):
    word: str
    start: float
    end: float
    confidence: float = 1.0


class Placement(NamedTuple):
    """Where an utterance lies."""

    file: str
    channel: str
    offset: float


class Placements:
    def __init__(self, data: Path) -> None:
        self.segments = read_optional_table(data / "segments")
        self.channels = read_optional_table(data / "reco2file_and_channel")

    def __getitem__(self, utterance: str) -> Placement:
        recording, start, *_ = self.segments.get(utterance, f"{utterance} 0").split()
        file, channel = self.channels.get(recording, f"{recording} 1").split()
        return Placement(file, {"A": "1", "B": "2"}.get(channel, channel), float(start))


def read_ctm(paths: Iterable[Path]) -> dict[str, list[TimedWord]]:
    """Words by the id in the first column."""
    words: dict[str, list[TimedWord]] = {}
    for path in paths:
        for _, line in numbered_lines(path):
            key, _, start, duration, word, *confidence = line.split()
            timed = TimedWord(word, float(start), float(start) + float(duration), *map(float, confidence))
            words.setdefault(key, []).append(timed)
    return words


def join_units(tokens: Sequence[TimedWord]) -> Iterator[TimedWord]:
    """Words from a recogniser's tokens. A word is as doubtful as its most doubtful unit."""
    for word, span in word_spans([token.word for token in tokens]):
        yield TimedWord(word, tokens[span[0]].start, tokens[span[-1]].end, min(tokens[i].confidence for i in span))


def write_ctm(path: Path, words: Mapping[str, Iterable[TimedWord]], placements: Placements | None = None) -> None:
    """Write in recording time or, without placements, in each utterance's own."""
    rows = []
    for utterance, timed in words.items():
        file, channel, offset = placements[utterance] if placements else (utterance, "1", 0.0)
        rows += [(file, channel, offset + w.start, w.end - w.start, w.word, w.confidence) for w in timed]
    rows.sort(key=lambda row: row[:3])
    write_lines(path, ("{} {} {:.2f} {:.2f} {} {:.4f}".format(*row) for row in rows))
