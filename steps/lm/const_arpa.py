#!/usr/bin/env python3
"""An LM's full model becomes Kaldi's const ARPA."""

import shutil
from itertools import count
from pathlib import Path
from typing import Annotated

from steps.lang.symbols import read_symbols
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step
from utils.words import UNKNOWN


@step()
def const_arpa(lang: Annotated[Path, Reads("words.txt")], lm: Path, out: Output, *, cmd: Cmd = LOCAL) -> None:
    """Compile the full n-gram model for rescore.py.

    lang: the lang directory of the lattices to rescore; a word that the LM lacks is scored as <unk>
    lm: an LM folder
    out: gets G.carpa and words.txt
    """
    from steps.lm.arpa import write_arpa
    from steps.lm.folder import LanguageModel

    numbers = read_symbols(lang / "words.txt")
    model = LanguageModel.load(lm).model
    # Words without a pronunciation get numbers that no lattice holds.
    unused = count(max(numbers.values()) + 1)
    model.words = [str(numbers.get(word) or next(unused)) for word in model.words]
    arpa = scratch() / "numbered.arpa.gz"
    write_arpa(arpa, model)
    del model
    symbols = f"--bos-symbol={numbers['<s>']} --eos-symbol={numbers['</s>']} --unk-symbol={numbers[UNKNOWN]}"
    Jobs(cmd, out).run("compile", f"gunzip -c {q(arpa)} | arpa-to-const-arpa {symbols} - {q(out)}/G.carpa")
    shutil.copyfile(lang / "words.txt", out / "words.txt")


if __name__ == "__main__":
    const_arpa.main()
