#!/usr/bin/env python3
"""Rescores lattices with a full n-gram model."""

import filecmp
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from steps.decoding.lattices import Decode
from steps.decoding.recogniser import NgramRescoring, extend_recogniser
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step


def rescore_lattices(source: Decode, graph_lm: Path, full_lm: Path, jobs: Jobs, scratch: Path) -> Decode:
    result, tmp = replace(source, folder=jobs.out), q(scratch)
    result.save()
    write_lines(scratch / "backoff.int", (number for number, token in source.tokens().items() if token == "#0"))
    jobs.run("old_lm", f"fstrmsymbols {tmp}/backoff.int {q(graph_lm)}/G.fst | fstarcsort >{tmp}/G.fst")
    jobs.run(
        "rescore",
        f"""{source.read()} | lattice-lmrescore --lm-scale=-1 ark:- {tmp}/G.fst ark:- |
          lattice-lmrescore-const-arpa ark:- {q(full_lm)}/G.carpa ark:- | {result.write()}""",
        source.nj,
        mem="4G",
    )
    return result


@step()
def rescore(
    lang: Annotated[Path, Reads("G.fst", "words.txt")], full_lm: Path, lattices: Path, out: Output, *, cmd: Cmd = LOCAL
) -> None:
    """Replace the scores of the graph's LM with those of a larger one.

    lang: the lang directory that the graph was made from
    full_lm: the output of const_arpa.py
    lattices: a decode folder
    out: a new decode folder
    """
    source = Decode.load(lattices)
    for folder in (lang, full_lm):
        if not filecmp.cmp(folder / "words.txt", source.graph / "words.txt", shallow=False):
            raise UserError(f"{folder} has another words.txt than {source.graph}, which {lattices} was decoded with")
    rescore_lattices(source, lang, full_lm, Jobs(cmd, out), scratch())
    extend_recogniser(out, [lattices], lambda first_pass: NgramRescoring(first_pass, lang, full_lm))


if __name__ == "__main__":
    rescore.main()
