"""The cells of a line, in lists that programs write and spreadsheets save."""

import csv
import re

# Excel's hint at the separator, or an empty row.
SPREADSHEET_LINE = re.compile(r'[\s,;"]*|"?sep=."?')


def split_cells(line: str, separator: str) -> list[str]:
    """A lone quote may be a word, or a stress mark, so quotes count only where they enclose whole cells."""
    is_quoted = '"' in line and re.fullmatch(rf'((\s*"([^"]|"")*+" *|[^"{separator}]*+)([{separator}]|$))++', line)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if is_quoted else line.split(separator)
    return [cell.strip() for cell in cells]
