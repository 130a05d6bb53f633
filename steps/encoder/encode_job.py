"""One job of steps/encoder/encode.py."""

from pathlib import Path

from steps.acoustics.extract import audio_of_copies, audio_of_originals
from steps.encoder.model.features import Encoder
from steps.encoder.model.folder import ENCODER_RATE
from utils.cli import run_command
from utils.data.perturbation import copies_of
from utils.datadir import read_table


def encode_job(folder: Path, data: Path, originals: Path, archive: Path, *, each_copy: bool, use_gpu: bool) -> None:
    """Write the listed utterances and their copies to ARCHIVE, and their table beside the list."""
    listed = list(read_table(originals))
    audio = (audio_of_copies if each_copy else audio_of_originals)(data, ENCODER_RATE, listed)
    Encoder(folder, use_gpu).write(
        audio, data, archive, Path(f"{originals}.scp"), None if each_copy else copies_of(data, listed)
    )


if __name__ == "__main__":
    run_command(encode_job)
