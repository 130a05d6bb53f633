"""From audio to what a model's networks take, by the recipe's own steps."""

from pathlib import Path

import soundfile

from local.model.folder import Model
from local.model.levels import recording_gains
from local.model.recordings import SegmentAudio
from steps.acoustics.extract import extract
from steps.acoustics.settings import FeatureSettings
from steps.encoder.folder import ENCODED, ENCODER_RATE
from utils.datadir import write_tables
lazy from steps.encoder.encode import encode
lazy from steps.speaker.extract import extract_vectors

VECTORS = "vectors"
# The tables of that data directory that the steps after it read.
INPUT_TABLES = ("utt2spk", "utt2dur", "utt2num_frames", "feats.scp", f"{VECTORS}/ivector_online.scp")


def input_rate(model: Model) -> int:
    """An encoder hears the whole band, also where the filter banks are narrow."""
    return max(FeatureSettings.load(model.chain()).rate, ENCODER_RATE * model.has(model.folder / "encoder"))


def network_input(model: Model, clips: SegmentAudio, data: Path) -> Path:
    """Make the clips a data directory, with any speaker vectors in `vectors`. Returns the scp that networks read."""
    rate, features = input_rate(model), data / "feats.scp"
    audio = {segment.key: str(data / f"{segment.key}.wav") for segment in clips}
    speakers = {segment.key: f"{segment.recording.number:09d}" for segment in clips}
    durations = {segment.key: f"{segment.end - segment.start:.4f}" for segment in clips}
    write_tables(data, {"wav.scp": audio, "utt2spk": speakers, "utt2dur": durations})
    gains = recording_gains(clips, model.low_peak)
    for segment, samples in clips.items():
        soundfile.write(audio[segment.key], gains[segment.recording] * samples, rate, "FLOAT")
    FeatureSettings.load(model.chain()).save(data)
    (data / "feats").mkdir()
    extract(data, data / "utt2dur", 1)
    for table in list(data.glob("utt2dur.*")):
        table.rename(data / table.name.removeprefix("utt2dur."))
    if model.has(model.folder / "extractor"):
        extract_vectors.once(model.folder / "extractor", data, data / VECTORS, nj=1)
    if model.has(model.folder / "encoder"):
        encode.once(model.folder / "encoder", data, data / ENCODED, nj=1)
        features = data / ENCODED / "feats.scp"
    for path in audio.values():
        Path(path).unlink()
    return features
