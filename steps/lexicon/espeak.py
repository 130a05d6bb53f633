"""Pronunciations from eSpeak NG's rules, in compact IPA."""

import functools
import re
import unicodedata
from itertools import groupby

from steps.lexicon.ipa import Phones, compact
from steps.lexicon.libespeak import SEPARATOR, set_voice, transcribe
from steps.lexicon.spelling import bare_letter
from utils.language import Language

# eSpeak reads a longer word as several, or in part.
MAX_WORD_BYTES = 150
# Where eSpeak's output is not IPA.
_NOT_IPA = {"r.": "ɽ", "ʲ": "j", "ʰχ": ""}
_NO_VOWEL = re.compile("[b-df-hj-np-tv-xz]+")
_LANGUAGE_SWITCH = re.compile(r"\([\w-]+\)")


@functools.cache
def _phones_of_symbol(symbol: str) -> Phones:
    symbol = _LANGUAGE_SWITCH.sub("", symbol).strip("ˈˌ")
    return compact(_NOT_IPA.get(symbol, symbol.replace("ʰχ", "").replace("r.", "ɽ")))


def _rewriter(table: dict[str, str], edge: str = "") -> functools.partial[str]:
    """Replaces the table's keys in one pass, the longest first. `edge` must hold on both sides of a key."""
    keys = "|".join(map(re.escape, sorted(table, key=len, reverse=True))) or "(?!)"
    pattern = re.compile(f"(?<!{edge})(?:{keys})(?!{edge})" if edge else keys)
    return functools.partial(pattern.sub, lambda found: table[found[0]])


class Espeak:
    def __init__(self, language: Language) -> None:
        set_voice(language.espeak)
        self.language = language
        self.respell = _rewriter(language.espeak_letters)
        self.correct = _rewriter(language.espeak_phones, r"\S")

    def __call__(self, word: str) -> list[Phones]:
        """Nothing for a word in a script that the voice can't read."""
        if word in self.language.espeak_words:
            return [tuple(said.split()) for said in self.language.espeak_words[word].split(",") if said.strip()]
        if not (word.isascii() or self.language.in_script(word) or word.isdecimal()):
            word = "".join(map(bare_letter, word))
            if not all(map(self.language.in_script, re.findall(r"[^\0-\x7f\d]+", word))):
                return []
        if len(word.encode()) > MAX_WORD_BYTES:
            return []
        text = self.respell(word)
        reading = self._read(text)
        # At a letter or mark that it doesn't know, eSpeak says the names of the letters.
        if not text.isascii() and self._is_spelled_out(text, reading):
            text = "".join(map(bare_letter, text))
            reading = self._read(text)
            if not text.isascii() and self._is_spelled_out(text, reading):
                return []
        variants = [self._phones(reading)]
        if len(variants[0]) > len(text) > 1 and _NO_VOWEL.fullmatch("".join(map(bare_letter, text))):
            # eSpeak takes hmm, psst and Czech mlč for abbreviations. With a vowel after them it reads them.
            sounded = self._phones(self._read(text + "a"))[:-1]
            variants.insert(0, tuple(phone for phone, _ in groupby(sounded)))
        return list(dict.fromkeys(filter(None, variants)))

    def _read(self, text: str) -> str:
        # Alone, a Slavic preposition such as v is read as the letter's name. Before another word it is not.
        if len(text) == 1 and len(phrase := transcribe(f"{text} {text}", self.language.espeak).split()) == 2:
            return phrase[0]
        return transcribe(text, self.language.espeak)

    def _is_spelled_out(self, text: str, reading: str) -> bool:
        is_long = " " in reading or reading.count(SEPARATOR) > 2 * len(unicodedata.normalize("NFD", text)) + 1
        return is_long and not any(map(str.isdigit, text))

    def _phones(self, reading: str) -> Phones:
        symbols = reading.replace(" ", SEPARATOR).split(SEPARATOR)
        return tuple(self.correct(" ".join([phone for s in symbols for phone in _phones_of_symbol(s)])).split())
