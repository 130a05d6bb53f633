"""From filter banks to what a GMM sees: mean-normalised cepstra with deltas or LDA, and speaker transforms."""

import math
import shutil
from pathlib import Path

from steps.acoustics.settings import FeatureSettings
from steps.data.split import Split
from steps.lang.formats.symbols import non_speech_list
from utils.files import write_lines
from utils.jobs import q

CEPSTRA = 13
SPLICE = "splice-feats --left-context=3 --right-context=3 ark:- ark:-"
MODEL_FILES = ("final.mdl", "final.alimdl", "final.mat", "tree", "phones.txt", "features.json", "cepstra.mat")


def start_model(data: Path, lang: Path, out: Path) -> None:
    """Give a new model folder its phones, its feature settings and the cosine transform that makes its cepstra."""
    settings = FeatureSettings.load(data)
    settings.save(out)
    shutil.copyfile(lang / "phones.txt", out / "phones.txt")
    angles = [math.pi * (band + 0.5) / settings.bins for band in range(settings.bins)]
    rows = (" ".join(f"{math.cos(order * angle):.6f}" for angle in angles) for order in range(CEPSTRA))
    write_lines(out / "cepstra.mat", ["[", *rows, "]"])


def copy_model(model: Path, out: Path) -> None:
    for name in MODEL_FILES:
        if (model / name).exists():
            shutil.copyfile(model / name, out / name)


def is_adaptive(model: Path) -> bool:
    return (model / "final.alimdl").exists()


def unadapted_model(model: Path) -> str:
    """The model for features that have no speaker transform yet."""
    return q(model / ("final.alimdl" if is_adaptive(model) else "final.mdl"))


def cepstra(data: Path, model: Path, split: Split) -> str:
    return (
        f"apply-cmvn --utt2spk=ark:{split / 'utt2spk'} scp:{q(data)}/cmvn.scp scp:{split / 'feats.scp'} ark:- | "
        f"transform-feats {q(model)}/cepstra.mat ark:- ark:-"
    )


def unadapted_features(data: Path, model: Path, split: Split) -> str:
    """A pipeline that writes the current job's features."""
    if (model / "final.mat").exists():
        return f"{cepstra(data, model, split)} | {SPLICE} | transform-feats {q(model)}/final.mat ark:- ark:-"
    return f"{cepstra(data, model, split)} | add-deltas ark:- ark:-"


def adapt(split: Split) -> str:
    """A filter that applies the current job's speaker transforms."""
    return f"transform-feats --utt2spk=ark:{split / 'utt2spk'} ark:{split / 'trans'} ark:- ark:-"


def speech_posteriors(model: Path, mdl: str) -> str:
    """A filter from alignments to posteriors that leave silence out."""
    return f"ali-to-post ark:- ark:- | weight-silence-post 0 {non_speech_list(model)} {mdl} ark:- ark:-"


def _indexed(archive: str, descriptor: int) -> tuple[str, str]:
    """The argument that writes an archive with an index, and the one that reads it by that index.

    The archive goes by a file descriptor, because Kaldi would cut its path at a comma.
    """
    write = f"ark,scp:/dev/fd/{descriptor},{archive}.scp {descriptor}>{archive}"
    return write, f"scp:{archive}.scp {descriptor}<{archive}"


def fit_speakers(program: str, mdl: str, split: Split, features: str, posteriors: str) -> str:
    """A command that writes the job's speaker transforms. `features` is an archive, and `posteriors` an rspecifier.

    Utterances are asked for by speaker, not in their own order, so Kaldi would hold a plain archive in memory.
    """
    write, read = _indexed(copy := split / "indexed_feats", 3)
    return f"""{{
        copy-feats ark:{features} {write}
        {program} --spk2utt=ark:{split / "spk2utt"} {mdl} {read} {posteriors} ark:{split / "trans"}
        rm {copy} {copy}.scp
    }}"""


def estimate_transforms(model: Path, split: Split, features: str) -> str:
    """A filter from the unadapted model's alignments to the job's speaker transforms. `features` is an archive."""
    first, posteriors = unadapted_model(model), split / "gpost"
    write, read = _indexed(posteriors, 4)
    return f"""{speech_posteriors(model, first)} | gmm-post-to-gpost {first} ark:{features} ark,s,cs:- {write}
        {fit_speakers("gmm-est-fmllr-gpost", q(model / "final.mdl"), split, features, read)}
        rm {posteriors} {posteriors}.scp"""
