#!/usr/bin/env python3
from pathlib import Path

from local.subwords.segmenters.folder import language_of, load_segmenter
from utils.cli import run_command
lazy from local.subwords.segmenters.accuracy import measure
lazy from local.subwords.words.wordlists import read_analyses, read_candidates, segment_as_typed


def score(model_dir: Path, gold: Path, *, candidates: Path | None = None) -> None:
    """Print a segmenter's word accuracy and morph F, as percentages.

    model_dir: from local/subwords/train.py
    gold: segmentations in SIGMORPHON's or Morpho Challenge's format; a word counts against its closest analysis
    candidates: an outside analyser's segmentations, for a classifier or a ranker to choose from
    """
    language, analyses = language_of(model_dir), read_analyses(gold)
    segmenter = load_segmenter(model_dir, read_candidates(candidates, language))
    guesses = (tuple(" ".join(best).split()) for (best,) in segment_as_typed(list(analyses), segmenter, language, 1))
    print(measure(zip(guesses, analyses.values(), strict=True)))


if __name__ == "__main__":
    run_command(score)
