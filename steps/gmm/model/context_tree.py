"""Grows a phonetic decision tree from the jobs' statistics."""

from pathlib import Path

from steps.data.split import Split
from steps.lang.formats.symbols import NON_SPEECH_PHONES, read_phones
from utils.files import write_lines
from utils.jobs import q

TRIPHONE = "--context-width=3 --central-position=1"
LEFT_BIPHONE = "--context-width=2 --central-position=1"


def grow_tree(split: Split, topology: Path, out: Path, leaves: int, *, biphone: bool = False) -> str:
    """A script that turns each job's `treeacc` into `out`/tree and a model of one Gaussian a leaf, `out`/final.mdl."""
    phones, tmp = read_phones(out), q(split.folder)
    write_lines(split.folder / "sets", phones.values())
    write_lines(split.folder / "roots", (f"shared split {phone}" for phone in phones.values()))
    context = LEFT_BIPHONE if biphone else TRIPHONE
    # Phones are compared by their middle state, or by both pdfs of the chain topology.
    states = "0:1" if biphone else "1"
    return f"""
        sum-tree-stats {tmp}/treeacc {split.every("treeacc")}
        cluster-phones {context} --pdf-class-list={states} {tmp}/treeacc {tmp}/sets {tmp}/questions
        echo {" ".join(str(phones[phone]) for phone in NON_SPEECH_PHONES)} >>{tmp}/questions
        compile-questions {context} {q(topology)} {tmp}/questions {tmp}/questions.qst
        build-tree {context} --max-leaves={leaves} {tmp}/treeacc {tmp}/roots {tmp}/questions.qst {q(topology)} \\
          {q(out)}/tree
        gmm-init-model {q(out)}/tree {tmp}/treeacc {q(topology)} {q(out)}/final.mdl
    """
