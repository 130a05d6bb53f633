"""One job of steps/encoder/encode.py."""

from pathlib import Path

import kaldi_native_io

from steps.acoustics.extract import audio_of_copies
from steps.chain.matrices import read_matrix
from steps.encoder.features import Encoder
from steps.encoder.hidden import RATE
from utils.cli import run_command
from utils.datadir import read_table


def encode_job(encoder: Path, data: Path, originals: Path, archive: Path, *, use_gpu: bool) -> None:
    """Write the listed utterances and their copies to ARCHIVE, and their table beside the list."""
    filter_banks = read_table(data / "feats.scp")
    audio = audio_of_copies(data, RATE, list(read_table(originals)))
    utterances = ((key, samples, read_matrix(filter_banks[key])) for key, samples in audio)
    with kaldi_native_io.CompressedMatrixWriter(f"ark,scp:{archive},{originals}.scp") as writer:
        for key, features in Encoder(encoder, use_gpu)(utterances):
            writer.write(key, features, kaldi_native_io.CompressionMethod.kAutomaticMethod)


if __name__ == "__main__":
    run_command(encode_job)
