#!/usr/bin/env python3
import shutil
from pathlib import Path
from typing import Annotated

from steps.acoustics.settings import require_same_features
from steps.chain.model.cnn_tdnnf import SUBSAMPLING, load_network
from steps.chain.model.folder import NETWORK_FILE, require_same_extractor
from steps.data.split import Split, Utterances, write_job_count
from steps.encoder.model.folder import network_inputs
from utils.datadir import FeatureData, read_table
from utils.errors import UserError
from utils.files import read_versioned, require_space, write_versioned
from utils.jobs import Jobs
from utils.python_job import JOB, python_job
from utils.stamps import fingerprint_file
from utils.step import LOCAL, UNSTAMPED, Cmd, JobCount, Output, scratch, step
lazy from steps.chain.model.inputs import read_inputs
lazy from steps.chain.model.outputs import run_network

MANIFEST, OUTPUTS_FORMAT = "outputs.json", 1
UseGpu = Annotated[bool, UNSTAMPED]


def forward_job(model: Path, feats_scp: Path, vectors: Path | None, out: Path, posteriors: bool, use_gpu: bool) -> None:
    run_network(model, read_inputs(model, read_table(feats_scp), vectors), out, posteriors=posteriors, use_gpu=use_gpu)


def store_outputs(
    data: Path,
    model: Path,
    out: Path,
    vectors: Path | None,
    posteriors: bool,
    use_gpu: bool,
    nj: int | None,
    jobs: Jobs,
) -> Path:
    require_same_features(data, model)
    require_same_extractor(vectors, model)
    utterances = Utterances.load(data)
    network_inputs(utterances.features, model)  # refuses missing features before any job starts
    row_bytes = 4 * load_network(model / NETWORK_FILE).layers.head * (1 + posteriors)
    require_space(jobs.out, row_bytes * sum(utterances.frames.values()) / SUBSAMPLING, "the network's outputs")
    # One GPU keeps many decoders busy.
    split = Split.write(utterances, scratch() / "forward", 1 if use_gpu else nj, by_speaker=False)
    script = python_job(forward_job, model, split.folder / JOB / "feats.scp", vectors, out / JOB, posteriors, use_gpu)
    jobs.run("forward", script, split.nj, gpus=int(use_gpu), mem="4G")
    write_job_count(out, split.nj)
    shutil.copyfile(data / "feats.scp", out / "feats.scp")
    write_versioned(out / MANIFEST, OUTPUTS_FORMAT, {"model": fingerprint_file(model / "final.mdl")})
    return out


def require_outputs_of(data: Path, model: Path, outputs: Path) -> None:
    if read_versioned(outputs / MANIFEST, OUTPUTS_FORMAT)["model"] != fingerprint_file(model / "final.mdl"):
        raise UserError(f"{outputs} is not from {model} as it is now: run steps/chain/forward.py again")
    if not set(read_table(data / "feats.scp").values()) <= set(read_table(outputs / "feats.scp").values()):
        raise UserError(f"{outputs} lacks utterances of {data}: run steps/chain/forward.py on it, or on its pool")


@step()
def forward(
    data: FeatureData,
    model: Path,
    out: Output,
    *,
    speaker_vectors: Path | None = None,
    posteriors: bool = True,
    use_gpu: UseGpu = False,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Run a chain model over a set once, for every decode and frame store of that set or of a part of it.

    speaker_vectors: the data's speaker vectors, for a model that was trained with them
    posteriors: keep the cross-entropy branch too, which term detection needs
    """
    store_outputs(data, model, out, speaker_vectors, posteriors, use_gpu, nj, Jobs(cmd, out))


if __name__ == "__main__":
    forward.main()
