"""Reading audio of any common format, and the utterances of a data directory. docs/audio.md has the rules."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike

from utils.datadir import read_optional_table, read_table
from utils.media.channels import channel_number, one_channel
from utils.media.decoder import BLOCK_FRAMES, Block, Decoder, as_floats, open_source
from utils.media.decoder import AudioError as AudioError
from utils.media.decoder import Samples as Samples

LOWEST_RATE = 4000
MOST_CHANNELS = 64
NOTHING = np.zeros(0, np.float32)


class AudioInfo(NamedTuple):
    """`faults` tells of holes, and of an early end."""

    seconds: float
    rate: int
    channels: int
    faults: tuple[str, ...] = ()


def audio_info(source: Path | str) -> AudioInfo:
    """The decoded length counts, whatever the header says."""
    with open_source(source) as file:
        decoder = Decoder(file, source)
        channels = decoder.measure()
    return AudioInfo(round(decoder.position, 9), decoder.recorded_rate, channels, tuple(decoder.faults))


def file_blocks(source: Path | str, faults: list[str] | None = None) -> Generator[Block]:
    """Adds to `faults` what is missing."""
    with open_source(source) as file:
        decoder = Decoder(file, source)
        decoder.faults = [] if faults is None else faults
        for block in decoder.blocks():
            if block.rate < LOWEST_RATE:
                raise AudioError(f"{source}: speech needs {LOWEST_RATE} samples a second, not {block.rate}")
            yield block


def array_blocks(array: ArrayLike, rate: int) -> Iterator[Block]:
    """Of two axes, the shorter is the channels'. Integers of up to 32 bits fill their type's range."""
    samples = np.atleast_2d(np.asarray(array))
    if samples.ndim > 2 or samples.dtype.kind not in "fiu" or min(samples.shape) > MOST_CHANNELS:
        raise AudioError(f"audio is an array of samples, or of channels, not {samples.dtype} of shape {samples.shape}")
    if rate < LOWEST_RATE:
        raise AudioError(f"speech needs {LOWEST_RATE} samples a second, not {rate}")
    rows = samples.T if samples.shape[0] > samples.shape[1] > 0 else samples
    for first in range(0, rows.shape[1], BLOCK_FRAMES):
        piece = rows[:, first : first + BLOCK_FRAMES]
        yield Block(first / rate, rate, as_floats(piece if piece.itemsize < 8 else piece.astype(np.float32)))


def _full_scale(samples: Samples) -> float:
    """Float files can pass full scale, and some hold the range of 16-bit integers: clipping would ruin those."""
    peak = float(np.abs(samples).max(initial=0))
    return peak if peak > 2 else 1.0


def resampled(blocks: Iterable[Block], rate: int, channel: int | None = None) -> Iterator[Samples]:
    """One channel or the mix, at this rate, in -1..1."""
    scale = 1.0
    for its_rate, run in groupby(blocks, lambda block: block.rate):
        resampler = None if its_rate == rate else soxr.ResampleStream(its_rate, rate, 1)
        for block in run:
            samples = one_channel(block.samples, channel)
            scale = max(scale, _full_scale(samples))
            samples = samples / np.float32(scale)
            yield (resampler.resample_chunk(samples) if resampler else samples).clip(-1, 1)
        if resampler:
            yield resampler.resample_chunk(NOTHING, last=True).clip(-1, 1)


def _joined(blocks: Iterable[Block], rate: int, channel: int | None = None) -> Samples:
    """Blocks of one kind become one, so that they get one scale and one mix."""
    runs = (list(run) for _, run in groupby(blocks, lambda block: (block.rate, len(block.samples))))
    whole = (run[0]._replace(samples=np.hstack([block.samples for block in run])) for run in runs)
    return np.concatenate([NOTHING, *resampled(whole, rate, channel)])


def read_audio(path: Path, rate: int) -> Samples:
    """A whole file at this rate, in -1..1, with its channels mixed."""
    return _joined(file_blocks(Path(path)), rate)


def _excerpts(file: BinaryIO, source: str, spans: Iterable[tuple[float, float]]) -> Iterator[list[Block]]:
    """Spans in order of time take one pass, and one that starts before the last begins another."""
    held: deque[Block] = deque()
    decoder = None
    with ExitStack() as stack:
        for start, end in spans:
            if not decoder or start < decoder.needed_from:
                stack.close()
                held.clear()
                decoder = Decoder(file, source)
                blocks = stack.enter_context(closing(decoder.blocks()))
            decoder.needed_from = start
            while held and held[0].end <= start:
                held.popleft()
            while (not held or held[-1].end < end) and (block := next(blocks, None)):
                held += [block] if block.end > start else []
            cuts = (_cut(block, start, end) for block in held if block.start < end)
            yield [cut for cut in cuts if cut.samples.size]


def _cut(block: Block, start: float, end: float) -> Block:
    first, last = (round(min(time, block.end) * block.rate) - round(block.start * block.rate) for time in (start, end))
    return block._replace(samples=block.samples[:, max(0, first) : max(0, last)])


def utterance_audio(data: Path, rate: int, utterances: Iterable[str]) -> Iterator[tuple[str, Samples]]:
    """The audio of these utterances of a data directory, in their order. In order of time they are quickest.

    One that can't be read is empty, unless utt2dur shows that it once could be.
    """
    sources, durations = read_table(data / "wav.scp"), read_optional_table(data / "utt2dur")
    segments = {utterance: entry.split() for utterance, entry in read_optional_table(data / "segments").items()}
    sides = read_optional_table(data / "reco2file_and_channel")
    for recording, group in groupby(utterances, lambda utterance: segments[utterance][0] if segments else utterance):
        channel, left = channel_number(sides.get(recording, "").rpartition(" ")[2]), deque(group)
        times = [map(float, segments[utterance][1:3]) if segments else (0.0, -1.0) for utterance in left]
        spans = [(start, end if end >= 0 else np.inf) for start, end in times]
        try:
            with open_source(sources[recording]) as file:
                for blocks in _excerpts(file, sources[recording], spans):
                    yield left.popleft(), _joined(blocks, rate, channel)
        except AudioError:
            if any(float(durations.get(utterance, 0)) for utterance in left):
                raise
            yield from ((utterance, NOTHING) for utterance in left)
