#!/usr/bin/env python3
"""A language pack of IARPA Babel: its conversations and its lexicon."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from local.corpora.sources.table import write_source_table
from local.corpora.sources.utterance import Utterance
from steps.lexicon.dictionary import SPECIAL_WORD, SYLLABLE_BREAK, Dictionary
from steps.lexicon.ipa import SOUNDS, Phones, segments
from steps.lexicon.pronouncer import write_lexicon
from utils.errors import UserError
from utils.files import numbered_lines
from utils.language import Language, load_language
from utils.media.listing import recordings_under
from utils.problems import Problems
from utils.step import LanguageCode, Output, step
from utils.text.alphabet import language_of_text
from utils.text.annotations import reduce_tags

TRAINING_FOLDERS = {"full": "training", "limited": "sub-train"}
_NAME = re.compile(r"(?P<call>(?:[^_]+_){3}(?P<speaker>[^_]+)_.+)_(?P<side>inLine|outLine)")
_TIME = re.compile(r"\[(\d+(?:\.\d*)?)\]")

_XSAMPA = r"""
    A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ
    R ʁ  S ʃ  T θ  U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  g ɡ  @ ə  { æ  } ʉ  1 ɨ  2 ø  3 ɜ  4 ɾ
    5 ɫ  6 ɐ  7 ɤ  8 ɵ  9 œ  & ɶ  ? ʔ  : ː  ' ʲ  d` ɖ  l` ɭ  n` ɳ  r` ɽ  s` ʂ  t` ʈ  z` ʐ  r\` ɻ
    @` ɚ  3` ɝ  @\ ɘ  3\ ɞ  h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  z\ ʑ  B\ ʙ  G\ ɢ  J\ ɟ  K\ ɮ  L\ ʟ
    M\ ɰ  N\ ɴ  R\ ʀ  X\ ħ  ?\ ʕ  O\ ʘ  |\ ǀ  |\|\ ǁ  !\ ǃ  =\ ǂ  b_< ɓ  d_< ɗ  g_< ɠ  _h ʰ  _j ʲ  _w ʷ  _> ʼ
    _?\ ˤ
"""
_MARKS = {
    "~": "\u0303", "_~": "\u0303", "=": "\u0329", "_=": "\u0329",
    "_d": "\u032a", "_t": "\u0324", "_^": "\u032f", "_0": "\u0325",
}  # fmt: skip
IPA = dict(zip(_XSAMPA.split()[::2], _XSAMPA.split()[1::2], strict=True)) | _MARKS | {"_": ""}
_SYMBOL = re.compile("|".join(map(re.escape, sorted(IPA, key=len, reverse=True))))
_TONE = re.compile(r"_(\d)")
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@step()
def babel(corpus: Path, out: Output, *, lang: LanguageCode, pack: Literal["full", "limited"] = "full") -> str:
    """Write a Babel pack as the tables OUT/{train,dev}.tsv and the dictionary OUT/lexicon.txt.

    The dictionary keeps only the training words, because the pack's own also lists those of dev.

    corpus: the folder that holds conversational/
    lang: the language's code
    pack: limited trains on the transcripts under sub-train
    """
    root = next((path for path in (corpus / "conversational", corpus) if (path / "dev").is_dir()), None)
    if root is None:
        raise UserError(f"{corpus} is not a Babel pack: it has no conversational/dev")
    language, problems = load_language(lang), Problems()
    audio = {path.stem: path for path in recordings_under(root)[0]}
    sets = {
        name: list(_read_set(root / folder / "transcription", audio, language, problems))
        for name, folder in (("train", TRAINING_FOLDERS[pack]), ("dev", "dev"))
    }
    # As local/alphabet.py will learn it, so that the lexicon's words are the transcripts'.
    language = language_of_text(lang, (utterance.text or "" for utterance in sets["train"]))
    seen = {word for utterance in sets["train"] for word in language.normalise(utterance.text or "")}
    lexicon = _read_lexicon(root / "reference_materials" / "lexicon.txt", language, problems)
    problems.report(corpus, out / "problems.txt")
    for name, utterances in sets.items():
        write_source_table(out / f"{name}.tsv", utterances)
    write_lexicon(out / "lexicon.txt", {word: lexicon[word] for word in seen & lexicon.keys()})
    return (
        f"{out}: train {len(sets['train']):,}, dev {len(sets['dev']):,} utterances; "
        f"{len(seen & lexicon.keys()):,} training words in the lexicon"
    )


def _read_set(folder: Path, audio: dict[str, Path], language: Language, problems: Problems) -> Iterator[Utterance]:
    """Stretches with neither speech nor noise are not utterances."""
    transcripts = sorted(folder.glob("[!.]*.txt"))
    if not transcripts:
        problems.refuse("folders with no transcripts", folder)
    for path in transcripts:
        if not (name := _NAME.fullmatch(path.stem)):
            problems.refuse("names unlike BABEL_BP_105_37210_20111102_172955_inLine", path)
            continue
        speaker = f"{name['speaker']}_{name['side']}"
        recording = audio.get(path.stem, folder.parent / "audio" / f"{path.stem}.sph")
        for start, end, given in _stretches(path, problems):
            if language.normalise(text := reduce_tags(given)):
                yield Utterance(
                    f"{path.stem}_{round(start * 1000):07d}", recording, text, speaker, name["call"], start, end
                )


def _stretches(path: Path, problems: Problems) -> Iterator[tuple[float, float | None, str]]:
    start: float | None = None
    text = ""
    for number, line in numbered_lines(path):
        if time := _TIME.fullmatch(line.strip()):
            if start is not None:
                yield start, float(time[1]), text
            start, text = float(time[1]), ""
        elif start is None:
            problems.refuse("text before the first [seconds] line", f"{path}:{number}")
        else:
            text += f" {line}"
    if start is not None:
        yield start, None, text


def _read_lexicon(path: Path, language: Language, problems: Problems) -> Dictionary:
    rows = {number: [cell.strip() for cell in line.rstrip().split("\t")] for number, line in numbered_lines(path)}
    # A pronunciation has spaces between its phones, and a romanisation has none.
    is_romanised = 2 * sum(len(row) > 2 and " " not in row[1] for row in rows.values()) > len(rows)
    lexicon: Dictionary = {}
    # Fragments and compounds come last, and add only the words that have no entry of their own.
    for number, (spelling, *variants) in sorted(rows.items(), key=lambda row: bool(re.search("[-_]", row[1][0]))):
        if SPECIAL_WORD.fullmatch(spelling):
            continue
        words = language.normalise(spelling)
        wanted = {word for word in words if word not in lexicon} if re.search("[-_]", spelling) else set(words)
        if not any(map(to_ipa, variants[is_romanised:])):
            problems.refuse("words with no pronunciation after a tab", f"{path}:{number}", spelling)
        for variant in variants[is_romanised:]:
            parts = list(map(to_ipa, variant.split(" # ") if len(words) > 1 else [variant]))
            for word, phones in zip(words, parts, strict=True) if len(parts) == len(words) else ():
                if phones and word in wanted and phones not in lexicon.setdefault(word, []):
                    lexicon[word].append(phones)
    return lexicon


def to_ipa(pronunciation: str) -> Phones:
    """From X-SAMPA. Syllable breaks stay and stress goes. A syllable's tone joins its vowel: `m a: _3` is `m aː³`."""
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


if __name__ == "__main__":
    babel.main()
