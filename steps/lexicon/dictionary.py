"""Users' pronunciation dictionaries: Kaldi's, CMU's, the Montreal Forced Aligner's, WikiPron's, or a spreadsheet's."""

import csv
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from steps.lang.symbols import NON_SPEECH_PHONES
from steps.lexicon.ipa import Phones
from steps.lexicon.phone_set import POSITION_MARK
from utils.errors import UserError
from utils.files import numbered_lines
from utils.language import Language
from utils.problems import Problems

Dictionary = dict[str, list[Phones]]
SYLLABLE_BREAK = "."
SPECIAL_WORD = re.compile(r"<.*>|\[.*\]|#\d+|!sil", re.IGNORECASE)
_HEADER = re.compile(r"(words?|spelling|orthography)\W+(pronunciations?|phones|phonemes|ipa|transcription)\b", re.I)
_COMMENT = re.compile(r"\s*(;;;|#(?!\d)|sep=.$)")
_PROBABILITY = re.compile(r"\d*[.,]\d+(e-\d+)?|\de-\d+|1")
_STRESS = str.maketrans("", "", "ˈˌ")
MAX_TITLE_LINES = 10


def without_syllables(phones: Phones) -> Phones:
    return tuple(phone for phone in phones if phone != SYLLABLE_BREAK)


def read_dictionary(path: Path, language: Language, problems: Problems) -> Dictionary:
    """Normalised words and their pronunciations, with SYLLABLE_BREAK where the file has it."""
    exact: Dictionary = {}
    respelled: Dictionary = {}
    for where, word, phones in _entries(path):
        if SPECIAL_WORD.fullmatch(word):
            continue
        words = language.normalise(word)
        if not without_syllables(phones):
            problems.refuse("words with no pronunciation", where, word)
        elif reserved := [phone for phone in phones if re.fullmatch(r"<eps>|#\d+|.*[\x00-\x1f].*", phone)]:
            problems.refuse("phones that Kaldi reserves", where, reserved[0])
        elif len(words) != 1:
            problems.note("not one word once normalised, so not used", where, word)
        elif any(phone.upper() in NON_SPEECH_PHONES for phone in phones):
            problems.note("pronounced with a silence or noise phone, so not used", where, word)
        else:
            # "a." and "'em" must not add their pronunciations to those of "a" and "em".
            has_punctuation = not (word[0].isalnum() and unicodedata.category(word[-1])[0] in "LMNC")
            variants = (respelled if has_punctuation else exact).setdefault(words[0], [])
            variants += [phones] * (phones not in variants)
    dictionary = respelled | exact
    if not dictionary and not problems.refusals:
        raise UserError(f"{path} holds no pronunciations: its lines should be `word phone phone ...`")
    unspaced = [
        word for word, (phones, *_) in dictionary.items() if len(phones) == 1 and min(len(word), len(phones[0])) > 2
    ]
    if 2 * len(unspaced) > len(dictionary):
        raise UserError(f"{path}: put spaces between the phones, which are run together in {unspaced[0]} and others")
    return dictionary


def _entries(path: Path) -> Iterator[tuple[str, str, Phones]]:
    lines = [
        (number, line) for number, line in numbered_lines(path) if not _COMMENT.match(line) and line.strip(',;\t" ')
    ]
    headers = [at for at, (_, line) in enumerate(lines[:MAX_TITLE_LINES]) if _HEADER.match(line.lstrip('" '))]
    lines = lines[headers[0] + 1 :] if headers else lines
    separator = next((s for s in "\t,;|" if 2 * sum(s in line for _, line in lines) > len(lines)), "")
    for number, line in lines:
        word, *fields = _cells(line.partition(" # ")[0] if separator != "\t" else line, separator)
        word = re.sub(r"(?<=.)\(\d+\)$", "", word)
        variants = [phones for field in fields if (phones := _phones(field))]
        # Further cells are further pronunciations, unless each phone has a cell of its own.
        if all(len(phones) == 1 for phones in variants) and len(variants) > 1:
            variants = [sum(variants, ())]
        for phones in variants or [()]:
            yield f"{path}:{number}", word, phones


def _cells(line: str, separator: str) -> list[str]:
    if not separator or separator not in line:
        return line.split(maxsplit=1)
    # In X-SAMPA a lone quote is a stress mark, so quotes count only where they enclose whole cells.
    is_quoted = re.fullmatch(rf'(("([^"]|"")*"|[^"{separator}]*)([{separator}]|$))+', line) if '"' in line else None
    cells = next(csv.reader([line], delimiter=separator)) if is_quoted else line.split(separator)
    return [cell.strip() for cell in cells]


def _phones(field: str) -> Phones:
    if len(field) > 2 and field[0] + field[-1] in ("//", "[]"):
        field = field[1:-1]
    symbols = unicodedata.normalize("NFC", field).translate(_STRESS).replace("\u200b", "").split()
    while symbols and _PROBABILITY.fullmatch(symbols[0]) and (symbols[0] != "1" or len(symbols) != 2):
        del symbols[0]
    return tuple(POSITION_MARK.sub("", symbol) or symbol for symbol in symbols)
