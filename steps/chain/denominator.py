#!/usr/bin/env python3
import shutil
from pathlib import Path
from typing import Annotated

from steps.split import read_job_count
from utils.jobs import Jobs, only_listed, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, step

TREE_FILES = ("tree", "0.trans_mdl", "phones.txt", "frame_subsampling_factor")


def denominator_script(tree: Path, out: Path, extra_states: int, utterances: Path) -> str:
    """A script that makes the denominator in `out` from the alignments in `tree` of the listed utterances."""
    return f"""
        gunzip -c {q(tree)}/ali.{{1..{read_job_count(tree)}}}.gz | ali-to-phones {q(tree)}/0.trans_mdl ark:- ark,t:- |
          {only_listed(q(utterances))} |
          chain-est-phone-lm --num-extra-lm-states={extra_states} ark:- {q(out)}/phone_lm.fst
        chain-make-den-fst {q(tree)}/{{tree,0.trans_mdl}} {q(out)}/{{phone_lm,den,normalization}}.fst
    """


@step()
def denominator(
    data: Annotated[Path, Reads("utt2spk")], tree: Path, out: Output, *, extra_states: int = 500, cmd: Cmd = LOCAL
) -> None:
    """Keep a pooled tree, and rebuild its denominator for part of its data, such as one language.

    extra_states: the phone LM's four-gram histories
    """
    for name in TREE_FILES:
        shutil.copyfile(tree / name, out / name)
    Jobs(cmd, out).run("denominator", denominator_script(tree, out, extra_states, data / "utt2spk"))


if __name__ == "__main__":
    denominator.main()
