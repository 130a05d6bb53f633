"""Users' lists of words with counts."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise, takewhile
from pathlib import Path

from utils.errors import UserError
from utils.text.columns import list_lines, split_cells

MAX_ENTRY_CHARACTERS = 2000
OPENING_LINES, MAX_TITLE_LINES = 200, 30
SEPARATORS = "\t;| ,"
PLAIN_NUMBERS = "write numbers with no thousands separator"
_LIKE_A_NUMBER = re.compile(r"\d[\d\s.,']*(?:[eE][-+]?\d+)?|\.\d+")
_COUNT = re.compile(r"(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_TRACE_OF_A_NUMBER = re.compile(r"\d|^(nan?|inf|n/a|null|-|#.+)$", re.IGNORECASE)
# The second kind is AntConc's: #Word Types: 12
_COMMENT = re.compile(r"# +[^\d\s]|#\w+ \w+: ")
_TOTAL = re.compile(r"(grand )?total|sum|", re.IGNORECASE)
_WORD_NAME = re.compile(r"(words?|word ?forms?|forms?|tokens?|types?|terms?|spelling)", re.IGNORECASE)
_COUNT_NAME = re.compile(r"(\w+[ _])?(counts?|freq(uency|count)?|occurrences|n|total)", re.IGNORECASE)
_RANK_NAME = re.compile(r"(\w+[ _])?(rank|id|no\.?|nr\.?|#|index|length|zipf|log\w*)", re.IGNORECASE)


def read_word_list(path: Path) -> Iterator[tuple[str, float]]:
    """A word and its count on each line, in either order, perhaps among other columns and under a header."""
    lines = (each for each in list_lines(path, MAX_ENTRY_CHARACTERS) if not _COMMENT.match(each[1]))
    opening = list(islice(lines, OPENING_LINES))
    votes = Counter(_separator_of(line) for _, line in opening)
    separator = max(SEPARATORS, key=votes.__getitem__)
    rows = [(number, _cells(line, separator)) for number, line in opening]
    titles, header = _header(rows)
    if not (rows := rows[titles:]):
        return
    word, count, width = _columns(f"{path}:{rows[0][0]}", [cells for _, cells in rows], header)
    # Where the first of each kind is: whole numbers, fractions with either mark, and what may be thousands.
    shapes: dict[str, tuple[int, str]] = {}
    total = 0.0
    for number, cells in chain(rows, ((number, _cells(line, separator)) for number, line in lines)):
        if cells == header:
            continue
        # Spaces and commas also stand inside words and numbers, so that a cell too many shifts the others.
        fits = max(word, count) < len(cells) and (len(cells) <= width or separator not in " ,")
        if not (
            fits and _COUNT.fullmatch(text := cells[count]) and math.isfinite(value := float(text.replace(",", ".")))
        ):
            found = separator.join(cells)[:60]
            raise UserError(f"{path}:{number}: expected a word and its count, not {found!r}{_advice(found)}")
        mark = "." if "." in text else "," if "," in text else ""
        shapes.setdefault(mark + "?" * bool(_MAY_BE_THOUSANDS.fullmatch(text)), (number, text))
        if not (math.isclose(value, total) and _TOTAL.fullmatch(cells[word])):  # a spreadsheet's last row
            total += value
            yield cells[word], value
    for mark in ".,":
        if f"{mark}?" in shapes and mark not in shapes and (mark == "," or "" in shapes):
            number, text = shapes[f"{mark}?"]
            raise UserError(
                f"{path}:{number}: is {text} a fraction, or thousands? If thousands, {PLAIN_NUMBERS}; "
                "if not, give every number a decimal point"
            )


def counted_word(line: str) -> str | None:
    """The word on a line that also holds a number."""
    cells = _cells(line, separator) if (separator := _separator_of(line)) else []
    return next((cell for cell in cells if not _is_number(cell)), cells[0] if cells else None)


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [re.sub(r'^"(.+)"$', r"\1", cell.rstrip(",") or cell) for cell in line.split()]
    return split_cells(line.rstrip(f"{separator} "), separator)


def _separator_of(line: str) -> str:
    """The first that sets a number apart."""
    for separator in SEPARATORS.replace(" ", "") if re.search(r'[^\W\d]"?,"?\d', line) else SEPARATORS:
        if len(cells := _split(line, separator)) > 1 and any(map(_is_number, cells)):
            return separator
    return ""


def _cells(line: str, separator: str) -> list[str]:
    cells = _split(line, separator)
    return cells if len(cells) > 1 else _split(line, _separator_of(line) or separator)


def _header(rows: list[tuple[int, list[str]]]) -> tuple[int, list[str]]:
    """How many lines stand above the entries, and the columns' names."""
    opening = [cells for _, cells in rows[:MAX_TITLE_LINES]]
    for at, cells in enumerate(opening, 1):
        if any(map(_WORD_NAME.fullmatch, cells)) and any(map(_COUNT_NAME.fullmatch, cells)):
            return at, cells
    titles = len(list(takewhile(lambda cells: len(cells) == 1 and " " in cells[0], opening)))
    # In another language, a header shows only by its lack of any number, even a faulty one.
    if opening[titles:] and len(cells := opening[titles]) > 1 and not any(map(_TRACE_OF_A_NUMBER.search, cells)):
        return titles + 1, cells
    return titles, []


