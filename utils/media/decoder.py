"""Decodes a file with FFmpeg into blocks that lie at their true times, and notes what is missing."""

import io
import signal
import subprocess
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer

from utils.arrays import Array, Floats
from utils.errors import UserError
from utils.media.packets import Packet, certain_ticks, demux, open_container, timed_by_page, timed_by_size
from utils.media.parts import Part, parts_of

type Samples = Floats

BLOCK_FRAMES, LARGEST_PACKET = 1 << 16, 1 << 12
# These containers time each packet to the sample, and these codecs have forgotten their past after WARM_UP seconds.
EXACT_CONTAINERS = {"aac", "aiff", "au", "caf", "flac", "mov", "mp3", "nistsphere", "ogg", "w64", "wav"}
EXACT_CODECS = ("aac", "alac", "flac", "mp2", "mp3", "opus", "pcm_", "vorbis")
CLOCKLESS = {"aac", "mp3"}
WARM_UP, WORTH_A_SEEK = 1.0, 10.0
# Seconds by which a container's times can be off with nothing missing.
JITTER, USUAL_JITTER = {"aac": 0.01, "flac": 0.001, "mp3": 0.01, "ogg": 0.07}, 0.25
# A longer leap of the clock is taken for a new clock.
LONGEST_HOLE = 3600.0
# What a header's length may count beyond the sound: an encoder's padding, a video's last picture.
END_SLACK = 0.3


class AudioError(UserError):
    """Audio that can't be read."""


class Block(NamedTuple):
    """`samples` has a row for each channel. Joined files can differ in rate and in channels."""

    start: float
    rate: int
    samples: Samples

    @property
    def end(self) -> float:
        return self.start + len(self.samples[0]) / self.rate


def _command_output(command: str) -> bytes:
    """As in Kaldi, a program may stop reading before the one that feeds it is done."""
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode and not (done.stdout and done.returncode == 128 + signal.SIGPIPE):
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit status {done.returncode}"
        raise AudioError(f"{command}|: {cause}")
    return done.stdout


def open_source(source: Path | str) -> BinaryIO:
    """A Path is always a file. Text is a wav.scp entry, and so a command if it ends in a bar."""
    if isinstance(source, str) and source.endswith("|"):
        return io.BytesIO(_command_output(source[:-1]))
    try:
        if Path(source).exists() and not Path(source).is_file():
            raise AudioError(f"{source} is not a file")
        return Path(source).open("rb")
    except OSError as error:
        raise AudioError(f"{source}: {error.strerror}") from None


def as_floats(samples: Array) -> Samples:
    """Full scale becomes 1."""
    floats = samples.astype(np.float32, order="C")
    if samples.dtype.kind == "f":
        return floats if np.isfinite(floats).all() else np.nan_to_num(floats, posinf=0, neginf=0)
    floats *= 2.0 ** (1 - 8 * samples.itemsize)
    return floats - 1 if samples.dtype.kind == "u" else floats


