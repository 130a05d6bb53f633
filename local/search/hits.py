"""The hit table, which search, fusion and the scorers share."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from utils.errors import UserError
from utils.tsv import read_rows, table_version, write_rows

# Format 1 had no quoting.
HITS_FORMAT = 2
HITS_FILE = "hits.tsv"
# Normalised scores are put on one scale, on which a hit from here up is a detection.
THRESHOLD = 0.5


class Hit(NamedTuple):
    """Times are seconds from the start of the recording. A higher score is better."""

    query: str
    recording: str
    start: float
    end: float
    score: float
    channel: int = 1

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


def by_query(hits: Iterable[Hit]) -> dict[str, list[Hit]]:
    groups: dict[str, list[Hit]] = {}
    for hit in hits:
        groups.setdefault(hit.query, []).append(hit)
    return groups


def query_numbers(hits: Iterable[Hit]) -> list[int]:
    """A number for each hit's query, counting from 0."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(hit.query, len(numbers)) for hit in hits]


def strongest(hits: Iterable[Hit], limit: int) -> list[Hit]:
    """Each query's best hits, best first."""
    return [hit for group in by_query(hits).values() for hit in sorted(group, key=lambda hit: -hit.score)[:limit]]


def checked(hit: Hit) -> Hit:
    if not (0 <= hit.start <= hit.end < math.inf and math.isfinite(hit.score)):
        raise ValueError("a hit needs a finite score, a start of 0 or more, and an end that is not before it")
    return hit


def _cells(hit: Hit) -> tuple[object, ...]:
    return hit.query, hit.recording, f"{hit.start:.3f}", f"{hit.end:.3f}", hit.score, hit.channel


def write_hits(path: Path, hits: Iterable[Hit]) -> None:
    write_rows(path, Hit._fields, map(_cells, hits), kind="hits", version=HITS_FORMAT)


def write_judged(path: Path, judged: Iterable[tuple[Hit, bool]]) -> None:
    """A hit table with one more column, which says whether the hit is right."""
    rows = ((*_cells(hit), str(is_right).lower()) for hit, is_right in judged)
    write_rows(path, (*Hit._fields, "right"), rows, kind="hits", version=HITS_FORMAT)


def read_hits(path: Path) -> list[Hit]:
    """A table with a header, and with or without its channel column; or the folder that holds it."""
    return [hit for hit, _ in _read(path / HITS_FILE if path.is_dir() else path, unmarked_format=HITS_FORMAT)]


def read_judged(path: Path) -> list[tuple[Hit, bool]]:
    return [(hit, row["right"] == "true") for hit, row in _read(path, unmarked_format=1)]


def _read(path: Path, unmarked_format: int) -> Iterator[tuple[Hit, dict[str, str]]]:
    version = table_version(path, "hits", HITS_FORMAT)
    rows = islice(read_rows(path, escaped=(version or unmarked_format) > 1), bool(version), None)
    number, header = next(rows, (0, []))
    columns = [cell.lower() for cell in _trimmed(header)]
    if not header:
        raise UserError(f"{path} is empty: a hit table has a header at least")
    if not set(Hit._fields[:5]) <= set(columns):
        raise UserError(f"{path}:{number}: expected the tab-separated header {' '.join(Hit._fields[:5])}")
    for number, cells in rows:
        if len(cells := _trimmed(cells)) != len(columns):
            raise UserError(f"{path}:{number}: {len(cells)} fields, and {len(columns)} columns")
        row = dict(zip(columns, cells, strict=True))
        try:
            start, end, score = float(row["start"]), float(row["end"]), float(row["score"])
            yield checked(Hit(row["query"], row["recording"], start, end, score, int(row.get("channel", 1)))), row
        except ValueError as error:
            raise UserError(f"{path}:{number}: {error}") from None


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
