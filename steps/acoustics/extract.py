"""One job of steps/features.py."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import kaldi_native_io
import numpy as np
import soxr

from steps.acoustics.filter_bank import FilterBank, speech_frames
from steps.acoustics.settings import FeatureSettings
from steps.acoustics.speaker_means import SpeakerStats
from utils.arrays import Floats
from utils.audio import utterance_audio
from utils.cli import run_command
from utils.data.perturbation import TELEPHONE_RATE, Perturbation, copies_of
from utils.datadir import read_optional_table, read_table, write_table


def perturbed(audio: Floats, rate: int, how: Perturbation) -> Floats:
    rates = [rate * how.speed, *([TELEPHONE_RATE] if how.telephone else []), rate]
    for source, target in pairwise(rates):
        if source != target:
            audio = soxr.resample(audio, source, target)
    return audio * np.float32(how.gain)


def audio_of_originals(data: Path, rate: int, originals: list[str]) -> Iterator[tuple[str, Floats]]:
    """In an order that reads each recording once."""
    rows = {original: entry.split() for original, entry in read_optional_table(data / "segments").items()}
    if rows:
        originals = sorted(originals, key=lambda original: (rows[original][0], float(rows[original][1])))
    return utterance_audio(data, rate, originals)


def audio_of_copies(data: Path, rate: int, originals: list[str]) -> Iterator[tuple[str, Floats]]:
    """Each original is decoded once, however many copies it has."""
    copies = copies_of(data, originals)
    for original, audio in audio_of_originals(data, rate, originals):
        for copy, how in copies[original].items():
            yield copy, perturbed(audio, rate, how)


def extract(data: Path, originals: Path, job: int, out: Path) -> None:
    """Write the features and speech frames of the listed utterances, and their tables beside the list."""
    settings = FeatureSettings.load(out)
    filter_bank = FilterBank(settings)
    frame_counts, speech_counts = {}, {}
    speakers, stats = read_table(data / "utt2spk"), SpeakerStats()
    with (
        kaldi_native_io.CompressedMatrixWriter(f"ark,scp:{out}/feats/fbank.{job}.ark,{originals}.feats.scp") as feats,
        kaldi_native_io.FloatVectorWriter(f"ark,scp:{out}/feats/vad.{job}.ark,{originals}.vad.scp") as vad,
    ):
        for utterance, audio in audio_of_copies(data, settings.rate, list(read_table(originals))):
            features = filter_bank(audio)
            feats.write(utterance, features, kaldi_native_io.CompressionMethod.kAutomaticMethod)
            speech = speech_frames(features)
            vad.write(utterance, speech.astype(np.float32))
            stats.add_frames(speakers[utterance], features, speech)
            frame_counts[utterance], speech_counts[utterance] = len(features), speech.sum()
    write_table(Path(f"{originals}.utt2num_frames"), frame_counts)
    write_table(Path(f"{originals}.utt2speech_frames"), speech_counts)
    stats.write(f"ark:{originals}.cmvn")


if __name__ == "__main__":
    run_command(extract)