class Decoder:
    """One pass over a file. Where it can, it passes over what lies before `needed_from`, which may be raised meanwhile.

    `faults` tells of each hole, which is given as silence, and of an early end. `recorded_rate` is the first part's.
    """

    def __init__(self, file: BinaryIO, source: Path | str) -> None:
        self.file, self.source = file, source
        self.needed_from = self.position = 0.0
        self.faults: list[str] = []
        self.recorded_rate = 0

    def blocks(self) -> Generator[Block]:
        try:
            parts = parts_of(self.file)
            for part in parts:
                # FFmpeg knows a few formats by their suffix alone.
                part = replace(part, name=f"audio{Path(self.source).suffix}".encode("ascii", "ignore").decode())
                try:
                    with open_container(part) as container:
                        yield from self._part_blocks(container, part, len(parts) == 1)
                except av.FFmpegError:
                    if not self.position:
                        raise AudioError(f"{self.source}: not audio, or damaged") from None
                    self.faults.append(f"a part that can't be read, at {self.position:.2f} s")
        except OSError as error:
            raise AudioError(f"{self.source}: {error.strerror}") from None

    def measure(self) -> int:
        """Goes to the end, and returns the number of channels."""
        with suppress(av.FFmpegError, OSError):
            part, *others = parts_of(self.file)
            if not others and (part.is_wav or replace(part).read(4) == b"OggS"):
                with open_container(part) as container:
                    if container.streams and (ticks := certain_ticks(container, part)):
                        stream = self._sound_of(container)
                        self.position = ticks * float(stream.time_base or 1)
                        return stream.codec_context.layout.nb_channels
        return max((len(block.samples) for block in self.blocks()), default=1)

    def _sound_of(self, container: InputContainer) -> av.AudioStream:
        streams = [stream for stream in container.streams.audio if stream.codec_context]
        if not streams:
            cause = "its sound has a coding that FFmpeg lacks" if container.streams.audio else "it holds no sound"
            if container.format.name == "nistsphere":
                cause += "; convert it with sph2pipe -f wav -p"
            raise AudioError(f"{self.source}: {cause}")
        stream = max(streams, key=lambda stream: bool(stream.disposition & av.stream.Disposition.default))
        codec = stream.codec_context
        if not codec.sample_rate:
            raise AudioError(f"{self.source}: not audio, or damaged")
        if codec.name == "flac":
            codec.options = {"err_detect": "crccheck+explode"}
        # Opus always decodes to 48 kHz, and its header says what it was made from.
        original = int.from_bytes((codec.extradata or b"")[12:16], "little") if codec.name == "opus" else 0
        self.recorded_rate = self.recorded_rate or original or codec.sample_rate
        return stream

    def _part_blocks(self, container: InputContainer, part: Part, is_whole: bool) -> Iterator[Block]:
        stream, kind = self._sound_of(container), container.format.name.partition(",")[0]
        promised = container.duration_estimation_method == "stream" and kind not in ("aiff", "ogg", "w64", "wav")
        length = stream.duration if promised and kind in EXACT_CONTAINERS else None
        track = _Track(container, stream, kind)
        packets = track.packets()
        if kind in CLOCKLESS:
            packets = timed_by_size(packets, part, length and length + (stream.start_time or 0))
        elif kind == "ogg":
            packets = timed_by_page(packets, JITTER[kind])
        if is_whole and kind in EXACT_CONTAINERS and stream.codec_context.name.startswith(EXACT_CODECS):
            packets = self._needed(packets, track)
        start = self.position
        is_big_endian = replace(part).read(4) == b"RIFX"
        for block in self._placed(track.frames(packets, is_big_endian), track):
            # A damaged frame can decode to any size, which must not pass for the file's scale.
            if not stream.codec_context.name.startswith("pcm_"):
                block.samples.clip(-2, 2, out=block.samples)
            yield block
        if length:
            missing = length * track.tick - (self.position - start)
        else:
            missing = (container.duration or 0) / av.time_base - max(track.others_end, self.position - start)
            missing *= promised
        if missing > END_SLACK:
            self.faults.append(f"it ends early, at {self.position:.2f} s of {self.position + missing:.2f} s")
        elif part.is_cut or track.failures > 1:
            self.faults.append(f"it ends early, at {self.position:.2f} s")

    def _needed(self, packets: Iterable[Packet], track: _Track) -> Iterator[Packet]:
        sought = 0.0
        for packet in packets:
            ticks = (track.origin or 0) + (self.needed_from - WARM_UP) / track.tick
            if track.origin is None or packet.pts is None or packet.pts + (packet.duration or 0) >= ticks:
                yield packet
                continue
            track.has_leapt = True
            if (ticks - packet.pts) * track.tick > WORTH_A_SEEK and sought != ticks and track.kind not in CLOCKLESS:
                with suppress(av.FFmpegError):
                    track.container.seek(int(sought := ticks), stream=track.stream)

    def _placed(self, frames: Iterable[av.AudioFrame], track: _Track) -> Iterator[Block]:
        """Samples are counted, and the container's clock is followed only where it leaps."""
        waiting, start, rate = av.AudioFifo(), self.position, 0
        jitter, clock = JITTER.get(track.kind, USUAL_JITTER), self.position
        for frame in frames:
            pts, frame.pts, gap = frame.pts, None, 0.0
            if pts is not None:
                if track.origin is None:
                    track.origin = pts - track.late_start(pts) / track.tick
                    yield from self._silence(track.late_start(pts), frame)
                    clock = self.position
                gap = start + (pts - track.origin) * track.tick - clock
            if track.has_leapt:
                waiting = av.AudioFifo()
                self.position = clock = min(clock + gap, self.needed_from)
                gap = start + ((pts or 0) - (track.origin or 0)) * track.tick - clock
                # The first times after a seek are the least sure, so each frame up to the one needed sets the clock.
                if clock + frame.samples / frame.rate <= self.needed_from:
                    continue
                track.has_leapt = False
            is_hole = (0.001 if track.failures else jitter) < gap < LONGEST_HOLE
            if is_hole:
                yield from self._emptied(waiting)
                self.faults.append(f"a hole from {clock:.2f} to {clock + gap:.2f} s")
                yield from self._silence(gap, frame)
                clock = self.position
            elif abs(gap) > jitter:
                start -= gap
            if waiting.samples >= BLOCK_FRAMES:
                yield from self._emptied(waiting)
                clock = self.position
            try:
                waiting.write(frame)
            except ValueError:  # another rate, or other channels
                yield from self._emptied(waiting)
                (waiting := av.AudioFifo()).write(frame)
            rate, track.failures = frame.rate, 0
            clock += frame.samples / rate
        # An Ogg stream's last page says how much of its last packet is padding.
        end = (track.stream.start_time or 0) + (track.stream.duration or 0)
        padding = round((clock - start - (end - (track.origin or 0)) * track.tick) * rate)
        is_padded = track.stream.codec_context.name == "vorbis" and track.kind == "ogg" and padding <= LARGEST_PACKET
        yield from self._emptied(waiting, max(0, padding) * is_padded)

    def _block(self, rate: int, samples: Samples) -> Block:
        block = Block(self.position, rate, samples)
        self.position = block.end
        return block

    def _emptied(self, waiting: av.AudioFifo, padding: int = 0) -> Iterator[Block]:
        if waiting.samples > padding and (frame := waiting.read(waiting.samples - padding)):
            samples = frame.to_ndarray()
            rows = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
            yield self._block(frame.rate, as_floats(rows))

    def _silence(self, seconds: float, like: av.AudioFrame) -> Iterator[Block]:
        for left in range(round(seconds * like.rate), 0, -BLOCK_FRAMES):
            yield self._block(like.rate, np.zeros((like.layout.nb_channels, min(left, BLOCK_FRAMES)), np.float32))


