"""One way to write what Unicode, keyboards and typists have several ways to write."""

import functools
import re
import unicodedata

lazy import regex

# Unicode calls the last four letters, and the others punctuation or accents. People type any for any other.
PUNCTUATION_APOSTROPHES = "'’‘´`‛′׳"
APOSTROPHES = PUNCTUATION_APOSTROPHES + "ʼʻꞌꞋ"
# These are for character classes of the regex module.
# Tone letters and their kin, which Unicode calls symbols though they only ever spell words.
TONE_LETTERS = r"\u02c2-\u02c5\u02d2-\u02d7\u02de-\u02ff\ua700-\ua721\ua789\ua78a"
# Armenian puts its question, exclamation and stress marks on a vowel, inside the word.
ARMENIAN_INTONATION = r"\u055b\u055c\u055e"
UNSPACED_SCRIPTS = r"\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Yi}\p{Line_Break=Complex_Context}"

# Ligatures, presentation forms and other widths. NFKC on everything would also rewrite Thai vowels and fractions.
_PRESENTATION_FORMS = re.compile("[\u0132\u0133\u01c4-\u01cc\ufb00-\ufdff\ufe70-\ufefc\uff01-\uffdc]+")
_VOWEL_SIGN = r"[\p{InSC=Vowel_Dependent}&&\p{M}]"
# Marks that look the same in either order, and that NFC leaves as they are. Each pair is in the wrong order.
_MISPLACED = (
    (rf"[{_VOWEL_SIGN}\p{{InSC=Bindu}}\p{{InSC=Visarga}}]{{1,3}}", r"[\p{InSC=Nukta}&&[\u0900-\u0dff]]"),
    (r"[\p{InSC=Bindu}&&[\u0900-\u0dff\u1036\u17c6]&&\p{M}]", f"{_VOWEL_SIGN}{{1,3}}"),
    (r"[\u0e48-\u0e4b\u0ec8-\u0ecb]", r"[\u0e31\u0e34-\u0e37\u0eb1\u0eb4-\u0eb7\u0ebb]"),  # Thai and Lao tone, vowel
    (r"[\u0e33\u0e4d\u0eb3\u0ecd]", r"[\u0e48-\u0e4b\u0ec8-\u0ecb]"),
    (r"[\u102f\u1030]", r"[\u102d\u102e\u1032]"),  # Burmese vowels below, above
    (r"[\u0300\u0301\u0309]", r"[\u0302\u0303\u0306\u0308]"),  # a tone's accent, the vowel's own
)
# No letter has more marks than this, and sorting a heap of them would take for ever.
_ANY_MISPLACED = r"(?<!\p{M}{6})(?|" + "|".join(f"({late})({early})" for late, early in _MISPLACED) + ")"


@functools.cache
def pattern(expression: str) -> regex.Pattern[str]:
    """Compiled at first use, with Unicode's properties and set operations."""
    return regex.compile(expression, regex.VERSION1)


def plain_forms(text: str) -> str:
    """Accents composed, and no ligatures or other widths."""
    if text.isascii():
        return text
    text = _PRESENTATION_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    # Scripts written without spaces mark their words with the zero-width one. Elsewhere it is litter.
    return unicodedata.normalize("NFC", pattern(r"(?<=\p{Line_Break=Complex_Context})\u200b").sub(" ", text))


def in_standard_order(text: str) -> str:
    """A letter's marks in the order in which Unicode's own examples have them."""
    if text.isascii():
        return text
    text, swaps = unicodedata.normalize("NFD", text), 1
    while swaps:
        text, swaps = pattern(_ANY_MISPLACED).subn(r"\2\1", text)
    # Thai's and Lao's vowel am, typed in its two parts.
    return unicodedata.normalize("NFC", text.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3"))
