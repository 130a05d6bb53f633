"""Online i-vectors, trained and extracted by Kaldi's programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

lazy import kaldi_native_io
lazy import numpy as np

from steps.acoustics.settings import FeatureSettings
from utils.datadir import draw, read_table, speaker_to_utterances, split_evenly
from utils.files import write_lines
from utils.jobs import Jobs, job_count, q
from utils.python_job import JOB, job_argument, python_job
from utils.step import scratch
lazy from steps.speaker.vectors.augmentation import Frames, augment

DIM = 100
PASSES = 5
MAX_GAUSSIANS = 512
FRAMES_PER_GAUSSIAN = 4000
MAX_TRAINING_FRAMES = 100 * 360_000
SPLICING = ("--left-context=3", "--right-context=3")
SELECTED, MIN_POSTERIOR, POSTERIOR_SCALE = 5, 0.025, 0.1
PARAMETERS = "final.ie"


def sample_utterances(frames: Mapping[str, int], wanted: int) -> dict[str, int]:
    """A repeatable random choice that holds about the wanted number of frames, and at most 100 hours."""
    return {utterance: frames[utterance] for utterance in sorted(draw(frames, min(wanted, MAX_TRAINING_FRAMES)))}


def train_ivector(data: Path, out: Path, chosen: Mapping[str, int], passes: int, nj: int | None, jobs: Jobs) -> None:
    """PCA of spliced frames, a diagonal GMM on them, and the total-variability matrix."""
    total = sum(chosen.values())
    gaussians = min(MAX_GAUSSIANS, max(4, total // FRAMES_PER_GAUSSIAN))
    nj = job_count(nj, len(chosen))
    work, model = q(scratch()), q(out)
    for job, utterances in enumerate(split_evenly(chosen, nj), 1):
        write_lines(scratch() / str(job), utterances)
    write_lines(out / "splice.conf", SPLICING)
    write_lines(out / "online_cmvn.conf", ["# Kaldi's defaults"])
    splice = f"splice-feats --config={model}/splice.conf"
    project = f"transform-feats {model}/final.mat ark:- ark:-"
    # The GMM sees mean-normalised features and the extractor raw ones, so that the vector holds the channel too.
    normalise = f"apply-cmvn-online {model}/global_cmvn.stats"

    jobs.run("augment", python_job(write_augmented, data, scratch() / JOB, scratch() / f"{JOB}.ark", JOB), nj)
    keep_one_in = max(1, total // (gaussians * 600))
    sample = f"cat {work}/*.ark | {normalise} ark:- ark:- | {splice} ark:- ark:- | subsample-feats --n={keep_one_in}"
    jobs.run("ubm", f"""
        cat {work}/*.ark | compute-cmvn-stats ark:- {model}/global_cmvn.stats
        {sample} ark:- ark:{work}/sample
        est-pca --dim={FeatureSettings.load(data).bins} --normalize-variance=true \\
            --normalize-mean=true ark:{work}/sample {model}/final.mat
        {project} < {work}/sample | gmm-global-init-from-feats --num-gauss={gaussians} --num-iters=12 \\
            --num-gauss-init={gaussians // 2} --num-frames={gaussians * 1200} --min-gaussian-weight=0.0001 \\
            ark:- {model}/final.dubm
        gmm-global-to-fgmm {model}/final.dubm - | ivector-extractor-init --ivector-dim={DIM} --use-weights=false \\
            - {model}/{PARAMETERS}
    """)  # fmt: skip
    # Neighbouring frames say much the same, so every second one is taken, at twice the weight.
    thinned = f"{splice} ark:- ark:- | subsample-feats --n=2 ark:- ark:- | {project}"
    jobs.run("posteriors", f"""
        {normalise} ark:{work}/$JOB.ark ark:- | {thinned} |
            gmm-global-get-post --n={SELECTED} --min-post={MIN_POSTERIOR} {model}/final.dubm ark:- ark:- |
            scale-post ark:- {2 * POSTERIOR_SCALE} ark:{work}/$JOB.post
    """, nj)  # fmt: skip
    for number in range(1, passes + 1):
        jobs.run(f"accumulate{number}", f"""
            < {work}/$JOB.ark {thinned} |
                ivector-extractor-acc-stats {model}/{PARAMETERS} ark:- ark,s,cs:{work}/$JOB.post {work}/$JOB.acc
        """, nj, mem="4G")  # fmt: skip
        jobs.run(f"update{number}", f"""
            ivector-extractor-sum-accs {work}/*.acc - |
                ivector-extractor-est --gaussian-min-count=10 {model}/{PARAMETERS} - {work}/next.ie
            mv {work}/next.ie {model}/{PARAMETERS}
        """, mem="4G", changes=[f"{model}/{PARAMETERS}"])  # fmt: skip


def speaker_groups(utt2spk: Mapping[str, str], size: int) -> dict[str, Sequence[str]]:
    """Each speaker's utterances in runs of `size`, named by their first. A run shares one running estimate."""
    speakers = map(str.split, speaker_to_utterances(utt2spk).values())
    return {own[start]: own[start : start + size] for own in speakers for start in range(0, len(own), size)}


def extraction_script(extractor: Path, data: Path, groups: Path, period: int, wspecifier: str) -> str:
    model, spk2utt = q(extractor), job_argument(f"ark:{groups}")
    return f"""
        ivector-extract-online2 --cmvn-config={model}/online_cmvn.conf --splice-config={model}/splice.conf \\
            --global-cmvn-stats={model}/global_cmvn.stats --lda-matrix={model}/final.mat \\
            --diag-ubm={model}/final.dubm --ivector-extractor={model}/{PARAMETERS} --ivector-period={period} \\
            --num-gselect={SELECTED} --min-post={MIN_POSTERIOR} --posterior-scale={POSTERIOR_SCALE} \\
            --max-remembered-frames=1000 --max-count=100 {spk2utt} scp:{q(data)}/feats.scp ark:- |
            copy-feats --compress=true ark:- {job_argument(wspecifier)}
    """


def write_augmented(data: Path, utterances: Path, archive: Path, seed: int) -> None:
    frames, names, rng = Frames(data), list(read_table(utterances)), np.random.default_rng(seed)
    with kaldi_native_io.CompressedMatrixWriter(f"ark:{archive}") as writer:
        for name in names:
            features = augment(frames.all(name), frames.all(names[rng.integers(len(names))]), rng)
            writer.write(name, features, kaldi_native_io.CompressionMethod.kAutomaticMethod)
