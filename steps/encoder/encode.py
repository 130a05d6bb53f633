#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.acoustics.settings import FRAME_SECONDS, FeatureSettings
from steps.data.split import write_originals
from steps.encoder.model.folder import ENCODED, EncoderInfo, note_encoder
from utils.datadir import FeatureData, merge_tables, read_durations
from utils.errors import UserError
from utils.files import require_space
from utils.jobs import Jobs, q
from utils.step import LOCAL, UNSTAMPED, Cmd, JobCount, Output, final_path, scratch, step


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
    arguments = f"--each-copy {each_copy} --use-gpu {use_gpu} {q(encoder)} {q(data)} {q(scratch())}/$JOB"
    arguments += f" {q(out)}/feats.$JOB.ark"
    Jobs(cmd, out).run("encode", f"python -m steps.encoder.encode_job {arguments}", nj, gpus=int(use_gpu), mem="8G")
    merge_tables((scratch() / f"{job}.scp" for job in range(1, nj + 1)), out / "feats.scp")
    note_encoder(out, info, data)


if __name__ == "__main__":
    encode.main()
