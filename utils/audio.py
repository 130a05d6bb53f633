"""Reading audio of any common format, and the utterances of a data directory."""

import io
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from numpy.typing import ArrayLike, NDArray

from utils.datadir import read_optional_table, read_table
from utils.errors import UserError

Samples = NDArray[np.float32]
BLOCK_FRAMES = 1 << 18
LOWEST_RATE = 4000
CHANNELS = {"A": 0, "B": 1, "1": 0, "2": 1}


class AudioError(UserError):
    """Audio that can't be read."""


class AudioInfo(NamedTuple):
    seconds: float
    rate: int
    channels: int


class _Sound(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Keeps soundfile from seeking after every read, which fails on streamed FLAC and clicks in MP3."""
        return False

    def decode(self, frames: float = np.inf) -> Iterator[Samples]:
        """Blocks of (frames, channels), until the audio really ends, whatever its header says."""
        while frames > 0 and len(block := self.read(int(min(frames, BLOCK_FRAMES)), "float32", always_2d=True)):
            frames -= len(block)
            yield block


def _open(source: Path | str) -> _Sound:
    """A Path is always a file. Text is a wav.scp entry, and so a command if it ends in a bar."""
    is_command = isinstance(source, str) and source.endswith("|")
    try:
        if is_command:
            content = _command_output(str(source)[:-1])
            return _Sound(_with_open_length(content))
        with Path(source).open("rb") as stream:
            head = stream.read(1024)
        if head.startswith(b"NIST_1A") and b"shorten" in head:
            raise AudioError(f"{source}: shorten-coded SPHERE can't be read; convert it with sph2pipe -f wav")
        sound = _Sound(bytes(Path(source).absolute()))
        if sound.frames == 0 and head.startswith(b"RIFF"):
            sound.close()
            return _Sound(_with_open_length(Path(source).read_bytes()))
        return sound
    except OSError as error:
        raise AudioError(f"{source}: {error.strerror}") from None
    except soundfile.LibsndfileError, TypeError:  # TypeError is soundfile's answer to headerless .raw
        raise AudioError(f"{source}: not audio, or damaged; use WAV, FLAC, Ogg, Opus, MP3 or SPHERE") from None


def _command_output(command: str) -> bytes:
    done = subprocess.run(["bash", "-o", "pipefail", "-c", command], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0] or f"exit status {done.returncode}"
        raise AudioError(f"{command}|: {cause}")
    return done.stdout


def _with_open_length(content: bytes) -> io.BytesIO:
    """Some programs that stream WAV give its length as 0, which libsndfile believes."""
    if content.startswith(b"RIFF") and (at := content.find(b"data\0\0\0\0", 0, 1024)) > 0:
        content = content[: at + 4] + b"\xff\xff\xff\xff" + content[at + 8 :]
    return io.BytesIO(content)


def audio_info(source: Path | str) -> AudioInfo:
    """The decoded length. A header is believed only if the audio's last samples are where it says."""
    with _open(source) as sound, suppress(soundfile.LibsndfileError):
        if sound.format != "MP3" and 0 < sound.frames < 1 << 40:
            tail = min(sound.frames, 16)
            sound.seek(sound.frames - tail)
            if sum(map(len, sound.decode())) == tail:
                return AudioInfo(sound.frames / sound.samplerate, sound.samplerate, sound.channels)
    try:
        with _open(source) as sound:
            return AudioInfo(sum(map(len, sound.decode())) / sound.samplerate, sound.samplerate, sound.channels)
    except soundfile.LibsndfileError as error:
        raise AudioError(f"{source}: damaged audio: {error.error_string}") from None


def _one_channel(block: Samples, channel: int | None = None) -> Samples:
    """That channel, or the mean of all."""
    channels = block.shape[1]
    if channels == 1 or (channel is not None and channel < channels):
        samples = block[:, 0 if channels == 1 else channel]
    else:
        samples = np.einsum("fc,c", block, np.full(channels, 1 / channels, np.float32))
    return samples if np.isfinite(samples).all() else np.nan_to_num(samples, posinf=0, neginf=0)


def _full_scale(samples: Samples) -> float:
    """Float files can pass full scale, and some hold the range of 16-bit integers: clipping would ruin those."""
    peak = float(np.abs(samples).max(initial=0))
    return peak if peak > 2 else 1.0


def _mono(sound: _Sound, rate: int, frames: float = np.inf, channel: int | None = None) -> Samples:
    blocks = [_one_channel(block, channel) for block in sound.decode(frames)]
    samples: Samples = np.concatenate([np.zeros(0, np.float32), *blocks])
    samples /= _full_scale(samples)
    if sound.samplerate != rate and len(samples):
        samples = soxr.resample(samples, sound.samplerate, rate)
    return samples.clip(-1, 1)


def stream_audio(path: Path, rate: int) -> Iterator[Samples]:
    """As `read_audio`, in blocks. Damage is reported once what lies before it has been given."""
    if path.exists() and not path.is_file():
        raise AudioError(f"{path} is not a file")
    try:
        with _open(path) as sound:
            if sound.samplerate < LOWEST_RATE:
                raise AudioError(f"{path}: speech needs {LOWEST_RATE} samples a second, not {sound.samplerate}")
            resampler, scale = soxr.ResampleStream(sound.samplerate, rate, 1), 1.0
            for samples in map(_one_channel, sound.decode()):
                scale = max(scale, _full_scale(samples))
                samples = samples / np.float32(scale)
                yield (samples if sound.samplerate == rate else resampler.resample_chunk(samples)).clip(-1, 1)
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True).clip(-1, 1)
    except soundfile.LibsndfileError as error:
        raise AudioError(f"{path}: damaged audio: {error.error_string}") from None


