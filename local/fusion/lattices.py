#!/usr/bin/env python3
import filecmp
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from steps.decoding.lattices import Decode, Weights
from steps.decoding.recogniser import Fusion, Tuned, extend_recogniser
from utils.errors import UserError
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step


def fuse_lattices(decodes: Sequence[Decode], weights: Sequence[Weights], jobs: Jobs, scratch: Path) -> Decode:
    result, tmp = replace(decodes[0], folder=jobs.out, is_combined=True), q(scratch)
    result.save()
    for index, (decode, tuned) in enumerate(zip(decodes, weights, strict=True)):
        jobs.run(f"weigh.{index}", f"{decode.posterior_lattices(tuned)} >{tmp}/{index}.$JOB", decode.nj)
    others = [f"ark,s,cs:<(cat {tmp}/{index}.{{1..{d.nj}}})" for index, d in enumerate(decodes) if index]
    jobs.run("combine", f"lattice-combine ark:{tmp}/0.$JOB {' '.join(others)} ark:- | {result.write()}", result.nj)
    return result


@step()
def combine_lattices(
    out: Output, *, lattices: list[Path], weights: list[Annotated[Path, Reads("weights.json")]], cmd: Cmd = LOCAL
) -> None:
    """Unite chain systems' lattices, each with an equal share of the probability, so that MBR decoding combines them.

    lattices: a system's decode folder; all have the same data, words and tree
    weights: that system's tuned weights, from steps/tune.py
    """
    decodes = [Decode.load(folder) for folder in lattices]
    if len(decodes) < 2 or len(decodes) != len(weights):
        raise UserError("give --lattices and --weights once for each of two or more systems")
    for other in decodes[1:]:
        if not all(filecmp.cmp(decodes[0].graph / f, other.graph / f, shallow=False) for f in ("words.txt", "tree")):
            raise UserError(f"{decodes[0].folder} and {other.folder} do not have the same words and tree")
    tuned = list(map(Weights.load, weights))
    fuse_lattices(decodes, tuned, Jobs(cmd, out), scratch())
    extend_recogniser(out, lattices, lambda *systems: Fusion(tuple(map(Tuned, systems, tuned))))


if __name__ == "__main__":
    combine_lattices.main()
