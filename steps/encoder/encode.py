#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.acoustics.settings import FRAME_SECONDS, FeatureSettings
from steps.encoder.folder import ENCODED, ORIGIN_FILE, EncoderInfo, origin_of
from steps.split import write_originals
from utils.datadir import FeatureData, read_durations, read_table, write_table
from utils.errors import UserError
from utils.files import require_space, write_lines
from utils.jobs import Jobs, q
from utils.step import LOCAL, UNSTAMPED, Cmd, JobCount, Output, scratch, step


@step()
def encode(
    encoder: Path,
    data: FeatureData,
    out: Output,
    *,
    use_gpu: Annotated[bool, UNSTAMPED] = False,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Store a pretrained encoder's features, which its models then read in place of the filter banks.

    encoder: the output of steps/encoder/fit.py
    data: a data directory on which steps/features.py has run
    out: DATA/encoded, where models look for them
    """
    if out.resolve() != (data / ENCODED).resolve():
        raise UserError(f"models look for these features in {data / ENCODED}: name that as the output")
    info = EncoderInfo.load(encoder)
    width = info.dim + FeatureSettings.load(data).bins * info.filter_banks
    require_space(out, 1.05 * width * sum(read_durations(data).values()) / FRAME_SECONDS, "the encoder's features")
    nj = write_originals(data, scratch(), nj)
    arguments = f"--use-gpu {use_gpu} {q(encoder)} {q(data)} {q(scratch())}/$JOB {q(out)}/feats.$JOB.ark"
    Jobs(cmd, out).run("encode", f"python -m steps.encoder.encode_job {arguments}", nj, gpus=int(use_gpu), mem="8G")
    parts = (read_table(scratch() / f"{job}.scp") for job in range(1, nj + 1))
    write_table(out / "feats.scp", {key: value for part in parts for key, value in part.items()})
    info.save(out)
    write_lines(out / ORIGIN_FILE, [origin_of(data)])


if __name__ == "__main__":
    encode.main()
