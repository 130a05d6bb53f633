"""A unit inventory: words to units and units to phones, for the words it was built from and for any other."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

from local.subwords.segmenters.folder import DICTIONARY, load_segmenter
from local.subwords.segmenters.phonetic import PhoneticSegmenter
from local.subwords.segmenters.unigram import cheapest_covers, costs_of
from local.subwords.words.letters import Segmentation, Segmenter, letters, mark, spelt_units
from local.subwords.words.pronunciations import WordLexicon
from steps.lang.formats.symbols import read_lexicon
from steps.lexicon.ipa import Phones
from utils.datadir import read_optional_table, read_table
from utils.errors import UserError
from utils.files import read_versioned
from utils.language import TAGS
from utils.words import CONTINUES, as_spelt, as_token

INVENTORY_FILE = "inventory.json"
INVENTORY_FORMAT = 1
SEGMENTER = "segmenter"
# Between the phones in the name of a syllable.
JOINT = "."


def phonetic_units(divided: Sequence[Phones]) -> Segmentation:
    return mark([JOINT.join(unit) for unit in divided])


class Inventory:
    """Words are normalised ones. Units have their + and are all in the lexicon."""

    def __init__(self, folder: Path) -> None:
        if not (folder / INVENTORY_FILE).is_file():
            raise UserError(f"{folder} is not a unit inventory: make one with local/subwords/units.py")
        description = read_versioned(folder / INVENTORY_FILE, INVENTORY_FORMAT)
        self.folder = folder
        self.method: str = description["method"]
        self.mean_phones: float = description["mean_phones"]
        self.whole_words = read_optional_table(folder / "whole_words.txt").keys()
        self._table = read_table(folder / "word2units.txt")
        self._costs = costs_of({unit: float(count) for unit, count in read_table(folder / "units.txt").items()})
        self._longest = max(map(len, self._costs))

    @functools.cached_property
    def lexicon(self) -> dict[str, list[Phones]]:
        return read_lexicon(self.folder / "lexicon.txt")

    @functools.cached_property
    def _segmenter(self) -> Segmenter:
        return load_segmenter(self.folder / SEGMENTER)

    @functools.cached_property
    def _word_lexicon(self) -> WordLexicon:
        return WordLexicon(self.folder / DICTIONARY)

    def phones(self, word: str) -> list[Phones]:
        """The word's own pronunciations."""
        return self._word_lexicon.pronounce(word)

    def split(self, token: str) -> Segmentation:
        """The units of a token of a decode: a whole word's morphs, or the token itself."""
        return (token,) if token in self._costs else tuple(self._table.get(as_spelt(token), token).split())

    def segmentations(self, word: str, n: int = 4) -> list[Segmentation]:
        """Up to n ways to write a word, best first; none if it has a letter or phone that no unit has.

        First come the way that the LM saw and the segmenter's own, then the likeliest others that the units allow.
        """
        known = [tuple(self._table[word].split())] if word in self._table else []
        return list(dict.fromkeys(known + self._new_segmentations([word], n)[0]))[:n]

    def table_for(self, words: Iterable[str]) -> dict[str, Segmentation]:
        """The best segmentation of each word that has one."""
        wanted = set(words).difference(TAGS)
        new = sorted(wanted - self._table.keys())
        found = {
            word: options[0] for word, options in zip(new, self._new_segmentations(new, 1), strict=True) if options
        }
        return found | {word: tuple(self._table[word].split()) for word in wanted & self._table.keys()}

    def _new_segmentations(self, words: Sequence[str], n: int) -> list[list[Segmentation]]:
        if not words:
            return []
        if isinstance(segmenter := self._segmenter, PhoneticSegmenter):
            return [
                self._complete([phonetic_units(segmenter.divide(phones)) for phones in variants], variants, JOINT, n)
                for variants in map(self.phones, words)
            ]
        return [
            self._complete(list(map(spelt_units, options)), [letters(as_token(word))], "", n)
            for word, options in zip(words, segmenter.segment(words, n), strict=True)
        ]

    def _complete(
        self, proposed: list[Segmentation], forms: Sequence[Sequence[str]], joint: str, n: int
    ) -> list[Segmentation]:
        found = [units for units in proposed if all(unit in self._costs for unit in units)]
        for atoms in forms if len(found) < n else ():
            found += cheapest_covers(atoms, self._costs, n, self._longest, joint=joint, going_on=CONTINUES)
        return list(dict.fromkeys(filter(None, found)))[:n]