def _columns(where: str, rows: list[list[str]], header: list[str]) -> tuple[int, int, int]:
    """The word's column, the count's, and the number of columns."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    is_headed = len(header) >= width
    width = len(header) if is_headed and any(map(_WORD_NAME.fullmatch, header)) else width
    columns = [[cells[at] for cells in rows if at < len(cells) and cells[at]] for at in range(width)]
    names = header if is_headed else [""] * width
    numbers = [at for at, cells in enumerate(columns) if 2 * sum(map(_is_number, cells)) > len(cells)]
    texts = [at for at, cells in enumerate(columns) if cells and at not in numbers and cells not in columns[:at]]
    if not (texts and numbers):
        # A short list may be mostly of numerals, or of faulty lines, which the caller will name.
        return 0, max(1, width - 1), max(2, width)
    others = [at for at in numbers if not _RANK_NAME.fullmatch(names[at]) and not _is_rank(columns[at], at, numbers)]
    words = [at for at in texts if _WORD_NAME.fullmatch(names[at])][:1] or texts
    counts = [
        at for at in numbers if _COUNT_NAME.fullmatch(names[at]) and not _RANK_NAME.fullmatch(names[at])
    ] or others
    shown = {at: f"column {at + 1} ({names[at] or columns[at][0]})" for at in (*texts, *numbers)}
    if not counts:
        raise UserError(f"{where}: {shown[numbers[0]]} is a rank or the like, and the list needs a column of counts")
    if len(words) > 1 or (len(counts) > 1 and not _COUNT_NAME.fullmatch(names[counts[0]])):
        rivals = " and ".join(shown[at] for at in (words if len(words) > 1 else counts))
        raise UserError(
            f"{where}: expected a word and its count, and there are {rivals}: "
            f"remove one, or name the two columns word and count in a header{_advice(' '.join(rows[0]))}"
        )
    return words[0], counts[0], width


def _advice(line: str) -> str:
    return f"; {PLAIN_NUMBERS}" if re.search(r"\d[\s.,']\d{3}\b", line) else ""


def _is_number(cell: str) -> bool:
    return bool(_LIKE_A_NUMBER.fullmatch(cell))


def _is_rank(cells: list[str], at: int, numbers: list[int]) -> bool:
    """Beside another number, a first column that rises will do. Alone, it must count 1, 2, 3."""
    ranks = [int(cell.rstrip(".")) for cell in cells if cell.rstrip(".").isdecimal()]
    if len(ranks) < len(cells):
        return False
    is_consecutive = ranks in (list(range(len(ranks))), list(range(1, len(ranks) + 1)))
    if len(numbers) > 1:
        return is_consecutive or (at == 0 and all(a < b for a, b in pairwise(ranks)))
    return is_consecutive and len(ranks) >= (3 if at == 0 else 5)