def read_audio(path: Path, rate: int) -> Samples:
    """A whole file at this rate, in -1..1, with its channels averaged."""
    try:
        with _open(Path(path)) as sound:
            return _mono(sound, rate)
    except soundfile.LibsndfileError as error:
        raise AudioError(f"{path}: damaged audio: {error.error_string}") from None


def read_array(array: ArrayLike, its_rate: int, rate: int) -> Samples:
    samples = np.asarray(array)
    if samples.dtype.kind == "i":
        samples = samples / -np.iinfo(samples.dtype).min
    if samples.ndim == 2:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    return np.asarray(soxr.resample(samples.astype(np.float32), its_rate, rate))


def utterance_audio(data: Path, rate: int, utterances: Iterable[str]) -> Iterator[tuple[str, Samples]]:
    """The audio of these utterances of a data directory, in their order.

    One that can't be read is empty, unless utt2dur shows that it once could be.
    """
    sources, durations = read_table(data / "wav.scp"), read_optional_table(data / "utt2dur")
    segments = {utterance: entry.split() for utterance, entry in read_optional_table(data / "segments").items()}
    sides = read_optional_table(data / "reco2file_and_channel")
    for recording, group in groupby(utterances, lambda utterance: segments[utterance][0] if segments else utterance):
        channel = CHANNELS.get(sides.get(recording, "").rpartition(" ")[2])
        try:
            sound = _open(sources[recording])
        except AudioError:
            lost = list(group)
            if any(float(durations.get(utterance, 0)) for utterance in lost):
                raise
            yield from ((utterance, np.zeros(0, np.float32)) for utterance in lost)
            continue
        with sound:
            for index, utterance in enumerate(group):
                start, end = map(float, segments[utterance][1:3]) if segments else (0.0, -1.0)
                first = round(start * sound.samplerate)
                try:
                    if first or index:
                        sound.seek(first)
                    samples = _mono(sound, rate, round(end * sound.samplerate) - first if end >= 0 else np.inf, channel)
                except soundfile.LibsndfileError:
                    samples = np.zeros(0, np.float32)
                yield utterance, samples
