"""The cells of a line, in lists that programs write and spreadsheets save."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from utils.errors import UserError
from utils.files import numbered_lines

# Excel's hint at the separator, or an empty row.
_SPREADSHEET_LINE = re.compile(r'[\s,;"]*|"?sep=."?')


def list_lines(path: Path, max_characters: int, advice: str = "") -> Iterator[tuple[int, str]]:
    """The numbered lines that hold something."""
    for number, line in numbered_lines(path):
        if len(line) > max_characters:
            raise UserError(f"{path}:{number}: the entry is longer than {max_characters:,} characters{advice}")
        if not _SPREADSHEET_LINE.fullmatch(line):
            yield number, line


def split_cells(line: str, separator: str) -> list[str]:
    """A lone quote may be a word, or a stress mark, so quotes count only where they enclose whole cells."""
    is_quoted = '"' in line and re.fullmatch(rf'((\s*"([^"]|"")*+" *|[^"{separator}]*+)([{separator}]|$))++', line)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if is_quoted else line.split(separator)
    return [cell.strip() for cell in cells]
