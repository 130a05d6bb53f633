"""One job of steps/features.py."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from pathlib import Path

import kaldi_native_io
import numpy as np
import soxr

from steps.acoustics.filter_bank import FilterBank, speech_frames
from steps.acoustics.settings import FeatureSettings
from steps.acoustics.speaker_means import SpeakerStats
from utils.arrays import Floats
from utils.audio import utterance_audio
from utils.data.perturbation import TELEPHONE_RATE, Perturbation, copies_of
from utils.datadir import LEVEL_FILE, read_optional_table, read_table, write_table
lazy from steps.acoustics.training_sound import TrainingSound

SECONDS_TOGETHER = 300


def perturbed(audio: Floats, rate: int, how: Perturbation) -> Floats:
    rates = [rate * how.speed, *([TELEPHONE_RATE] if how.telephone else []), rate]
    for source, target in pairwise(rates):
        if source != target:
            audio = soxr.resample(audio, source, target)
    return audio * np.float32(how.gain)


def audio_of_originals(
    data: Path, rate: int, originals: list[str], features: Path | None = None
) -> Iterator[tuple[str, Floats]]:
    """In an order that reads each recording once, and at the level of the features, which are by default in `data`."""
    rows = {original: entry.split() for original, entry in read_optional_table(data / "segments").items()}
    if rows:
        originals = sorted(originals, key=lambda original: (rows[original][0], float(rows[original][1])))
    audio = utterance_audio(data, rate, originals)
    if not (level := (features or data) / LEVEL_FILE).exists():
        return audio
    sound = TrainingSound(float(level.read_text()))
    return (each for recording in _by_recording(data, audio, rate) for each in sound.levelled(recording, rate).items())


def audio_of_copies(
    data: Path, rate: int, originals: list[str], features: Path | None = None
) -> Iterator[tuple[str, Floats]]:
    """Each original is decoded once, however many copies it has."""
    copies = copies_of(data, originals)
    for original, audio in audio_of_originals(data, rate, originals, features):
        for copy, how in copies[original].items():
            yield copy, perturbed(audio, rate, how)


def _by_recording(data: Path, audio: Iterable[tuple[str, Floats]], rate: int) -> Iterator[dict[str, Floats]]:
    """A long recording comes some minutes at a time."""
    segments = read_optional_table(data / "segments")
    for _, utterances in groupby(audio, lambda each: segments.get(each[0], each[0]).split()[0]):
        held, length = {}, 0
        for utterance, samples in utterances:
            held[utterance], length = samples, length + len(samples)
            if length >= SECONDS_TOGETHER * rate:
                yield held
                held, length = {}, 0
        yield from [held] if held else []


def write_features(
    recordings: Iterable[Mapping[str, Floats]],
    speakers: Mapping[str, str],
    settings: FeatureSettings,
    sound: TrainingSound | None,
    archives: str,
    tables: str,
) -> None:
    """Filter banks, speech frames and speakers' statistics. The last two arguments start the names of their files."""
    filter_bank, stats = FilterBank(settings), SpeakerStats()
    frame_counts, speech_counts = {}, {}
    with (
        kaldi_native_io.CompressedMatrixWriter(f"ark,scp:{archives}fbank.ark,{tables}feats.scp") as feats,
        kaldi_native_io.FloatVectorWriter(f"ark,scp:{archives}vad.ark,{tables}vad.scp") as vad,
    ):
        for recording in recordings:
            matrices = {utterance: filter_bank(audio) for utterance, audio in recording.items()}
            for utterance, features in (sound.filled(matrices) if sound else matrices).items():
                feats.write(utterance, features, kaldi_native_io.CompressionMethod.kAutomaticMethod)
                speech = speech_frames(features)
                vad.write(utterance, speech.astype(np.float32))
                stats.add_frames(speakers[utterance], features, speech)
                frame_counts[utterance], speech_counts[utterance] = len(features), speech.sum()
    write_table(Path(f"{tables}utt2num_frames"), frame_counts)
    write_table(Path(f"{tables}utt2speech_frames"), speech_counts)
    stats.write(f"ark:{tables}cmvn")


def extract(data: Path, originals: Path, job: int, out: Path, *, like: Path | None = None) -> None:
    """Write the features and speech frames of the listed utterances, and their tables beside the list."""
    settings, sound = FeatureSettings.load(out), TrainingSound.load(like) if like else None
    audio = audio_of_copies(data, settings.rate, list(read_table(originals)), out)
    recordings = _by_recording(data, audio, settings.rate)
    write_features(recordings, read_table(data / "utt2spk"), settings, sound, f"{out}/feats/{job}.", f"{originals}.")
