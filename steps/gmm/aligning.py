"""Scripts that align transcripts to audio."""

from pathlib import Path

from steps.gmm import frontend
from steps.split import Split
from utils.jobs import q

TRANSITION_SCALES = "--transition-scale=1.0 --self-loop-scale=0.1"
ACOUSTIC_SCALE = 0.1
BEAMS = "--beam=10 --retry-beam=40"


def compile_graphs(lang: Path, tree: str, mdl: str, split: Split, options: str = "", text: str = "text.int") -> str:
    """A command that writes each transcript's graph."""
    return f"compile-train-graphs {options} {tree} {mdl} {q(lang)}/L.fst ark:{split / text} ark:-"


def align(mdl: str, graphs: str, features: str) -> str:
    """A command that writes alignments. Utterances that don't fit their transcript are left out."""
    options = f"{TRANSITION_SCALES} --acoustic-scale={ACOUSTIC_SCALE} {BEAMS}"
    return f"gmm-align-compiled {options} {mdl} ark:{graphs} ark,s,cs:{features} ark:-"


def align_unadapted(data: Path, lang: Path, model: Path, split: Split) -> str:
    """A script that leaves the job's `feats` and `ali`, without speaker transforms."""
    mdl = frontend.unadapted_model(model)
    return f"""
        {frontend.unadapted_features(data, model, split)} >{split / "feats"}
        {compile_graphs(lang, q(model / "tree"), mdl, split)} | {align(mdl, "-", split / "feats")} >{split / "ali"}
    """
