"""Babel's X-SAMPA pronunciations, in IPA."""

import re
import unicodedata

from steps.lexicon.dictionary import SYLLABLE_BREAK
from steps.lexicon.ipa import SOUNDS, Phones, segments

_PAIRS = r"""
    A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ
    R ʁ  S ʃ  T θ  U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  g ɡ  @ ə  { æ  } ʉ  1 ɨ  2 ø  3 ɜ  4 ɾ
    5 ɫ  6 ɐ  7 ɤ  8 ɵ  9 œ  & ɶ  ? ʔ  : ː  ' ʲ  d` ɖ  l` ɭ  n` ɳ  r` ɽ  s` ʂ  t` ʈ  z` ʐ  r\` ɻ
    @` ɚ  3` ɝ  @\ ɘ  3\ ɞ  h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  z\ ʑ  B\ ʙ  G\ ɢ  J\ ɟ  K\ ɮ  L\ ʟ
    M\ ɰ  N\ ɴ  R\ ʀ  X\ ħ  ?\ ʕ  O\ ʘ  |\ ǀ  |\|\ ǁ  !\ ǃ  =\ ǂ  b_< ɓ  d_< ɗ  g_< ɠ  _h ʰ  _j ʲ  _w ʷ  _> ʼ
    _?\ ˤ
"""
_MARKS = {
    "~": "\u0303",
    "_~": "\u0303",
    "=": "\u0329",
    "_=": "\u0329",
    "_d": "\u032a",
    "_t": "\u0324",
    "_^": "\u032f",
    "_0": "\u0325",
}
IPA = dict(zip(_PAIRS.split()[::2], _PAIRS.split()[1::2], strict=True)) | _MARKS | {"_": ""}
_SYMBOL = re.compile("|".join(map(re.escape, sorted(IPA, key=len, reverse=True))))
_TONE = re.compile(r"_(\d)")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def to_ipa(pronunciation: str) -> Phones:
    """Syllable breaks stay and stress goes. A syllable's tone joins its vowel: `m a: _3` is `m aː³`."""
    phones: list[str] = []
    for syllable in re.split(r"(?<!\S)[.#](?!\S)", pronunciation):
        symbols = [symbol for symbol in (given.strip('"%') for given in syllable.split()) if symbol]
        tone = "".join(found[1] for found in map(_TONE.fullmatch, symbols) if found).translate(_RAISED)
        said = [_SYMBOL.sub(lambda found: IPA[found[0]], symbol) for symbol in symbols if not _TONE.fullmatch(symbol)]
        said = [phone + tone * _is_vowel(phone) for phone in said if phone]
        phones += [SYLLABLE_BREAK] * bool(phones and said) + said
    return tuple(unicodedata.normalize("NFC", phone) for phone in phones)


def _is_vowel(phone: str) -> bool:
    return any(SOUNDS[base].manner == "vowel" for base, _ in segments(phone))
