"""A system's front end: from audio to what its networks read, by the recipe's own code."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import soundfile
import soxr

from local.model.levels import recording_gains
from local.model.recordings import Recording, SegmentAudio, batches
from local.model.system import System
from steps.acoustics.extract import extract
from steps.acoustics.settings import FeatureSettings
from steps.encoder.folder import ENCODED, ENCODER_RATE, EncoderInfo, note_encoder
from utils.datadir import write_tables
from utils.step import working_in
lazy from steps.encoder.features import Encoder
lazy from steps.speaker.extract import extract_vectors


def input_rate(system: System) -> int:
    """An encoder hears the whole band, also where the filter banks are narrow."""
    return max(FeatureSettings.load(system.network).rate, ENCODER_RATE * bool(system.front_end.encoder))


def system_batches(system: System, recordings: Sequence[Recording]) -> Iterator[SegmentAudio]:
    return batches(recordings, input_rate(system), whole_clips=system.front_end.whole_clips)


@functools.lru_cache(1)
def _load_encoder(folder: Path, _identity: str, use_gpu: bool) -> Encoder:
    return Encoder(folder, use_gpu)


def write_inputs(system: System, clips: SegmentAudio, data: Path, use_gpu: bool) -> Path | None:
    """Make the clips a data directory with features. Returns the folder of their speaker vectors, if there are any."""
    front_end, rate, vectors = system.front_end, input_rate(system), None
    files = {segment.key: str(data / f"{segment.key}.wav") for segment in clips}
    speakers = {segment.key: f"{segment.recording.number:09d}-{segment.channel or 0}" for segment in clips}
    durations = {segment.key: f"{segment.end - segment.start:.4f}" for segment in clips}
    write_tables(data, {"wav.scp": files, "utt2spk": speakers, "utt2dur": durations})
    gains = recording_gains(clips, front_end.low_peak)
    audio = {segment.key: gains[segment.recording] * samples for segment, samples in clips.items()}
    for key, samples in audio.items():
        soundfile.write(files[key], samples, rate, "FLOAT")
    FeatureSettings.load(system.network).save(data)
    (data / "feats").mkdir()
    extract(data, data / "utt2dur", 1, data)
    for table in list(data.glob("utt2dur.*")):
        table.rename(data / table.name.removeprefix("utt2dur."))
    if front_end.extractor:
        with working_in(data, data / "scratch", data / "vectors.log"):
            extract_vectors(front_end.extractor, data, vectors := data / "vectors", nj=1)
    if front_end.encoder:
        encoder = _load_encoder(front_end.encoder, EncoderInfo.load(front_end.encoder).identity, use_gpu)
        heard = ((key, soxr.resample(x, rate, ENCODER_RATE) if rate > ENCODER_RATE else x) for key, x in audio.items())
        (out := data / ENCODED).mkdir()
        encoder.write(heard, data, out / "feats.ark", out / "feats.scp")
        note_encoder(out, encoder.info, data)
    for path in files.values():
        Path(path).unlink()
    return vectors
