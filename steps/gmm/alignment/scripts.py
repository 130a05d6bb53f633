"""Scripts that align transcripts to audio."""

from pathlib import Path

from steps.data.split import Split
from steps.gmm.model import frontend
from steps.lang.formats.symbols import SILENCE_PHONE, read_phones
from utils.jobs import q

TRANSITION_SCALES = "--transition-scale=1.0 --self-loop-scale=0.1"
ACOUSTIC_SCALE = 0.1
BEAMS = "--beam=10 --retry-beam=40"
# Each alignment hands a little more of a reverberant tail to the last phone, whose states then learn to ask for more.
SILENCE_BOOST = 8


def favouring_silence(lang: Path, mdl: str) -> str:
    """A model argument for an aligner."""
    return f"<(gmm-boost-silence --boost={SILENCE_BOOST} {read_phones(lang)[SILENCE_PHONE]} {mdl} -)"


def compile_graphs(lang: Path, tree: str, mdl: str, split: Split, options: str = "", text: str = "text.int") -> str:
    """A command that writes each transcript's graph."""
    return f"compile-train-graphs {options} {tree} {mdl} {q(lang)}/L.fst ark:{split / text} ark:-"


def align(lang: Path, mdl: str, graphs: str, features: str) -> str:
    """A command that writes alignments. Utterances that don't fit their transcript are left out."""
    options = f"{TRANSITION_SCALES} --acoustic-scale={ACOUSTIC_SCALE} {BEAMS}"
    return f"gmm-align-compiled {options} {favouring_silence(lang, mdl)} ark:{graphs} ark,s,cs:{features} ark:-"


def align_unadapted(data: Path, lang: Path, model: Path, split: Split) -> str:
    """A script that leaves the job's `feats` and `ali`, without speaker transforms."""
    mdl = frontend.unadapted_model(model)
    return f"""
        {frontend.unadapted_features(data, model, split)} >{split / "feats"}
        {compile_graphs(lang, q(model / "tree"), mdl, split)} |
          {align(lang, mdl, "-", split / "feats")} >{split / "ali"}
    """