class _Track:
    """A part's sound. `origin` is the tick at which the part starts, and `failures` counts bad packets in a row."""

    def __init__(self, container: InputContainer, stream: av.AudioStream, kind: str) -> None:
        self.container, self.stream, self.kind = container, stream, kind
        self.tick = float(stream.time_base or 1)
        self.start = (container.start_time or 0) / av.time_base
        self.origin: float | None = None
        self.has_leapt = False
        self.failures = 0
        self.others_end = 0.0

    def late_start(self, first_pts: int) -> float:
        """Times count from the start of a video, whose sound may begin later."""
        late = first_pts * self.tick - self.start
        return late if len(self.container.streams) > 1 and JITTER["ogg"] < late < LONGEST_HOLE else 0.0

    def packets(self) -> Iterator[Packet]:
        if self.kind in EXACT_CONTAINERS:
            for other in (other for other in self.container.streams if other is not self.stream):
                other.discard = av.stream.Discard.all
            yield from demux(self.container, self.stream)
            return
        # Here only the whole has a length, and the picture may outlast the sound.
        for packet in demux(self.container):
            if packet.pts is not None:
                end = float((packet.pts + (packet.duration or 0)) * packet.time_base)
                self.others_end = max(self.others_end, end)
            if packet.stream_index == self.stream.index:
                yield packet

    def frames(self, packets: Iterable[Packet], is_big_endian: bool) -> Iterator[av.AudioFrame]:
        codec = given = self.stream.codec_context
        if is_big_endian and given.name.endswith("le"):
            codec = cast(av.AudioCodecContext, av.CodecContext.create(given.name.removesuffix("le") + "be", "r"))
            codec.sample_rate, codec.layout = given.sample_rate, given.layout
        decode = codec.decode
        for packet in packets:
            try:
                for frame in decode(packet):
                    # The first frame of an MP3 at a new rate still bears the old one.
                    frame.rate = codec.sample_rate
                    yield frame
            except av.FFmpegError:
                self.failures += 1
        with suppress(av.FFmpegError):
            yield from decode(None)
