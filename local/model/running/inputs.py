"""A system's front end: from audio to what its networks read, by the recipe's own code."""

import functools
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import soxr

from local.model.audio.filter_banks import write_audio, write_filter_banks
from local.model.audio.recordings import Recording, SegmentAudio, batches
from local.model.system import System
from steps.acoustics.settings import FeatureSettings
from steps.acoustics.training_sound import TrainingSound
from steps.encoder.model.folder import ENCODED, ENCODER_RATE, EncoderInfo, note_encoder
from utils.step import working_in
lazy from steps.encoder.model.features import Encoder
lazy from steps.speaker.extract import extract_vectors

# transformers sets the whole process's number format while it loads a model.
_LOADING = threading.Lock()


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
    sound = TrainingSound.load(front_end.sound) if front_end.sound else TrainingSound(front_end.low_peak)
    audio = write_filter_banks(clips, rate, FeatureSettings.load(system.network), sound, data)
    if front_end.extractor:
        files = write_audio(audio, rate, data)
        with working_in(data, data / "scratch", data / "vectors.log"):
            extract_vectors(front_end.extractor, data, vectors := data / "vectors", nj=1)
        for path in files:
            path.unlink()
    if front_end.encoder:
        with _LOADING:
            encoder = _load_encoder(front_end.encoder, EncoderInfo.load(front_end.encoder).identity, use_gpu)
        at_rate = (
            (key, soxr.resample(x, rate, ENCODER_RATE) if rate > ENCODER_RATE else x) for key, x in audio.items()
        )
        (out := data / ENCODED).mkdir()
        encoder.write(at_rate, data, out / "feats.ark", out / "feats.scp")
        note_encoder(out, encoder.info, data)
    return vectors
