"""What the Python API returns. Times are seconds from the start of the recording."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Word:
    """`confidence` is the MBR posterior."""

    text: str
    start: float
    end: float
    confidence: float


@dataclass(frozen=True, slots=True)
class Segment:
    """`language_confidence` is None unless calibrated language ID chose. `channel` counts from 1; None is a mix."""

    start: float
    end: float
    language: str
    language_confidence: float | None
    channel: int | None
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)


@dataclass(frozen=True, slots=True)
class Transcript:
    """`path` is None for an array. `problems` say where the audio could not be read."""

    path: Path | None
    seconds: float
    segments: tuple[Segment, ...]
    problems: tuple[str, ...]

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for segment in self.segments for word in segment.words)

    @property
    def language(self) -> str | None:
        """The one that is spoken for longest."""
        hundredths: Counter[str] = Counter()
        for segment in self.segments:
            hundredths[segment.language] += round(100 * (segment.end - segment.start))
        return max(hundredths, key=hundredths.__getitem__, default=None)

    @property
    def complete(self) -> bool:
        return not self.problems


@dataclass(frozen=True, slots=True)
class Hit:
    """`score` is the chance that the hit is right. `channel` is None where the recording's channels were mixed."""

    recording: Path
    start: float
    end: float
    score: float
    language: str
    channel: int | None


@dataclass(frozen=True, slots=True)
class SearchResult:
    """A term's hits, best first, or the `problem` that kept it from being searched for."""

    hits: tuple[Hit, ...]
    problem: str | None = None
