#!/usr/bin/env python3
from pathlib import Path

from local.lid.scores.mbr_features import LanguageDecodes
from utils.datadir import WholeData, read_table
from utils.step import Output, step
lazy from local.lid.scores.calibration import Calibration


@step(version=2)
def train_lid(data: WholeData, first_pass: Path, passes: list[Path], out: Output, *, langs: str) -> None:
    """Learn on a pooled dev set how to weigh confidences, likelihoods, speech share and the pooled decode's words.

    first_pass: the output of first_pass.py
    passes: each language's system's words for the whole set, from steps/best_words.py
    langs: the language of each pass, separated by spaces
    """
    Calibration.fit(LanguageDecodes.load(data, first_pass, passes, langs), read_table(data / "utt2lang")).save(out)


if __name__ == "__main__":
    train_lid.main()
