"""The scripts that search graphs with a GMM or a chain model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps.decoding.lattices import CHAIN_ACOUSTIC_FACTOR, Decode
from steps.gmm import frontend
from steps.split import Split
from utils.jobs import q

GMM_ACOUSTIC_SCALE = 0.08
FIRST_PASS = "--beam=9 --max-active=1000"


@dataclass(frozen=True)
class Beams:
    beam: float
    lattice_beam: float
    max_active: int

    def __str__(self) -> str:
        return f"--beam={self.beam} --lattice-beam={self.lattice_beam} --max-active={self.max_active} --min-active=20"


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
        script += f"""gmm-latgen-faster {options} {beams} {q(model)}/final.mdl {q(decode.graph)}/HCLG.fst \\
            ark:{feats} ark:- | {decode.write()}\n"""
    return script


def store_chain_lattices(decode: Decode, beams: Beams) -> str:
    """A filter that finishes the lattices of steps/decoding/decoder.py."""
    return f"""lattice-determinize-phone-pruned --beam={beams.lattice_beam} {q(decode.model)}/final.mdl ark:- ark:- |
      lattice-scale --acoustic-scale={CHAIN_ACOUSTIC_FACTOR} ark:- ark:- | {decode.write()}"""


def chain_search(network_outputs: str, split: Split, decodes: Sequence[Decode], beams: Beams) -> str:
    """The network runs once, and its outputs, too large to store, stream to every graph's search."""
    pipes = [split / f"outputs.{index}" for index in range(len(decodes))]
    script = f"rm -f {' '.join(pipes)}\nmkfifo {' '.join(pipes)}\nsearches=()\n"
    for pipe, decode in zip(pipes, decodes, strict=True):
        script += f"""
            (latgen-faster-mapped --acoustic-scale=1 --allow-partial=true {beams} {q(decode.model)}/final.mdl \\
              {q(decode.graph)}/HCLG.fst ark:- ark:- <{pipe} |
              lattice-scale --acoustic-scale={CHAIN_ACOUSTIC_FACTOR} ark:- ark:- | {decode.write()}) &
            searches+=($!)"""
    return f"""{script}
        {network_outputs} | tee {" ".join(pipes[1:])} >{pipes[0]}
        for search in "${{searches[@]}}"; do wait "$search"; done
    """
