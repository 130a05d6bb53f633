"""The user's audio files, read as batches of segments that are worked on in parallel."""

import heapq
import os
import re
import time
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, count, starmap
from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from local.model.audio.pauses import split_at_pauses
from local.model.printing.names import note, printable
from utils.arrays import Mask
from utils.audio import AudioError, Samples, array_blocks, file_blocks, resampled
from utils.errors import UserError
from utils.media.channels import AUTO, EACH, channel_number, checked_choice
from utils.media.decoder import Block
from utils.media.listing import recordings_under
from utils.media.voices import only_during, own_speech

# Batches start small, so that every core soon has one, and grow until starting Kaldi's programs costs little.
FIRST_BATCH_SECONDS, BATCH_SECONDS = 30, 300
SECONDS_BETWEEN_LINES = 60


@dataclass(eq=False)
class Recording:
    """`name` has no spaces, and is its own. `seconds` and `problems` are known once the audio has been read."""

    number: int
    path: Path
    name: str
    channel: str = AUTO
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)
    array: tuple[ArrayLike, int] | None = None

    @classmethod
    def from_array(
        cls, samples: ArrayLike, rate: int, number: int = 0, name: str = "audio", channel: str | int = AUTO
    ) -> Recording:
        """Floats or integers, with or without an axis of channels."""
        return cls(number, Path(name), name, checked_choice(channel), array=(samples, rate))

    @property
    def has_failed(self) -> bool:
        return bool(self.problems)

    def blocks(self, faults: list[str] | None = None) -> Iterator[Block]:
        return array_blocks(*self.array) if self.array else file_blocks(self.path, faults)


class SegmentSpan(NamedTuple):
    """`channel` counts from 1, and is None for a mix of all."""

    key: str
    recording: Recording
    start: float
    end: float
    channel: int | None = None


SegmentAudio = dict[SegmentSpan, Samples]


def find_recordings(
    paths: Sequence[Path], channel: str | int = AUTO, *, note: Callable[[str], None] = note
) -> list[Recording]:
    """A folder stands for the audio files under it. A name is the file's stem, and more of its path where needed."""
    choice = checked_choice(channel)
    files: dict[Path, Path] = {}
    for path in paths:
        audio, others = recordings_under(path) if path.is_dir() else ([], [])
        for other in (other for other in others if other not in paths):
            note(f"{printable(other)}: passed over, since it is not named as audio or video")
        for file in audio or [path]:
            files.setdefault(Path(os.path.abspath(file)), file)  # noqa: PTH100
    top = Path(os.path.commonpath([path.parent for path in files]))
    ways: list[Callable[[int, Path], object]] = [
        lambda _, path: path.stem,
        lambda _, path: path.parent.relative_to(top) / path.stem,
        lambda _, path: path.relative_to(top),
        lambda number, path: f"{path.stem}.{number}",
    ]
    options = ([re.sub(r"\s", "_", printable(str(way(*each)))) for each in enumerate(files, 1)] for way in ways)
    names = next(names for names in options if max(Counter(names).values()) == 1)
    return [Recording(number, *each, choice) for number, each in enumerate(zip(files.values(), names, strict=True))]


def _blocks(recording: Recording, faults: list[str] | None = None) -> Generator[Block]:
    if not recording.array and os.path.isdir(recording.path):  # noqa: PTH112
        raise AudioError(f"{recording.path} is a folder with no audio in it")
    for block in recording.blocks(faults):
        recording.seconds = max(recording.seconds, block.end)
        yield block


def _channels(recording: Recording) -> Mapping[int | None, Mask | None]:
    """Those to listen to, and when if not always. None stands for the mix."""
    with closing(_blocks(recording)) as blocks:
        first = next(blocks, None)
        channels, number = len(first.samples) if first else 1, channel_number(recording.channel)
        if number and number > channels:
            raise AudioError(f"{recording.path} has no channel {number}, only {channels}")
        if number or recording.channel == EACH:
            return dict.fromkeys([number] if number else range(1, channels + 1))
        if recording.channel == AUTO and first and channels > 1:
            return dict(own_speech(chain([first], blocks)).items()) or {None: None}
    return {None: None}


def _segments(recording: Recording, rate: int, whole_clips: bool) -> Iterator[tuple[float, int | None, Samples]]:
    """Each one's start, channel and samples, in order of time."""

    def of_channel(channel: int | None, marks: Mask | None) -> Iterator[tuple[float, int | None, Samples]]:
        pieces = resampled(_blocks(recording, faults), rate, channel)
        pieces = pieces if marks is None else only_during(marks, pieces, rate)
        for start, samples in split_at_pauses(pieces, rate, whole_clips and marks is None):
            yield start, channel, samples

    faults: list[str] = []
    try:
        yield from heapq.merge(*starmap(of_channel, _channels(recording).items()), key=lambda segment: segment[0])
    except AudioError as error:
        recording.problems.append(printable(str(error)))
    recording.problems += [printable(f"{recording.path}: {fault}") for fault in dict.fromkeys(faults)]


def batches(
    recordings: Sequence[Recording], rate: int, note: Callable[[str], None] = note, whole_clips: bool = False
) -> Iterator[SegmentAudio]:
    """A file that can't be read gets `problems`, and the others go on. `note` hears of the progress."""
    clips: SegmentAudio = {}
    keys, seconds, size = count(), 0.0, FIRST_BATCH_SECONDS
    last_line = time.monotonic()
    for number, recording in enumerate(recordings, 1):
        for start, channel, samples in _segments(recording, rate, whole_clips):
            clips[SegmentSpan(f"{next(keys):09d}", recording, start, start + len(samples) / rate, channel)] = samples
            seconds += len(samples) / rate
            if seconds >= size:
                yield clips
                clips, seconds, size = {}, 0.0, min(2 * size, BATCH_SECONDS)
                if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                    last_line, place = time.monotonic(), f"{start / 60:.0f} min into {recording.name}"
                    note(f"{place}, file {number} of {len(recordings)}")
    if clips:
        yield clips


def in_parallel[T, R](work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Results come in order, and items are taken only as threads come free. Kaldi and the kernels hold no GIL."""
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[R]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            while len(waiting) > threads or (waiting and waiting[0].done()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def require_all_read(recordings: Sequence[Recording]) -> None:
    if failed := sum(recording.has_failed for recording in recordings):
        problems = [problem for recording in recordings for problem in recording.problems]
        raise UserError("\n  ".join([f"{failed} of {len(recordings)} files could not be read whole", *problems]))
