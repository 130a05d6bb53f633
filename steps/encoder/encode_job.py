"""One job of steps/encoder/encode.py."""

from pathlib import Path

import kaldi_native_io

from steps.acoustics.extract import audio_of_copies, audio_of_originals
from steps.chain.matrices import read_matrix
from steps.encoder.features import Encoder
from steps.encoder.folder import ENCODER_RATE
from utils.cli import run_command
from utils.data.perturbation import Perturbation, copies_of
from utils.datadir import read_table


def encode_job(folder: Path, data: Path, originals: Path, archive: Path, *, each_copy: bool, use_gpu: bool) -> None:
    """Write the listed utterances and their copies to ARCHIVE, and their table beside the list."""
    filter_banks, listed = read_table(data / "feats.scp"), list(read_table(originals))
    encoder, copies = Encoder(folder, use_gpu), copies_of(data, listed)
    audio = (audio_of_copies if each_copy else audio_of_originals)(data, ENCODER_RATE, listed)
    with kaldi_native_io.CompressedMatrixWriter(f"ark,scp:{archive},{originals}.scp") as writer:
        for key, states in encoder(audio):
            for copy, how in ({key: Perturbation(key)} if each_copy else copies[key]).items():
                features = encoder.features(states, read_matrix(filter_banks[copy]), how.speed)
                writer.write(copy, features, kaldi_native_io.CompressionMethod.kAutomaticMethod)


if __name__ == "__main__":
    run_command(encode_job)
