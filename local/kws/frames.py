#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated, Literal

from local.search.inputs import TIME_TABLES
from steps.acoustics.settings import FRAME_SECONDS, require_same_features
from steps.split import Split, Utterances
from utils.datadir import FEATURES_MAKER, read_durations
from utils.files import require_space
from utils.jobs import Jobs, job_count, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step
lazy from local.search.frame_store import KEPT_PDFS, finish_frame_store

# On less audio, starting PyTorch takes longer than the network.
LEAST_SECONDS_PER_JOB = 1200


@step(version=2)
def frames(
    data: Annotated[Path, Reads(*FEATURES_MAKER, *TIME_TABLES, "feats.scp", "utt2spk")],
    model: Path,
    out: Output,
    *,
    speaker_vectors: Path | None = None,
    output: Literal["output", "output-xent"] = "output",
    keep: int | None = None,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Store a chain model's best outputs at every frame, against which a detector checks its candidates.

    speaker_vectors: the data's speaker vectors, for a model that was trained with them
    output: the LF-MMI outputs, which a detector needs, or the cross-entropy branch's log-posteriors
    keep: how many pdfs a frame keeps, at three bytes each (default: 64 outputs, or 16 posteriors)
    """
    require_same_features(data, model)
    keep, seconds = keep or KEPT_PDFS[output], sum(read_durations(data).values())
    require_space(out, 2 * 3 * keep * seconds / (3 * FRAME_SECONDS), "the network's outputs")
    jobs = job_count(nj, int(seconds / LEAST_SECONDS_PER_JOB))
    split = Split.write(Utterances.load(data), scratch(), jobs, by_speaker=False)
    vectors = f"--speaker-vectors {q(speaker_vectors)}" if speaker_vectors else ""
    arguments = f"--output {output} {vectors} {q(model)} {split / 'feats.scp'} {keep} {split / 'part'}"
    Jobs(cmd, out).run("frames", f"python -m local.search.frames_job {arguments}", split.nj)
    finish_frame_store(data, model, output, split.files("part"), out)


if __name__ == "__main__":
    frames.main()
