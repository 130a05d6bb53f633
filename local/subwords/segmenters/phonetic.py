"""The segmenters that cut a word by its sound: into phones, or into syllables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from local.subwords.segmenters.syllables import Syllabifier
from local.subwords.words.letters import Segmentation
from local.subwords.words.pronunciations import WordLexicon
from steps.lexicon.ipa import Phones


@dataclass
class PhoneticSegmenter:
    word_lexicon: WordLexicon
    syllabifier: Syllabifier | None

    def _starts(self, phones: Phones) -> Sequence[int]:
        return self.syllabifier.starts(phones) if self.syllabifier else range(len(phones))

    def divide(self, phones: Phones) -> list[Phones]:
        return [phones[start:end] for start, end in pairwise([*self._starts(phones), len(phones)])]

    def segment(self, words: Sequence[str], n: int = 1) -> list[list[Segmentation]]:
        """The spelling, cut before each letter in which a unit begins. A word with no pronunciation stays whole."""
        return [
            list(dict.fromkeys(alignment.spell(self._starts(alignment.phones)) for alignment in alignments))[:n]
            or [(word,)]
            for word, alignments in zip(words, self.word_lexicon.alignments(words), strict=True)
        ]

    @classmethod
    def load(cls, folder: Path, method: str, word_lexicon: WordLexicon) -> PhoneticSegmenter:
        return cls(word_lexicon, Syllabifier.load(folder) if method == "syllable" else None)
