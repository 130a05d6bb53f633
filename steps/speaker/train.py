#!/usr/bin/env python3
import hashlib
import math
from pathlib import Path
from typing import Literal

from steps.acoustics.settings import FeatureSettings
from steps.data.split import read_frame_counts
from steps.speaker.vectors import ivector, xvector
from steps.speaker.vectors import pretrained as kaldi_xvector
from steps.speaker.vectors.folder import Extractor
from utils.data.perturbation import originals_of
from utils.datadir import FeatureData
from utils.errors import UserError
from utils.jobs import Jobs, job_count
from utils.step import LOCAL, Cmd, JobCount, Output, step

MIN_FRAMES = 500
MAX_THREADS = 8


@step()
def train_extractor(
    data: FeatureData,
    out: Output,
    *,
    kind: Literal["ivector", "xvector"],
    pretrained: Path | None = None,
    epochs: float | None = None,
    use_gpu: bool = False,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Train a speaker-vector extractor, with augmentation. The data needs no transcripts and no speaker labels.

    data: the recipe's training data or a speaker corpus, with features
    kind: online i-vectors (100 values) or one x-vector an utterance (512)
    pretrained: a Kaldi x-vector extractor to use as it is; the data then only gives the vectors' centre
    epochs: passes over the data, not counting perturbed copies (default: 5 for i-vectors, 6 for x-vectors)
    use_gpu: for x-vectors
    nj: jobs for i-vectors, or threads for x-vectors
    """
    if pretrained and kind != "xvector":
        raise UserError("--pretrained takes a Kaldi x-vector extractor, and so needs --kind xvector")
    if epochs is not None and not 0 < epochs < math.inf:
        raise UserError(f"--epochs must be above 0, not {epochs}")
    settings, jobs = FeatureSettings.load(data), Jobs(cmd, out)
    frames = read_frame_counts(data)
    if pretrained:
        kaldi_xvector.import_extractor(pretrained, out)
        parameters = kaldi_xvector.PARAMETERS
    elif sum(frames.values()) < MIN_FRAMES:
        raise UserError(f"{data} has {sum(frames.values())} frames, and an extractor needs at least {MIN_FRAMES}")
    else:
        settings.save(out)
        # Perturbed copies add voices, and no training time.
        share = len(set(originals_of(data, frames).values())) / len(frames)
        if kind == "ivector":
            chosen = ivector.sample_utterances(frames, max(MIN_FRAMES, round(share * sum(frames.values()))))
            ivector.train_ivector(data, out, chosen, math.ceil(epochs or ivector.PASSES), nj, jobs)
            parameters = ivector.PARAMETERS
        else:
            threads = 1 if use_gpu else job_count(nj, MAX_THREADS)
            xvector.train_xvector(data, out, share * (epochs or xvector.EPOCHS), use_gpu, threads, jobs)
            parameters = xvector.PARAMETERS
    dim = ivector.DIM if kind == "ivector" else xvector.estimate_centre(data, out, bool(pretrained), use_gpu, jobs)
    learnt = (out / name for name in [parameters, *([xvector.CENTRE] if kind == "xvector" else [])])
    Extractor(kind, bool(pretrained), dim, hashlib.sha1(b"".join(map(Path.read_bytes, learnt))).hexdigest()).save(out)


if __name__ == "__main__":
    train_extractor.main()
