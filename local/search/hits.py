"""The hit table, which search, fusion and the scorers share."""

import math
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from utils.errors import UserError
from utils.files import numbered_lines, write_lines

HITS_FORMAT = 1
HITS_FILE = "hits.tsv"
# Normalised scores are put on one scale, on which a hit from here up is a detection.
THRESHOLD = 0.5
_BANNER = "# polyspot hits, format "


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


def write_hits(path: Path, hits: Iterable[Hit]) -> None:
    rows = (f"{h.query}\t{h.recording}\t{h.start:.3f}\t{h.end:.3f}\t{h.score!r}\t{h.channel}" for h in hits)
    write_lines(path, chain([f"{_BANNER}{HITS_FORMAT}", "\t".join(Hit._fields)], rows))


def read_hits(path: Path) -> list[Hit]:
    """A table with a header, and with or without its channel column; or the folder that holds it."""
    path = path / HITS_FILE if path.is_dir() else path
    hits = []
    columns: list[str] = []
    for number, line in numbered_lines(path):
        fields = [field.strip() for field in line.rstrip().split("\t")]
        if columns:
            try:
                row = dict(zip(columns, fields, strict=True))
                start, end, score = (float(row[name]) for name in ("start", "end", "score"))
                hits.append(checked(Hit(row["query"], row["recording"], start, end, score, int(row.get("channel", 1)))))
            except ValueError as error:
                cause = error if len(fields) == len(columns) else f"{len(fields)} fields, and {len(columns)} columns"
                raise UserError(f"{path}:{number}: {cause}") from None
        elif line.startswith(_BANNER):
            if (found := fields[0].removeprefix(_BANNER)) != str(HITS_FORMAT):
                raise UserError(f"{path} has format {found}, and this polyspot reads format {HITS_FORMAT}: upgrade it")
        elif set(Hit._fields[:5]) <= {field.lower() for field in fields}:
            columns = [field.lower() for field in fields]
        else:
            raise UserError(f"{path}:{number}: expected the tab-separated header {' '.join(Hit._fields[:5])}")
    if not columns:
        raise UserError(f"{path} is empty: a hit table has a header at least")
    return hits
