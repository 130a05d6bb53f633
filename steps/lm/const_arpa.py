#!/usr/bin/env python3
"""An LM's full model becomes Kaldi's const ARPA."""

import shutil
from pathlib import Path
from typing import Annotated

from steps.lang.formats.symbols import read_symbols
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
    numbers, arpa = read_symbols(lang / "words.txt"), q(scratch() / "numbered.arpa.gz")
    symbols = f"--bos-symbol={numbers['<s>']} --eos-symbol={numbers['</s>']} --unk-symbol={numbers[UNKNOWN]}"
    script = f"""python -m steps.lm.ngram.numbered_arpa {q(lang)}/words.txt {q(lm)} {arpa}
        gunzip -c {arpa} | arpa-to-const-arpa {symbols} - {q(out)}/G.carpa"""
    Jobs(cmd, out).run("compile", script, mem="8G")
    shutil.copyfile(lang / "words.txt", out / "words.txt")


if __name__ == "__main__":
    const_arpa.main()
