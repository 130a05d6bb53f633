"""The scripts that search graphs with a GMM or a chain model."""

import filecmp
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps.data.split import Split
from steps.decoding.lattices import CHAIN_ACOUSTIC_FACTOR, Decode
from steps.gmm.model import frontend
from utils.errors import UserError
from utils.jobs import q

GMM_ACOUSTIC_SCALE = 0.08
MIN_ACTIVE = 20
FIRST_PASS = "--beam=9 --max-active=1000"


@dataclass(frozen=True)
class Beams:
    beam: float
    lattice_beam: float
    max_active: int

    def __post_init__(self) -> None:
        if not (0 < self.beam < math.inf and 0 < self.lattice_beam < math.inf and self.max_active > MIN_ACTIVE):
            raise UserError(f"the beams must be above 0, and --max-active above {MIN_ACTIVE}")

    def __str__(self) -> str:
        return f"--beam={self.beam} --lattice-beam={self.lattice_beam} --max-active={self.max_active}"

    def for_kaldi(self) -> str:
        return f"{self} --min-active={MIN_ACTIVE}"


def require_same_tree(graphs: Sequence[Path], model: Path) -> None:
    for graph in graphs:
        if not filecmp.cmp(graph / "tree", model / "tree", shallow=False):
            raise UserError(f"{graph} was compiled for another tree than that of {model}")


def gmm_search(data: Path, model: Path, split: Split, decodes: Sequence[Decode], beams: Beams) -> str:
    """An adaptive model takes its speaker transforms from a quick first pass through the first graph."""
    options, feats = f"--acoustic-scale={GMM_ACOUSTIC_SCALE} --allow-partial=true", split / "feats"
    script = f"{frontend.unadapted_features(data, model, split)} >{feats}\n"
    if frontend.is_adaptive(model):
        script += f"""
            gmm-decode-faster {options} {FIRST_PASS} {frontend.unadapted_model(model)} {q(decodes[0].graph)}/HCLG.fst \\
              ark:{feats} ark:/dev/null ark:- | {frontend.estimate_transforms(model, split, feats)}
            {frontend.adapt(split)} <{feats} >{split / "adapted"}
            mv {split / "adapted"} {feats}
        """
    for decode in decodes:
        script += f"""gmm-latgen-faster {options} {beams.for_kaldi()} {q(model)}/final.mdl {q(decode.graph)}/HCLG.fst \\
            ark:{feats} ark:- | {decode.write()}\n"""
    return script


def store_chain_lattices(decode: Decode, beams: Beams) -> str:
    """A filter that finishes the lattices of steps/decoding/beam_search.py."""
    return f"""lattice-determinize-phone-pruned --beam={beams.lattice_beam} {q(decode.model)}/final.mdl ark:- ark:- |
      lattice-scale --acoustic-scale={CHAIN_ACOUSTIC_FACTOR} ark:- ark:- | {decode.write()}"""


def chain_search(outputs: Path, split: Split, decodes: Sequence[Decode], beams: Beams) -> str:
    folders = " ".join(q(decode.folder) for decode in decodes)
    return f"python -m steps.decoding.chain_job {beams} {q(outputs)} {split / 'feats.scp'} $JOB {folders}"
