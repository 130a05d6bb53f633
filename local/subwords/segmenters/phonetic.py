"""The segmenters that cut a word by its sound: into phones, or into syllables."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from local.subwords.segmenters.syllables import Syllabifier
from local.subwords.words.letters import Segmentation
from local.subwords.words.pronunciations import Sounds
from steps.lexicon.ipa import Phones


@dataclass
class PhoneticSegmenter:
    sounds: Sounds
    syllabifier: Syllabifier | None

    def _starts(self, phones: Phones) -> Sequence[int]:
        return self.syllabifier.starts(phones) if self.syllabifier else range(len(phones))

    def divide(self, phones: Phones) -> list[Phones]:
        return [phones[start:end] for start, end in pairwise([*self._starts(phones), len(phones)])]

    def segment(self, words: Sequence[str], n: int = 1) -> list[list[Segmentation]]:
        """The spelling, cut before each letter in which a unit begins. A word with no pronunciation stays whole."""
        return [
            list(dict.fromkeys(reading.spell(self._starts(reading.phones)) for reading in readings))[:n] or [(word,)]
            for word, readings in zip(words, self.sounds.readings(words), strict=True)
        ]

    @classmethod
    def load(cls, folder: Path, method: str, sounds: Sounds) -> PhoneticSegmenter:
        return cls(sounds, Syllabifier.load(folder) if method == "syllable" else None)
