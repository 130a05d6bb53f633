#!/usr/bin/env python3
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from local.subwords.segmenters.folder import language_of, load_segmenter
from utils.cli import run_command
from utils.errors import UserError
from utils.files import numbered_lines
lazy from local.subwords.words.wordlists import read_candidates, segment_as_typed, word_on

WORDS_AT_ONCE = 20_000
INPUT = "standard input"


def _input_lines() -> Iterator[tuple[int, str]]:
    """Read as any user's file is. /dev/stdin won't do: it can't be opened when it is a socket."""
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.flush()
        try:
            yield from numbered_lines(Path(copy.name))
        except UserError as error:
            raise UserError(str(error).replace(copy.name, INPUT)) from None


def segment(model_dir: Path, *, nbest: int = 1, candidates: Path | None = None) -> None:
    """Segment the words on standard input, one a line, and print each with a tab and its units.

    A word keeps its case and punctuation, so its units always spell it as it was given.

    model_dir: from local/subwords/train.py
    nbest: print up to this many segmentations of a word, each on its own line
    candidates: an outside analyser's segmentations, for a classifier or a ranker to choose from
    """
    if nbest < 1:
        raise UserError(f"--nbest must be 1 or more, not {nbest}")
    language = language_of(model_dir)
    segmenter = load_segmenter(model_dir, read_candidates(candidates, language))
    entries = (word_on(line, f"{INPUT}:{number}") for number, line in _input_lines())
    while batch := list(islice(entries, WORDS_AT_ONCE)):
        for entry, segmentations in zip(batch, segment_as_typed(batch, segmenter, language, nbest), strict=True):
            for pieces in segmentations:
                print(f"{entry}\t{' '.join(' '.join(pieces).split())}")


if __name__ == "__main__":
    run_command(segment)
