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
_WORD_COLUMN = re.compile("words?|spelling|orthography", re.IGNORECASE)
_PHONES_COLUMN = re.compile(r"(pronunciations?|phones|phonemes|ipa|transcription|variant)[ _]?\d*", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(;;;|#(?!\d)|sep=.$)")
_PROBABILITY = re.compile(r"\d*[.,]\d+(e-\d+)?|\de-\d+|1")
_STRESS = str.maketrans("", "", "ˈˌ")
MAX_TITLE_LINES = 10
MAX_ENTRY_CHARACTERS = 10_000
# A smaller dictionary is a list of corrections, and need not show every phone of its language.
WORDS_THAT_SHOW_EVERY_PHONE = 300


def without_syllables(phones: Phones) -> Phones:
    return tuple(phone for phone in phones if phone != SYLLABLE_BREAK)


def read_dictionary(path: Path, language: Language, problems: Problems) -> Dictionary:
    """Normalised words and their pronunciations, with SYLLABLE_BREAK where the file has it."""
    exact: Dictionary = {}
    respelled: Dictionary = {}
    lines_of_phone: dict[str, list[str]] = {}
    for where, word, phones in _entries(path, problems):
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
            for phone in dict.fromkeys(phones):
                lines_of_phone.setdefault(phone, []).append(where)
    dictionary = respelled | exact
    if not dictionary and not problems.refusals:
        raise UserError(f"{path} holds no pronunciations: its lines should be `word phone phone ...`")
    unspaced = [
        word for word, (phones, *_) in dictionary.items() if len(phones) == 1 and min(len(word), len(phones[0])) > 2
    ]
    if 2 * len(unspaced) > len(dictionary):
        raise UserError(f"{path}: put spaces between the phones, which are run together in {unspaced[0]} and others")
    if len(dictionary) >= WORDS_THAT_SHOW_EVERY_PHONE:
        for phone in (phone for phone, lines in lines_of_phone.items() if len(lines) == 1):
            problems.note("phones in only one word: typing errors?", lines_of_phone[phone][0], phone)
    return dictionary


def _entries(path: Path, problems: Problems) -> Iterator[tuple[str, str, Phones]]:
    rows = [
        (number, word, [phones for cell in cells if (phones := _phones(cell))]) for number, word, cells in _rows(path)
    ]
    in_runs = {phone for _, _, cells in rows for phones in cells if len(phones) > 1 for phone in phones}
    for number, word, cells in rows:
        where, variants = f"{path}:{number}", cells
        if len(cells) > 1 and not in_runs:  # each phone has a cell of its own
            variants = [sum(cells, ())]
        elif len(cells) > 1:
            # A count or a part of speech is no pronunciation.
            variants = [phones for phones in cells if len(phones) > 1 or phones[0] in in_runs] or cells[:1]
            for (extra,) in (phones for phones in cells if phones not in variants):
                problems.note("cells that are not phones, not used", where, extra)
        for phones in variants or [()]:
            yield where, re.sub(r"(?<=.)\(\d+\)$", "", word), phones


def _rows(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """Each line's number, its word, and the cells that may hold pronunciations. A header row can name them."""
    lines = {n: line for n, line in numbered_lines(path) if not _COMMENT.match(line) and line.strip(',;\t" ')}
    for number, line in lines.items():
        # In X-SAMPA a lone quote is a stress mark, but none ends a pronunciation.
        if line.count('"') % 2 and re.search(r'[^\s_,;]"$', line.rstrip(",;\t ")):
            raise UserError(f"{path}:{number}: a cell has a line break in it: give each pronunciation a row of its own")
        if len(line) > MAX_ENTRY_CHARACTERS:
            raise UserError(f"{path}:{number}: the entry is longer than {MAX_ENTRY_CHARACTERS:,} characters")
    separator = next((s for s in "\t,;|" if 2 * sum(s in line for line in lines.values()) > len(lines)), "")
    rows = [(number, _cells(line.partition(" # ")[0], separator)) for number, line in lines.items()]
    for at, (_, header) in enumerate(rows[:MAX_TITLE_LINES]):
        word_columns = [column for column, name in enumerate(header) if _WORD_COLUMN.fullmatch(name)]
        phone_columns = [column for column, name in enumerate(header) if _PHONES_COLUMN.fullmatch(name)]
        if word_columns and phone_columns:
            for number, cells in rows[at + 1 :]:
                cells += [""] * (len(header) - len(cells))
                yield number, cells[word_columns[0]], [cells[column] for column in phone_columns] + cells[len(header) :]
            return
    yield from ((number, cells[0], cells[1:]) for number, cells in rows)


def _cells(line: str, separator: str) -> list[str]:
    if not separator or separator not in line:
        return line.strip().split(maxsplit=1) or [""]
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
