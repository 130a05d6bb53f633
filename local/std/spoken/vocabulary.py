"""The words that a spoken query may be, with their pronunciations and unigram costs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from local.std.spoken.isolated_word import IsolatedWords
from steps.lang.formats.symbols import read_entries
from steps.lm.sources.folder import read_counts
from utils.arrays import Floats, save_arrays
from utils.files import write_lines

WORDS_FILE = "vocabulary.txt"
ARRAYS = ("vocabulary_phones", "vocabulary_offsets", "vocabulary_costs")


@dataclass
class QueryVocabulary:
    """Of the words that sound alike, each has an entry."""

    words: list[str]
    pronunciations: IsolatedWords
    costs: Floats

    @classmethod
    def build(cls, lexicon: Path, lm: Path, phones: Mapping[str, int]) -> QueryVocabulary:
        counts = read_counts(lm / "vocab.txt")
        numbered = (([phones[phone] for phone in pron], word) for word, pron in read_entries(lexicon) if word in counts)
        entries = sorted(entry for entry in numbered if all(entry[0]))
        costs = np.log(sum(counts.values()) / np.array([counts[word] for _, word in entries], np.float32))
        return cls([word for _, word in entries], IsolatedWords.of([pron for pron, _ in entries]), costs)

    def save(self, folder: Path) -> None:
        write_lines(folder / WORDS_FILE, self.words)
        save_arrays(
            folder,
            dict(zip(ARRAYS, (self.pronunciations.phones, self.pronunciations.offsets, self.costs), strict=True)),
        )

    @classmethod
    def load(cls, folder: Path) -> QueryVocabulary:
        phones, offsets, costs = (np.load(folder / f"{name}.npy") for name in ARRAYS)
        return cls((folder / WORDS_FILE).read_text(encoding="utf-8").split(), IsolatedWords(phones, offsets), costs)
