"""IPA symbols: one compact way to write each, and which are near each other."""

import functools
import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple

Phones = tuple[str, ...]
LONG, NASAL, ASPIRATED, SYLLABIC = "ː", "\u0303", "ʰ", "\u0329"

# Rows from close to open; in each, front, central and back, unrounded then rounded.
_VOWEL_CHART = ("iyɨʉɯu", "ɪʏᵻ--ʊ", "eøɘɵɤo", "--ə---", "ɛœɜɞʌɔ", "æ-ɐ---", "-ɶa-ɑɒ")
# In each manner, voiceless then voiced: bilabial, labiodental, dental, alveolar, postalveolar, retroflex,
# alveolo-palatal, palatal, velar, uvular, pharyngeal, glottal.
_CONSONANT_CHART = {
    "stop": "p b - - - - t d - - ʈ ɖ - - c ɟ k ɡ q ɢ ʡ - ʔ -",
    "affricate": "- - pf - - - ts dz tʃ dʒ ʈʂ ɖʐ tɕ dʑ",
    "fricative": "ɸ β f v θ ð s z ʃ ʒ ʂ ʐ ɕ ʑ ç ʝ x ɣ χ ʁ ħ ʕ h ɦ",
    "approximant": "ʍ w - ʋ - - - ɹ - - - ɻ - ɥ - j - ɰ",
    "lateral": "- - - - - ɫ ɬ l - ɮ - ɭ - - - ʎ - ʟ",
    "tap": "- - - ⱱ - - - ɾ - ɺ - ɽ",
    "trill": "- ʙ - - - - - r - - - - - - - - - - - ʀ",
    "nasal": "- m - ɱ - - - n - - - ɳ - - - ɲ - ŋ - ɴ",
    "implosive": "- ɓ - - - - - ɗ - - - - - - - ʄ - ɠ",
    "click": "ʘ - - - ǀ - ǃ - ǁ - - - - - ǂ",
}
_NEAR_MANNERS = {
    frozenset(pair.split()): cost
    for cost, pairs in {
        0.5: "tap trill, stop implosive",
        1.5: "stop affricate, affricate fricative, fricative approximant, approximant tap, approximant trill",
        2.0: "approximant lateral, lateral tap, stop click",
        2.5: "stop fricative, stop tap",
    }.items()
    for pair in pairs.split(", ")
}
# Pairs that sound more alike than the charts say.
_NEAR_SOUNDS = {
    frozenset((sound, near))
    for sound, nears in {
        "j": "i ɪ",
        "w": "u ʊ v",
        "v": "ʋ",
        "r": "ʁ ʀ ɹ ɻ",
        "c": "tʃ",
        "ɟ": "dʒ",
        "ɲ": "n",
        "ʒ": "ʃ",
    }.items()
    for near in nears.split()
}
_RESPELLINGS = str.maketrans({
    "g": "ɡ", "ʱ": ASPIRATED, ":": LONG, "\u030d": SYLLABIC, "ʦ": "ts", "ʣ": "dz", "ʧ": "tʃ", "ʤ": "dʒ", "ʨ": "tɕ",
    "ʥ": "dʑ", "ɚ": "ə", "ɝ": "ɜ",
})  # fmt: skip
_KEPT_MARKS = f"{LONG}{NASAL}{ASPIRATED}{SYLLABIC}ʲʷˤʼ"


class Sound(NamedTuple):
    manner: str
    place: float  # for a vowel, how far back
    height: float
    voiced: bool  # for a vowel, rounded


