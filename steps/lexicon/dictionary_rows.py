"""Tells a dictionary's words and pronunciations from its probabilities, ranks, glosses and titles."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from steps.lexicon.ipa import Phones
from steps.lexicon.phone_set import POSITION_MARK
from utils.errors import UserError
from utils.language import Language
from utils.problems import Problems
from utils.text.columns import list_lines, split_cells
from utils.text.html_text import without_html

MAX_TITLE_LINES = 10
SAMPLE_ROWS = 1000
MAX_ENTRY_CHARACTERS = 10_000
_WORD_COLUMN = re.compile("(head)?words?|spelling|orthography|graphemes?|lexeme|form", re.IGNORECASE)
_PHONES_COLUMN = re.compile(
    r"(pron(unciations?)?|phones|phonemes|phonetic|ipa|(x-?)?sampa|transcription|variant)[ _]?\d*", re.IGNORECASE
)
_FRACTION = re.compile(r"\d*[.,]\d+(e-\d+)?|\de-\d+", re.IGNORECASE)
_BETWEEN_VARIANTS = re.compile(r"(?<=\S)[/\]]?[,;] [/\[]?")
_STRESS = str.maketrans("", "", "ˈˌ")


class Row(NamedTuple):
    where: str
    word: str
    cells: list[Phones]


def read_entries(
    path: Path, language: Language, special: re.Pattern[str], problems: Problems
) -> Iterator[tuple[str, str, Phones]]:
    """Each pronunciation with its `file:line` and word. It is empty where a word has none."""
    rows, is_headed = _rows(path, is_hash_a_letter="#" in "".join(language.normalise("#a")))
    rows = [row for row in rows if not special.fullmatch(row.word)]
    if not any(len(cell) > 1 for row in rows for cell in row.cells) and not is_headed:
        rows = [row._replace(cells=[sum(row.cells, ())]) for row in rows]  # each phone has a cell of its own
    rows = _without_probabilities(rows)
    for row in rows if is_headed else _pronunciations_only(rows, problems):
        for phones in list(filter(None, row.cells)) or [()]:
            for variant in _BETWEEN_VARIANTS.split(" ".join(phones)):
                yield row.where, re.sub(r"(?<=.)\(\d+\)$", "", row.word), tuple(variant.split())


def _rows(path: Path, is_hash_a_letter: bool) -> tuple[list[Row], bool]:
    """Also whether a header has named the columns, in which case only those of pronunciations are kept."""
    comment = re.compile(r"\s*(;;;|#(\s|#|$))" if is_hash_a_letter else r"\s*(;;;|#(?!\d))")
    lines = {number: line for number, line in list_lines(path, MAX_ENTRY_CHARACTERS) if not comment.match(line)}
    for number, line in lines.items():
        # In X-SAMPA a lone quote is a stress mark, but none ends a pronunciation.
        if line.count('"') % 2 and re.search(r'[^\s_,;]"$', line.rstrip(",;\t ")):
            raise UserError(f"{path}:{number}: a cell has a line break in it: give each pronunciation a row of its own")
    separator = next((s for s in "\t,;|" if 2 * sum(s in line.strip() for line in lines.values()) > len(lines)), "")
    table = [(f"{path}:{number}", _cells(line.partition(" # ")[0], separator)) for number, line in lines.items()]
    for at, (_, header) in enumerate(table[:MAX_TITLE_LINES]):
        words = [column for column, name in enumerate(header) if _WORD_COLUMN.fullmatch(name)]
        phones = [column for column, name in enumerate(header) if _PHONES_COLUMN.fullmatch(name)]
        if words and phones:
            # Two alphabets for one pronunciation are no variants.
            alphabets = [column for column in phones if re.search("sampa", header[column], re.IGNORECASE)]
            phones = [column for column in phones if column not in alphabets] or phones
            padded = [(where, cells + [""] * len(header)) for where, cells in table[at + 1 :] if cells != header]
            if any(any(cells[len(header) :]) for _, cells in padded):
                table = [(where, [c[words[0]], *(c[p] for p in phones), *c[len(header) :]]) for where, c in padded]
                break
            return [Row(where, c[words[0]], [_symbols(c[p]) for p in phones]) for where, c in padded], True
    margin = min((next(at for at, cell in enumerate([*cells, "end"]) if cell) for _, cells in table), default=0)
    table = [(where, cells[margin:] or [""]) for where, cells in table]
    pairs = [cells for _, cells in table if len(cells) > 1]
    if 2 * sum(cells[0].count(" ") > 1 and " " not in cells[1] for cells in pairs) > len(table):
        table = [(where, cells[1:2] + cells[:1] + cells[2:]) for where, cells in table]  # the phones come first
    elif 2 * sum(c[0].isdecimal() and " " not in c[1] and " " in "".join(c[2:]) for c in pairs) > len(table):
        table = [(where, cells[1:] or cells) for where, cells in table]  # a rank comes first
    return [Row(where, cells[0], list(map(_symbols, cells[1:]))) for where, cells in table], False


def _cells(line: str, separator: str) -> list[str]:
    if separator and separator in line:
        return split_cells(line, separator)
    # HTK has the word's printed form in brackets, before the phones.
    return re.split(r"\s+(?:\[\S*\]\s+)?", line.strip(), maxsplit=1)


def _symbols(cell: str) -> Phones:
    if len(cell) > 2 and cell[0] + cell[-1] in ("//", "[]"):
        cell = cell[1:-1]
    symbols = unicodedata.normalize("NFC", without_html(cell)).translate(_STRESS).replace("\u200b", "").split()
    return tuple(POSITION_MARK.sub("", symbol) or symbol for symbol in symbols)


def _without_probabilities(rows: list[Row]) -> list[Row]:
    """1 is a probability, and X-SAMPA's ɨ. It is the first where it has a cell of its own, or every entry has one."""

    def leading(symbols: Phones) -> int:
        return next(
            (at for at, each in enumerate(symbols) if each != "1" and not _FRACTION.fullmatch(each)), len(symbols)
        )

    said = [symbols for row in rows if (symbols := sum(row.cells, ()))]
    everywhere = min((min(leading(symbols), len(symbols) - 1) for symbols in said), default=0)
    has_fractions = any(number != "1" for symbols in said for number in symbols[: leading(symbols)])
    is_a_phone = any("1" in symbols[leading(symbols) :] for symbols in said)
    cleaned = []
    for row in rows:
        symbols = sum(row.cells, ())
        numbers = symbols[: leading(symbols)]
        surplus = max([everywhere, *(at for at, number in enumerate(numbers, 1) if number != "1")])
        cells, seen = [], 0
        for cell in row.cells:
            is_own_cell = seen + len(cell) <= len(numbers) < len(symbols)
            if not (is_own_cell and cell and (has_fractions or not is_a_phone or seen < surplus)):
                cells.append(cell[max(0, surplus - seen) :])
            seen += len(cell)
        begins_with_one = next(filter(None, row.cells), ())[:1] == ("1",) and len(next(filter(None, row.cells))) > 1
        if begins_with_one and not is_a_phone and (len(said) == 1 or (has_fractions and not surplus)):
            raise UserError(f"{row.where}: is 1 a phone, or a probability? Give every entry a probability such as 1.0")
        cleaned.append(row._replace(cells=cells))
    return cleaned


