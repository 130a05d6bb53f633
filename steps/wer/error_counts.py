"""A scoring folder's errors.tsv: each utterance's alignment, from which come counts and bootstrap intervals."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

lazy import numpy as np

from utils.tsv import read_records, write_rows

RESAMPLES = 1000


class Aligned(NamedTuple):
    utterance: str
    reference: str
    hypothesis: str
    operations: str

    @property
    def words(self) -> int:
        return len(self.operations) - self.operations.count("I")

    @property
    def errors(self) -> int:
        return len(self.operations) - self.operations.count("C")


def write_alignments(folder: Path, rows: Sequence[Aligned]) -> None:
    write_rows(folder / "errors.tsv", Aligned._fields, rows)


def read_alignments(folder: Path) -> list[Aligned]:
    return [Aligned(**row) for row in read_records(folder / "errors.tsv")]


def error_rate(rows: Sequence[Aligned]) -> float:
    return 100 * sum(row.errors for row in rows) / max(1, sum(row.words for row in rows))


def bootstrap_interval(rows: Sequence[Aligned], baseline: Sequence[Aligned] = ()) -> tuple[float, float]:
    """The 95 % interval of the error rate, or of its difference from a baseline's on the same utterances.

    Distinct sentences are resampled, since readings of one sentence fail together.
    """
    sentences = np.unique([row.reference for row in rows], return_inverse=True)[1]
    errors = np.array([row.errors for row in rows]) - ([row.errors for row in baseline] or 0)
    errors, words = np.bincount(sentences, errors), np.bincount(sentences, [row.words for row in rows])
    dice = np.random.default_rng(0)
    draws = (dice.integers(len(words), size=len(words)) for _ in range(RESAMPLES))
    low, high = np.percentile([100 * errors[draw].sum() / max(1, words[draw].sum()) for draw in draws], [2.5, 97.5])
    return float(low), float(high)