SOUNDS = {
    symbol: Sound("vowel", column // 2, height, column % 2 == 1)
    for height, row in zip((0, 0.8, 2, 3, 4, 5, 6), _VOWEL_CHART, strict=True)
    for column, symbol in enumerate(row)
    if symbol != "-"
} | {
    symbol: Sound(manner, column // 2, 0, column % 2 == 1)
    for manner, row in _CONSONANT_CHART.items()
    for column, symbol in enumerate(row.split())
    if symbol != "-"
}
_BASE = "|".join(sorted(SOUNDS, key=len, reverse=True))
_SEGMENT = re.compile(f"({_BASE})([{_KEPT_MARKS}\u031d]*)")


def segments(symbol: str) -> list[tuple[str, str]]:
    """A symbol's sounds, each with the marks that tell words apart. Stress, tone and finer detail go."""
    letters = unicodedata.normalize("NFD", symbol).replace("c\u0327", "ç").translate(_RESPELLINGS)
    # Raising matters in one sound, Czech's ř.
    letters = re.sub("(?<!r)\u031d", "", letters)
    plain = "".join(c for c in letters if c in _KEPT_MARKS or c == "\u031d" or unicodedata.category(c) in ("Ll", "Lo"))
    return [(base, "".join(dict.fromkeys(marks))) for base, marks in _SEGMENT.findall(plain)]


def _is_vowel(base: str) -> bool:
    return SOUNDS[base].manner == "vowel"


@functools.cache
def compact(symbol: str) -> Phones:
    """The phones for one of eSpeak's or a dictionary's symbols.

    A diphthong stays one phone, a doubled vowel is a long one, and a long consonant is two short ones.
    """
    phones: list[str] = []
    previous = ""
    for base, marks in segments(symbol):
        if not _is_vowel(base):
            phones += [base] * (LONG in marks) + [base + marks.replace(LONG, "")]
        elif base == previous:
            phones[-1] = phones[-1] if phones[-1][-1] in (LONG, NASAL) else phones[-1] + LONG
        elif phones and phones[-1] == previous and _is_vowel(previous):
            phones[-1] += base
        else:
            phones.append(base + (NASAL if NASAL in marks else LONG if LONG in marks else ""))
        previous = base
    return tuple(unicodedata.normalize("NFC", phone) for phone in phones)


def simple_phones(symbols: Iterable[str]) -> Phones:
    """Compact phones with diphthongs taken apart, which is how two notations can be compared."""
    parts = (base + marks for symbol in symbols for phone in compact(symbol) for base, marks in segments(phone))
    return tuple(unicodedata.normalize("NFC", part) for part in parts)


def is_ipa(symbol: str) -> bool:
    """False for ARPAbet, X-SAMPA's capitals and the letters of other scripts."""
    letters = (c for c in unicodedata.normalize("NFD", symbol).translate(_RESPELLINGS) if c.isalpha())
    return bool(segments(symbol)) and all(c in SOUNDS or unicodedata.category(c) == "Lm" for c in letters)


def _sound_distance(first: str, second: str) -> float:
    one, other = SOUNDS[first], SOUNDS[second]
    voicing = float(one.voiced != other.voiced)
    if one.manner == other.manner == "vowel":
        return 0.5 * abs(one.height - other.height) + 0.6 * abs(one.place - other.place) + 0.7 * voicing
    if "vowel" in (one.manner, other.manner):
        distance = 12.0
    else:
        manner = 0.0 if one.manner == other.manner else _NEAR_MANNERS.get(frozenset((one.manner, other.manner)), 4.0)
        distance = manner + 0.55 * abs(one.place - other.place) + 1.2 * voicing
    return min(distance, 1.0) if frozenset((first, second)) in _NEAR_SOUNDS else distance


def _distance(wanted: list[tuple[str, str]], known: list[tuple[str, str]]) -> float:
    if len(wanted) != len(known):
        return float("inf")
    pairs = zip(wanted, known, strict=True)
    # Losing a mark is a smaller change than gaining one.
    return sum(
        _sound_distance(a, b) + 0.4 * len(set(marks) - set(its)) + 0.45 * len(set(its) - set(marks))
        for (a, marks), (b, its) in pairs
    )


def nearest_phones(symbol: str, known: Collection[str]) -> Phones:
    """The known IPA phones that sound most like this one: one, or one for each of its parts. Empty if there is none."""
    candidates = {phone: segments(phone) for phone in known if is_ipa(phone)}

    def closest(wanted: list[tuple[str, str]]) -> tuple[float, Phones]:
        scored = ((_distance(wanted, parts), len(phone), phone) for phone, parts in candidates.items())
        cost, _, phone = min(scored, default=(float("inf"), 0, ""))
        return cost, (phone,)

    whole = segments(symbol)
    parts = whole
    if len(whole) == 1 and SOUNDS[whole[0][0]].manner == "affricate":
        (stop, fricative), marks = tuple(whole[0][0]), whole[0][1]
        parts = [(stop, ""), (fricative, marks)]
    elif len(whole) == 1 and "ʲ" in whole[0][1]:
        parts = [(whole[0][0], whole[0][1].replace("ʲ", "")), ("j", "")]
    apart = [closest([part]) for part in parts]
    split = (0.3 + sum(cost for cost, _ in apart), tuple(phones[0] for _, phones in apart))
    cost, phones = min(closest(whole), split)
    return phones if cost < float("inf") else ()
