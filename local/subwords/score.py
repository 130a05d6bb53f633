#!/usr/bin/env python3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from local.subwords.segmenters.folder import language_of, load_segmenter
from utils.cli import run_command
lazy from local.subwords.words.letters import Segmentation
lazy from local.subwords.words.wordlists import read_analyses, read_candidates, segment_as_typed


def common_morphs(guess: Segmentation, gold: Segmentation) -> int:
    """The length of the longest common subsequence."""
    row = [0] * (len(gold) + 1)
    for morph in guess:
        above, row = row, [0]
        for index, wanted in enumerate(gold):
            row.append(above[index] + 1 if morph == wanted else max(above[index + 1], row[index]))
    return row[-1]


@dataclass
class Accuracy:
    words: int = 0
    right_words: int = 0
    guessed_morphs: int = 0
    gold_morphs: int = 0
    right_morphs: int = 0

    @property
    def f(self) -> float:
        return 200 * self.right_morphs / (self.guessed_morphs + self.gold_morphs)

    def __str__(self) -> str:
        return (
            f"word accuracy {100 * self.right_words / self.words:.2f} [ {self.right_words} / {self.words} ]\n"
            f"morph F {self.f:.2f} [ precision {100 * self.right_morphs / self.guessed_morphs:.2f}, "
            f"recall {100 * self.right_morphs / self.gold_morphs:.2f} ]"
        )


def measure(pairs: Iterable[tuple[Segmentation, Sequence[Segmentation]]]) -> Accuracy:
    """Score guesses, each against the closest of its word's gold analyses."""
    total = Accuracy()
    for guess, analyses in pairs:
        gold = max(analyses, key=lambda gold: common_morphs(guess, gold) / (len(guess) + len(gold)))
        total.words += 1
        total.right_words += guess == gold
        total.guessed_morphs += len(guess)
        total.gold_morphs += len(gold)
        total.right_morphs += common_morphs(guess, gold)
    return total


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
