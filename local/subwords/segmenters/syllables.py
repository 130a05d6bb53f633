"""Syllables: those that the dictionary marks, and otherwise by maximal onset."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path

from local.subwords.words.vowels import guess_vowels
from steps.lexicon.ipa import SOUNDS, SYLLABIC
from utils.files import read_versioned, write_versioned

NON_SYLLABIC = "\u032f"
# An onset must begin this share of the words: a few names and loans would license any cluster.
MIN_ONSET_SHARE = 0.0005
# Speech has far more vowels than this, so a phone set with fewer is not IPA.
MIN_VOWEL_SHARE = 0.25
_FILE, _FORMAT = "syllables.json", 1


@functools.cache
def _is_ipa_nucleus(phone: str) -> bool:
    symbols = unicodedata.normalize("NFD", phone)
    is_vowel = symbols[0] in SOUNDS and SOUNDS[symbols[0]].manner == "vowel"
    return SYLLABIC in symbols or (is_vowel and symbols[1:2] != NON_SYLLABIC)


@dataclass
class Syllabifier:
    """Onsets and marked pronunciations are written with spaces between their phones."""

    nuclei: set[str]
    onsets: set[str]
    marked: dict[str, list[int]]

    def starts(self, phones: Sequence[str]) -> list[int]:
        """The index of the first phone of each syllable."""
        if known := self.marked.get(" ".join(phones)):
            return known
        peaks = [index for index, phone in enumerate(phones) if phone in self.nuclei or _is_ipa_nucleus(phone)]
        return [0] + [
            next(start for start in range(left + 1, right + 1) if " ".join(phones[start:right]) in self.onsets)
            for left, right in pairwise(peaks)
        ]

    def save(self, folder: Path) -> None:
        write_versioned(
            folder / _FILE, _FORMAT, asdict(self) | {"nuclei": sorted(self.nuclei), "onsets": sorted(self.onsets)}
        )

    @classmethod
    def load(cls, folder: Path) -> Syllabifier:
        content = read_versioned(folder / _FILE, _FORMAT)
        return cls(set(content["nuclei"]), set(content["onsets"]), content["marked"])


def learn_syllables(pronunciations: Sequence[Sequence[str]], marked: dict[str, list[int]]) -> Syllabifier:
    """An onset is any single consonant, or a cluster that begins words."""
    counts = Counter(phone for phones in pronunciations for phone in phones)
    nuclei = set(filter(_is_ipa_nucleus, counts))
    if sum(counts[phone] for phone in nuclei) < MIN_VOWEL_SHARE * counts.total():
        nuclei |= guess_vowels(pronunciations)
    initial = Counter(
        " ".join(phones[: next((index for index, phone in enumerate(phones) if phone in nuclei), 0)])
        for phones in pronunciations
    )
    clusters = {onset for onset, count in initial.items() if count >= MIN_ONSET_SHARE * len(pronunciations)}
    return Syllabifier(nuclei, {"", *clusters, *(counts.keys() - nuclei)}, marked)
