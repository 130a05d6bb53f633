#!/usr/bin/env python3
import shutil
from pathlib import Path
from typing import Annotated

from steps.data.split import read_job_count
from utils.datadir import read_table
from utils.errors import UserError
from utils.jobs import Jobs, only_listed, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, step
from utils.words import untag

TREE_FILES = ("tree", "0.trans_mdl", "phones.txt", "frame_subsampling_factor")
# The phone LM is not smoothed, and from less text its trigrams allow little but the training sentences.
# This is about half an hour of sentences that don't repeat.
LETTERS_FOR_FOUR_GRAMS = 20_000
FOUR_GRAM_HISTORIES = 500


def denominator_script(data: Path, tree: Path, out: Path, order: int | None) -> str:
    """A script that makes the denominator in `out` from the alignments in `tree` of the data's utterances."""
    if order is None:
        sentences = set(read_table(data / "text").values())
        letters = sum(len(untag(word)[1]) for sentence in sentences for word in sentence.split())
        order = 4 if letters >= LETTERS_FOR_FOUR_GRAMS else 2
    if order not in (2, 3, 4):
        raise UserError("--phone-order takes 2, 3 or 4")
    options = f"--ngram-order={order} --no-prune-ngram-order={min(order, 3)}"
    options += f" --num-extra-lm-states={FOUR_GRAM_HISTORIES if order == 4 else 0}"
    return f"""
        gunzip -c {q(tree)}/ali.{{1..{read_job_count(tree)}}}.gz | ali-to-phones {q(tree)}/0.trans_mdl ark:- ark,t:- |
          {only_listed(q(data / "utt2spk"))} | chain-est-phone-lm {options} ark:- {q(out)}/phone_lm.fst
        chain-make-den-fst {q(tree)}/{{tree,0.trans_mdl}} {q(out)}/{{phone_lm,den,normalization}}.fst
    """


@step(version=2)
def denominator(
    data: Annotated[Path, Reads("utt2spk", "text")],
    tree: Path,
    out: Output,
    *,
    phone_order: int | None = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Keep a pooled tree, and rebuild its denominator for part of its data, such as one language.

    phone_order: the phone LM's order (default: 2 for a few hundred distinct sentences, and otherwise 4)
    """
    for name in TREE_FILES:
        shutil.copyfile(tree / name, out / name)
    Jobs(cmd, out).run("denominator", denominator_script(data, tree, out, phone_order), mem="4G")


if __name__ == "__main__":
    denominator.main()