def _pronunciations_only(rows: list[Row], problems: Problems) -> Iterator[Row]:
    """The main column is the one most like spaced phones. Others hold variants if they are in its phones."""
    sample = rows[:: len(rows) // SAMPLE_ROWS + 1]
    spaced = Counter(at for row in sample for at, cell in enumerate(row.cells) if len(cell) > 1 and _size(cell) <= 3)
    main = min(spaced, key=lambda at: (-spaced[at], at), default=0)
    phones = Counter(phone for row in rows for cell in row.cells[main : main + 1] for phone in cell)

    def is_variant(cell: Phones, row: Row) -> bool:
        first = row.cells[main] if main < len(row.cells) else ()
        known = sum(phone in phones or (_size([phone]) == 1 and len(cell) > 1) for phone in cell)
        return 2 * known > len(cell) and 2 * len(cell) >= len(first)

    votes: Counter[int] = Counter()
    for row in rows:
        for at, cell in enumerate(row.cells):
            if at != main and cell and not re.fullmatch(r"[\d.,]+", "".join(cell)):
                votes[at] += 1 if is_variant(cell, row) else -1
    for row in rows:
        kept = [cell for at, cell in enumerate(row.cells) if at == main or (votes[at] > 0 and is_variant(cell, row))]
        # A line with fewer cells than the others has its pronunciation last.
        kept = kept if main < len(row.cells) else row.cells[-1:]
        if row is rows[0] and _is_header(kept, spaced[main], len(sample), phones):
            problems.note("taken for a header", row.where, row.word)
            continue
        for cell in (cell for cell in row.cells if cell and cell not in kept):
            problems.note("cells that are not phones, not used", row.where, " ".join(cell))
        yield row._replace(cells=kept)


def _is_header(cells: list[Phones], spaced: int, rows: int, phones: Counter[str]) -> bool:
    """In whatever language, it has long words where the entries below have phones."""
    names = sum(cells, ())
    return 2 * spaced >= rows and bool(names) and _size(names) > 4 and all(phones[name] <= 1 for name in names)


def _size(symbols: Phones | list[str]) -> float:
    """The mean number of letters in a symbol."""
    return fmean(sum(unicodedata.category(character) in ("Ll", "Lu", "Lo") for character in each) for each in symbols)
