"""The user's audio files, read as batches of segments that are worked on in parallel."""

import os
import re
import sys
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from local.corpora.sources import audio_under
from local.model.names import printable
from local.model.pauses import split_at_pauses
from utils.audio import AudioError, Samples, stream_audio
from utils.errors import UserError

# Batches start small, so that every core soon has one, and grow until starting Kaldi's programs costs little.
FIRST_BATCH_SECONDS, BATCH_SECONDS = 30, 300
SECONDS_BETWEEN_LINES = 60


@dataclass(eq=False)
class Recording:
    """`name` has no spaces, and is its own. `seconds` and `has_failed` are known once the audio has been read."""

    number: int
    path: Path
    name: str
    seconds: float = 0.0
    has_failed: bool = False


class Segment(NamedTuple):
    key: str
    recording: Recording
    start: float
    end: float


SegmentAudio = dict[Segment, Samples]


def find_recordings(paths: Sequence[Path]) -> list[Recording]:
    """A folder stands for the audio files under it. A name is the file's stem, and more of its path where needed."""
    files: dict[Path, Path] = {}
    for path in paths:
        for file in (audio_under(path) if path.is_dir() else []) or [path]:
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
    return [Recording(number, *each) for number, each in enumerate(zip(files.values(), names, strict=True))]


def _blocks(recording: Recording, rate: int) -> Iterator[Samples]:
    try:
        if os.path.isdir(recording.path):  # noqa: PTH112
            raise AudioError(f"{recording.path} is a folder with no audio in it")
        for block in stream_audio(recording.path, rate):
            recording.seconds += len(block) / rate
            yield block
    except AudioError as error:
        recording.has_failed = True
        kept = f" (after {recording.seconds:.0f} s, which are kept)" if recording.seconds else ""
        print(f"polyspot: {printable(str(error))}{kept}", file=sys.stderr, flush=True)


def batches(recordings: Sequence[Recording], rate: int) -> Iterator[SegmentAudio]:
    """A file that can't be read is reported, and the others go on."""
    clips: SegmentAudio = {}
    keys, seconds, size = count(), 0.0, FIRST_BATCH_SECONDS
    last_line = time.monotonic()
    for number, recording in enumerate(recordings, 1):
        for start, samples in split_at_pauses(_blocks(recording, rate), rate):
            clips[Segment(f"{next(keys):09d}", recording, start, start + len(samples) / rate)] = samples
            seconds += len(samples) / rate
            if seconds >= size:
                yield clips
                clips, seconds, size = {}, 0.0, min(2 * size, BATCH_SECONDS)
                if time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                    last_line, place = time.monotonic(), f"{start / 60:.0f} min into {recording.name}"
                    print(f"polyspot: {place}, file {number} of {len(recordings)}", file=sys.stderr, flush=True)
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
        raise UserError(f"{failed} of {len(recordings)} files could not be read")
