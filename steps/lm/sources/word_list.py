"""Users' lists of words with counts."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from utils.errors import UserError
from utils.files import numbered_lines

MAX_ENTRY_CHARACTERS = 2000
COUNT_LINE = re.compile(r'\s*"?(\S+?)"?[\s,;]+"?(\d+(?:\.\d*)?(?:[eE][-+]?\d+)?)"?[\s,;]*')
COUNT_FIRST_LINE = re.compile(r'\s*"?(\d+)"?[\s,;]+"?(\S+?)"?[\s,;]*')
SPREADSHEET_LINE = re.compile(r'[\s,;"]*|sep=.')
# Either pattern above would take a part of such a number for the count.
GROUPED_COUNT = re.compile(r'[^\W\d]"?[,;]"?\d{1,3}([,\s]\d{3})+"?[\s,;]*$|^"\d{1,3}(,\d{3})+"')
POINTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3})*")
PLAIN_NUMBERS = "write numbers with a decimal point and no thousands separator"


def read_word_list(path: Path) -> Iterator[tuple[str, float]]:
    """`word count` or `count word` lines, parted by spaces, tabs, commas or semicolons, perhaps under a header."""
    lines = ((number, line) for number, line in numbered_lines(path) if not SPREADSHEET_LINE.fullmatch(line))
    # Where 12.345 stands among whole numbers only, its point may group the thousands.
    shapes: dict[str, str] = {}
    for index, (number, line) in enumerate(lines):
        if len(line) > MAX_ENTRY_CHARACTERS:
            raise UserError(f"{path}:{number}: the entry is longer than {MAX_ENTRY_CHARACTERS:,} characters")
        if (entry := counted_entry(line)) and not GROUPED_COUNT.search(line):
            word, count = entry
            shape = "other" if not POINTED_THOUSANDS.fullmatch(count) else "pointed" if "." in count else "whole"
            if shape not in shapes:
                shapes[shape] = f"{path}:{number}: is {count} a fraction, or thousands?"
            yield word, float(count)
        elif index or re.search(r'\d"?[\s,;]*$', line):
            raise UserError(f"{path}:{number}: expected a word and its count, not {line[:60]!r}; {PLAIN_NUMBERS}")
    if shapes.keys() == {"pointed", "whole"}:
        raise UserError(f"{shapes['pointed']} If thousands, {PLAIN_NUMBERS}; if not, give every number its decimals")


def counted_entry(line: str) -> tuple[str, str] | None:
    if (match := COUNT_LINE.fullmatch(line)) and math.isfinite(float(match[2])):
        return match[1], match[2]
    if (match := COUNT_FIRST_LINE.fullmatch(line)) and math.isfinite(float(match[1])):
        return match[2], match[1]
    return None
