"""Pronunciations that are the spelling itself, for any alphabet or abugida. Unicode's names say what a letter is."""

import functools
import re
import unicodedata
from contextlib import suppress

lazy import regex

from steps.lexicon.ipa import Phones
from utils.text.characters import TONE_LETTERS
from utils.words import as_token

_NAME = re.compile(r"(?P<script>.+?) (?:SMALL |CAPITAL )?(?P<kind>LETTER|VOWEL SIGN|SYLLABLE|SYLLABICS) (?P<own>.+)")
_DIGRAPHS = {"sh": "ʃ", "zh": "ʒ", "ch": "tʃ", "ng": "ŋ", "ny": "ɲ", "ts": "ts", "y": "j", "j": "dʒ"}


def _named(*names: str) -> str:
    for name in names:
        with suppress(KeyError):
            return unicodedata.lookup(name)
    return ""


@functools.cache
def bare_letter(letter: str) -> str:
    """Without its accent, stroke or nukta. Vowel signs and viramas are no accents, and stay."""
    name = unicodedata.name(letter, "")
    if name.startswith("COMBINING") or name.endswith("NUKTA"):
        return ""
    return _named(name.partition(" WITH ")[0]) or letter


@functools.cache
def _describe(letter: str) -> tuple[str, Phones]:
    """A character's part in its syllable, and its phones. A consonant's second phone is its inherent vowel."""
    name = unicodedata.name(letter, "")
    if name.startswith("COMBINING") or name.endswith("NUKTA"):
        return "accent", (letter,)
    if name.endswith(("SIGN VIRAMA", "SIGN AL-LAKUNA")):
        return "vowel sign", ()
    if not (parts := _NAME.fullmatch(name)):
        is_letter = regex.match(rf"[\p{{L}}\p{{M}}{TONE_LETTERS}]", letter)
        return "letter", tuple(unicodedata.normalize("NFD", letter)) if is_letter else ()
    script, own = parts["script"], parts["own"]
    if script == "HANGUL":
        return "letter", tuple(unicodedata.normalize("NFD", letter))
    if parts["kind"].startswith("SYLLAB"):
        return "letter", tuple(re.findall("[aeiou]+|[^aeiou]+", own.lower().replace(" ", "-")))
    if parts["kind"] == "VOWEL SIGN":
        return "vowel sign", (_named(f"{script} LETTER {own}") or letter,)
    if own.startswith("CHILLU "):
        return "letter", (_named(f"{script} LETTER {own.removeprefix('CHILLU ')}A") or letter,)
    inherent = _named(f"{script} SIGN VIRAMA") and _named(f"{script} LETTER A")
    if inherent and regex.match(r"\p{Indic_Syllabic_Category=Consonant}", letter):
        return "consonant", (letter, inherent)
    return "letter", (letter,)


def _phone_of_sign(sign: str) -> str:
    """Itself, or its full-width twin where it means something in a lexicon: a full stop parts syllables."""
    return as_token(sign).replace(".", "．")


def spell(word: str, signs: str = "") -> list[Phones]:
    """A vowel's sign and its full letter are one phone, and so is each of the signs that are the language's letters.

    Numbers have no spelling, so their words get nothing.
    """
    numbers = word if word.isnumeric() else (character for character in word if character not in signs)
    if any(character.isnumeric() and not character.isalpha() for character in numbers):
        return []
    phones: list[str] = []
    inherent: Phones = ()
    for letter in word:
        part, own = ("letter", (_phone_of_sign(letter),)) if letter in signs else _describe(letter)
        if part == "accent" and phones:
            phones[-1] += letter
            continue
        phones += () if part == "vowel sign" else inherent
        phones += own[:1] if part == "consonant" else own
        inherent = own[1:] if part == "consonant" else ()
    phones += inherent
    return [tuple(phones)] if phones else []


def script_of(phone: str) -> str:
    return unicodedata.name(phone[0], "?").split()[0]


def guess_sound(phone: str) -> str:
    """A rough IPA reading of a letter from its name (KHA, EM, SHA), good enough to find it a neighbour."""
    own = unicodedata.name(phone[0], "").partition(" WITH ")[0].rpartition(" ")[2].lower()
    consonants = re.search("[b-df-hj-np-tv-z]+", own)
    if not consonants or (consonants.start() and len(own) > 2):
        return own[:1] + "ː" * (own[:1] == own[1:2])
    cluster = consonants[0]
    return _DIGRAPHS.get(cluster[:2]) or _DIGRAPHS.get(cluster[0], cluster[0]) + "ʰ" * (cluster[1:].endswith("h"))
