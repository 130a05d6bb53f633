"""Random cuts, the control among the segmenters."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from local.subwords.words.letters import Segmentation, cut, letters, offsets

MORPH_LENGTH = 2.5


def cut_probability(words: Iterable[str], morph_length: float) -> float:
    """How often to cut between two letters for pieces of this mean length."""
    lengths = [len(letters(word)) for word in words]
    wanted, possible = sum(lengths) / morph_length - len(lengths), sum(lengths) - len(lengths)
    return min(1.0, max(0.0, wanted / max(1, possible)))


@dataclass
class RandomSegmenter:
    probability: float

    def segment(self, words: Sequence[str], n: int = 1) -> list[list[Segmentation]]:
        return [[self._cut(word)] for word in words]

    def _cut(self, word: str) -> Segmentation:
        # The word is the seed, so that it is cut alike in the LM's text and in a query.
        draws = random.Random(word)
        return cut(word, [edge for edge in offsets(letters(word))[1:-1] if draws.random() < self.probability])
