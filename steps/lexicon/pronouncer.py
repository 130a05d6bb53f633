"""Pronounces any word the way that a lexicon's own words were."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from steps.lang.formats.symbols import read_lexicon
from steps.lexicon.dictionary import Dictionary, without_syllables
from steps.lexicon.ipa import Phones
from steps.lexicon.phone_set import PhoneSet
from steps.lexicon.spelling import spell
from utils.files import read_versioned, write_lines, write_versioned
from utils.language import Language
lazy from steps.lexicon.espeak import Espeak
lazy from steps.lexicon.g2p import G2P

# Format 1 has a language of the first rule.
PRONOUNCER_FORMAT = 2
Method = Literal["espeak", "spelling", "g2p"]
Guesser = Callable[[str], list[Phones]]


@dataclass
class Pronouncer:
    """Looks a word up, or else guesses. `folder` holds the G2P model, where that is the method."""

    language: Language
    method: Method
    dictionary: Dictionary
    folder: Path
    phone_set: PhoneSet | None = None

    def pronounce(self, word: str) -> list[Phones]:
        """The pronunciations of a normalised word. None is empty, and there may be none."""
        if word in self.dictionary:
            return self.restrict([without_syllables(phones) for phones in self.dictionary[word]])
        return self.restrict(self._guess(word))

    def restrict(self, variants: list[Phones]) -> list[Phones]:
        kept = map(self.phone_set.restrict, variants) if self.phone_set else variants
        return list(dict.fromkeys(filter(None, kept)))

    @functools.cached_property
    def _guess(self) -> Guesser:
        if self.method == "g2p":
            return G2P.load(self.folder)
        if self.method == "espeak":
            return Espeak(self.language)
        return functools.partial(spell, signs=self.language.signs)

    def save(self) -> None:
        """The language's settings go along, so that the folder works wherever it is copied."""
        phones = sorted(self.phone_set.phones) if self.phone_set else None
        content = {"language": asdict(self.language), "method": self.method, "phones": phones}
        write_versioned(self.folder / "pronouncer.json", PRONOUNCER_FORMAT, content)
        if self.dictionary:
            write_lexicon(self.folder / "dictionary.txt", self.dictionary)


def load_pronouncer(folder: Path) -> Pronouncer:
    """The pronouncer of a folder that steps/lexicon/words.py wrote."""
    content = read_versioned(folder / "pronouncer.json", PRONOUNCER_FORMAT, oldest=1)
    dictionary = read_lexicon(folder / "dictionary.txt") if (folder / "dictionary.txt").exists() else {}
    phone_set = PhoneSet(content["phones"]) if content["phones"] else None
    return Pronouncer(Language.from_saved(content["language"]), content["method"], dictionary, folder, phone_set)


def write_lexicon(path: Path, lexicon: Mapping[str, list[Phones]]) -> None:
    def lines() -> Iterator[str]:
        return (" ".join((word, *phones)) for word in sorted(lexicon) for phones in lexicon[word])

    write_lines(path, lines())
