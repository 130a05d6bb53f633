#!/usr/bin/env python3
import shutil
from pathlib import Path
from typing import Literal

from steps.acoustics.settings import require_same_features
from steps.data.split import Split, Utterances
from steps.gmm.alignment.scripts import align_unadapted
from steps.gmm.model import frontend
from steps.gmm.model.context_tree import grow_tree
from steps.gmm.model.viterbi_training import Estimation, hours_of, training_sample
from steps.lang.formats.symbols import non_speech_list, require_same_phones
from utils.datadir import TranscribedData
from utils.jobs import Jobs, q
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step

FeatureKind = Literal["deltas", "lda_mllt", "sat"]

SAMPLE_HOURS = {"deltas": 0.8, "lda_mllt": 1.2, "sat": 1.8}
ITERATIONS = 12
TRANSFORM_AT = {3, 7}
LDA_DIMENSION = 40


def _speech_posteriors(estimation: Estimation, mdl: str) -> str:
    return f"cat {estimation.split / 'ali'} | {frontend.speech_posteriors(estimation.out, mdl)}"


def estimate_lda(estimation: Estimation, data: Path, source_mdl: str) -> None:
    split, out = estimation.split, estimation.out
    estimation.jobs.run(
        "lda_acc",
        f"""{frontend.cepstra(data, out, split)} | {frontend.SPLICE} >{split / "feats"}
        {_speech_posteriors(estimation, source_mdl)} |
          acc-lda --rand-prune=4 {source_mdl} ark:{split / "feats"} ark,s,cs:- {split / "acc"}""",
        split.nj,
    )
    estimation.jobs.run("lda", f"est-lda --dim={LDA_DIMENSION} {q(out)}/final.mat {split.every('acc')}")
    estimation.jobs.run("lda_apply", f"{frontend.unadapted_features(data, out, split)} >{split / 'feats'}", split.nj)


def estimate_mllt(estimation: Estimation, data: Path, iteration: int) -> None:
    split, out, mdl, jobs = estimation.split, estimation.out, estimation.mdl, estimation.jobs
    jobs.run(
        f"mllt_acc.{iteration}",
        f"""{_speech_posteriors(estimation, mdl)} |
        gmm-acc-mllt --rand-prune=4 {mdl} ark:{split / "feats"} ark,s,cs:- {split / "acc"}""",
        split.nj,
    )
    rotation = q(split.folder / "mllt.mat")
    Jobs(LOCAL, out).run(
        f"mllt.{iteration}",
        f"""est-mllt {rotation} {split.every("acc")}
        gmm-transform-means {rotation} {mdl} {mdl}
        compose-transforms {rotation} {q(out)}/final.mat {q(out)}/final.mat""",
    )
    jobs.run(f"mllt_apply.{iteration}", f"{frontend.unadapted_features(data, out, split)} >{split / 'feats'}", split.nj)


def estimate_fmllr(estimation: Estimation, mdl: str, iteration: int) -> None:
    """Adapt each job's `feats` to their speakers. Transforms pile up, so they are never composed or kept."""
    split = estimation.split
    estimation.jobs.run(
        f"fmllr.{iteration}",
        f"""{_speech_posteriors(estimation, mdl)} |
          {frontend.fit_speakers("gmm-est-fmllr", mdl, split, split / "feats", "ark:-")}
        {frontend.adapt(split)} <{split / "feats"} >{split / "adapted"}
        mv {split / "adapted"} {split / "feats"}""",
        split.nj,
        changes=[split / "feats"],
    )


def estimate_unadapted_model(estimation: Estimation, data: Path) -> None:
    """The same Gaussians, re-estimated on features without speaker transforms, for first passes."""
    split, out, mdl = estimation.split, estimation.out, estimation.mdl
    estimation.jobs.run(
        "alimdl_acc",
        f"""{frontend.unadapted_features(data, out, split)} >{split / "unadapted"}
        ali-to-post ark:{split / "ali"} ark:- |
          gmm-acc-stats-twofeats {mdl} ark:{split / "feats"} ark,s,cs:{split / "unadapted"} ark,s,cs:- \\
            {split / "acc"}""",
        split.nj,
    )
    estimation.jobs.run(
        "alimdl",
        f"""gmm-sum-accs - {split.every("acc")} |
          gmm-est --remove-low-count-gaussians=false {mdl} - {q(out)}/final.alimdl""",
    )


@step()
def train(
    data: TranscribedData,
    lang: Path,
    source: Path,
    out: Output,
    *,
    kind: FeatureKind,
    leaves: int | None = None,
    gaussians: int | None = None,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> str:
    """Train a triphone system from the alignments of an earlier one.

    source: the earlier system
    kind: the features: deltas, LDA+MLLT, or the source's with speaker-adaptive training
    leaves: the most tree leaves (default: sized to the data)
    gaussians: the total number of Gaussians (default: sized to the data)
    """
    require_same_features(data, source)
    require_same_phones(lang, source)
    sample = training_sample(Utterances.load(data, lang), SAMPLE_HOURS[kind])
    hours = hours_of(sample)
    leaves = leaves or round(700 * hours**0.45)
    gaussians = gaussians or round(4000 * hours**0.75)
    frontend.start_model(data, lang, out)
    for name in ("final.mat", "final.alimdl"):
        (out / name).unlink(missing_ok=True)
    split, jobs = Split.write(sample, scratch(), nj), Jobs(cmd, out)
    estimation, source_mdl = Estimation(jobs, split, lang, out), frontend.unadapted_model(source)

    jobs.run("align", align_unadapted(data, lang, source, split), split.nj)
    if kind == "lda_mllt":
        estimate_lda(estimation, data, source_mdl)
    elif kind == "sat":
        if (source / "final.mat").exists():
            shutil.copyfile(source / "final.mat", out / "final.mat")
        estimate_fmllr(estimation, source_mdl, 0)
    elif (source / "final.mat").exists():
        jobs.run("deltas", f"{frontend.unadapted_features(data, out, split)} >{split / 'feats'}", split.nj)

    jobs.run(
        "tree_acc",
        f"""acc-tree-stats --ci-phones={non_speech_list(lang)} {source_mdl} ark:{split / "feats"} \\
            ark,s,cs:{split / "ali"} {split / "treeacc"}""",
        split.nj,
    )
    jobs.run("tree", grow_tree(split, lang / "topo", out, leaves))
    jobs.run(
        "convert",
        f"""convert-ali {source_mdl} {estimation.mdl} {q(out)}/tree ark:{split / "ali"} ark:{split / "converted"}
        mv {split / "converted"} {split / "ali"}
        {estimation.compile_graphs()}""",
        split.nj,
        changes=[split / "ali"],
    )

    def update_transforms(iteration: int) -> None:
        if iteration in TRANSFORM_AT and kind == "lda_mllt":
            estimate_mllt(estimation, data, iteration)
        elif iteration in TRANSFORM_AT and kind == "sat":
            estimate_fmllr(estimation, estimation.mdl, iteration)

    # The source's alignments stay: each further Viterbi pass costs time, and drifts on reverberant speech.
    fit = estimation.run(ITERATIONS, (leaves, gaussians), before_update=update_transforms)
    if kind == "sat":
        estimate_unadapted_model(estimation, data)
    return f"  {kind} on {hours:.2f} h, up to {leaves} leaves and {gaussians} Gaussians: {fit}"


if __name__ == "__main__":
    train.main()
