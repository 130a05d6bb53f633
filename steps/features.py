#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.acoustics.settings import FRAME_SECONDS, FeatureSettings
from steps.data.split import write_originals
from utils.datadir import LEVEL_FILE, AudioData, merge_tables, read_durations
from utils.errors import UserError
from utils.files import ROOT, require_space, write_lines
from utils.jobs import Jobs
from utils.python_job import JOB, python_job_named
from utils.step import LOCAL, OUTPUT, Cmd, JobCount, draft_output, scratch, step
lazy from steps.acoustics.speaker_means import merge_speaker_stats
lazy from steps.acoustics.training_sound import TrainingSound


@step()
def features(
    data: Annotated[AudioData, OUTPUT],
    *,
    config: Path = ROOT / "conf/features/wide.toml",
    like: Path | None = None,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Add log-mel filter banks (feats.scp), speech frames (vad.scp) and speaker means (cmvn.scp) to a data directory.

    The GMMs take their cepstra from these, so one set of features serves every model.

    config: a file like those in conf/features
    like: the output of steps/measure_sound.py; quieter audio is raised to its level, and a missing band is filled in
    """
    settings = FeatureSettings.from_toml(config)
    if not (data / "utt2dur").exists():
        raise UserError(f"{data} has no utt2dur: import it with local/import_corpus.py")
    if like and not (like / "sound.json").exists():
        raise UserError(f"--like takes the output of steps/measure_sound.py, not {like}")
    if "," in str(data):
        raise UserError(f"Kaldi can't write archives to a path with a comma: {data}")
    seconds = sum(duration + 1 for duration in read_durations(data).values())
    require_space(data, seconds / FRAME_SECONDS * (settings.bins + 4), "the features")
    out = draft_output()
    settings.save(out)
    if like:
        write_lines(out / LEVEL_FILE, [TrainingSound.load(like).low_peak])
    (out / "feats").mkdir(exist_ok=True)

    nj = write_originals(data, scratch(), nj)
    script = python_job_named("steps.acoustics.extract:extract", data, scratch() / JOB, JOB, out, like=like)
    Jobs(cmd, data).run("fbank", script, nj)
    for name in ("feats.scp", "vad.scp", "utt2num_frames", "utt2speech_frames"):
        merge_tables((scratch() / f"{job}.{name}" for job in range(1, nj + 1)), out / name)
    merge_speaker_stats([scratch() / f"{job}.cmvn" for job in range(1, nj + 1)], out)


if __name__ == "__main__":
    features.main()
