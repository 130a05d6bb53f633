#!/usr/bin/env python3
"""Run several steps in one process, which starts Python and imports each library only once.

usage: utils/run_steps.py STEP ARGUMENT... ';' STEP ARGUMENT... ';'

Each step does, prints and stamps just what it would by itself, and the first failure ends the run.
"""

import runpy
import sys
from itertools import groupby

SEPARATOR = ";"


def run_steps(words: list[str]) -> None:
    for is_separator, command in groupby(words, SEPARATOR.__eq__):
        if not is_separator:
            sys.argv = list(command)
            runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["-h"], ["--help"]):
        print(__doc__)
    else:
        run_steps(sys.argv[1:])
