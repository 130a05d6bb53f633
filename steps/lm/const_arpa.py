#!/usr/bin/env python3
"""An LM's full model becomes Kaldi's const ARPA."""

import shutil
from itertools import count
from pathlib import Path
from typing import Annotated

from steps.lang.formats.symbols import read_symbols, read_word_numbers
from utils.jobs import Jobs, q
from utils.python_job import python_job
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step
from utils.words import UNKNOWN
lazy from steps.lm.ngram.arpa_writer import write_arpa
lazy from steps.lm.ngram.folder import LanguageModel


def write_numbered_arpa(words: Path, lm: Path, arpa: Path) -> None:
    """The full model, with a lang directory's numbers for its words."""
    numbers = read_word_numbers(words)
    model = LanguageModel.load(lm).model
    # Words without a pronunciation get numbers that no lattice holds.
    unused = count(max(numbers.values()) + 1)
    model.words = [str(numbers.get(word) or next(unused)) for word in model.words]
    write_arpa(arpa, model)


@step()
def const_arpa(lang: Annotated[Path, Reads("words.txt")], lm: Path, out: Output, *, cmd: Cmd = LOCAL) -> None:
    """Compile the full n-gram model for rescore.py.

    lang: the lang directory of the lattices to rescore; a word that the LM lacks is scored as <unk>
    lm: an LM folder
    out: gets G.carpa and words.txt
    """
    numbers, arpa = read_symbols(lang / "words.txt"), scratch() / "numbered.arpa.gz"
    symbols = f"--bos-symbol={numbers['<s>']} --eos-symbol={numbers['</s>']} --unk-symbol={numbers[UNKNOWN]}"
    script = f"""{python_job(write_numbered_arpa, lang / "words.txt", lm, arpa)}
        gunzip -c {q(arpa)} | arpa-to-const-arpa {symbols} - {q(out)}/G.carpa"""
    Jobs(cmd, out).run("compile", script, mem="8G")
    shutil.copyfile(lang / "words.txt", out / "words.txt")


if __name__ == "__main__":
    const_arpa.main()
