#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from local.search.inputs import TIME_TABLES
from steps.acoustics.settings import FRAME_SECONDS
from steps.chain.forward import UseGpu, require_outputs_of, store_outputs
from steps.chain.model.cnn_tdnnf import OutputName
from steps.data.split import Split, Utterances
from utils.datadir import FEATURES_MAKER, read_durations
from utils.files import require_space
from utils.jobs import Jobs
from utils.python_job import JOB, python_job
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step
lazy from local.search.frame_store import KEPT_PDFS, FrameWriter, finish_frame_store
lazy from steps.chain.model.outputs import stored_outputs

# On less audio, starting a job takes longer than the work.
LEAST_SECONDS_FOR_JOBS = 3600


def write_part(outputs: Path, model: Path, feats_scp: Path, part: Path, *, branch: OutputName, keep: int) -> None:
    writer = FrameWriter(branch, keep)
    for utterance, scores in stored_outputs(outputs, model, feats_scp, branch):
        writer.add(utterance, scores)
    writer.save(part)


@step(version=3)
def frames(
    data: Annotated[Path, Reads(*FEATURES_MAKER, *TIME_TABLES, "feats.scp", "utt2spk")],
    model: Path,
    out: Output,
    *,
    outputs: Path | None = None,
    speaker_vectors: Path | None = None,
    output: OutputName = "output",
    keep: int | None = None,
    use_gpu: UseGpu = False,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Store a chain model's best outputs at every frame, against which a detector checks its candidates.

    outputs: the model's pass over the data or its pool, from steps/chain/forward.py, which saves making one
    speaker_vectors: for making it, with a model that was trained with them
    output: the LF-MMI outputs, which a detector needs, or the cross-entropy branch's log-posteriors
    keep: how many pdfs a frame keeps, at three bytes each (default: 64 outputs, or 16 posteriors)
    """
    jobs, seconds = Jobs(cmd, out), sum(read_durations(data).values())
    keep = keep or KEPT_PDFS[output]
    require_space(out, 2 * 3 * keep * seconds / (3 * FRAME_SECONDS), "the network's outputs")
    if outputs:
        require_outputs_of(data, model, outputs)
    else:
        outputs = store_outputs(data, model, scratch() / "outputs", speaker_vectors, True, use_gpu, nj, jobs)
    if seconds < LEAST_SECONDS_FOR_JOBS:
        write_part(outputs, model, data / "feats.scp", scratch(), branch=output, keep=keep)
        parts = [scratch()]
    else:
        split = Split.write(Utterances.load(data), scratch(), nj, by_speaker=False)
        own = split.folder / JOB
        script = python_job(write_part, outputs, model, own / "feats.scp", own / "part", branch=output, keep=keep)
        jobs.run("frames", script, split.nj)
        parts = split.files("part")
    finish_frame_store(data, model, output, parts, out)


if __name__ == "__main__":
    frames.main()
