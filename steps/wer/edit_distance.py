"""Counting word errors while tuning. Figures that are reported come from sclite."""

from collections.abc import Hashable, Sequence


def edit_distance(reference: Sequence[Hashable], hypothesis: Sequence[Hashable]) -> int:
    row = list(range(len(hypothesis) + 1))
    for index, wanted in enumerate(reference, 1):
        diagonal, row[0] = row[0], index
        for column, given in enumerate(hypothesis, 1):
            diagonal, row[column] = row[column], min(diagonal + (wanted != given), row[column] + 1, row[column - 1] + 1)
    return row[-1]
