#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.acoustics.settings import FRAME_SECONDS, FeatureSettings
from steps.data.split import write_originals
from steps.encoder.model.folder import ENCODED, ENCODER_RATE, EncoderInfo, note_encoder
from utils.data.perturbation import copies_of
from utils.datadir import FeatureData, merge_tables, read_durations, read_table
from utils.errors import UserError
from utils.files import require_space
from utils.jobs import Jobs
from utils.python_job import JOB, python_job
from utils.step import LOCAL, UNSTAMPED, Cmd, JobCount, Output, final_path, scratch, step
lazy from steps.acoustics.extract import audio_of_copies, audio_of_originals
lazy from steps.encoder.model.features import Encoder


def encode_job(folder: Path, data: Path, originals: Path, archive: Path, each_copy: bool, use_gpu: bool) -> None:
    """Write the listed utterances and their copies to an archive, and their table beside the list."""
    listed = list(read_table(originals))
    audio = (audio_of_copies if each_copy else audio_of_originals)(data, ENCODER_RATE, listed)
    copies = None if each_copy else copies_of(data, listed)
    Encoder(folder, use_gpu).write(audio, data, archive, Path(f"{originals}.scp"), copies)


@step()
def encode(
    encoder: Path,
    data: FeatureData,
    out: Output,
    *,
    each_copy: bool = False,
    use_gpu: Annotated[bool, UNSTAMPED] = False,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Store a pretrained encoder's features, which its models then read in place of the filter banks.

    encoder: the output of steps/encoder/fit.py
    data: a data directory on which steps/features.py has run
    out: DATA/encoded, where models look for them
    each_copy: encode every perturbed copy's own audio, and don't stretch its original's states in time
    """
    if final_path(out).resolve() != (data / ENCODED).resolve():
        raise UserError(f"models look for these features in {data / ENCODED}: name that as the output")
    info = EncoderInfo.load(encoder)
    width = info.dim + FeatureSettings.load(data).bins * info.filter_banks
    require_space(out, 1.05 * width * sum(read_durations(data).values()) / FRAME_SECONDS, "the encoder's features")
    nj = write_originals(data, scratch(), nj)
    script = python_job(encode_job, encoder, data, scratch() / JOB, out / f"feats.{JOB}.ark", each_copy, use_gpu)
    Jobs(cmd, out).run("encode", script, nj, gpus=int(use_gpu), mem="8G")
    merge_tables((scratch() / f"{job}.scp" for job in range(1, nj + 1)), out / "feats.scp")
    note_encoder(out, info, data)


if __name__ == "__main__":
    encode.main()
