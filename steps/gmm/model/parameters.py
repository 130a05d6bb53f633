"""A Kaldi model's tree and Gaussians, as arrays."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from utils.arrays import Ints
from utils.errors import UserError
from utils.jobs import output_of, q

_MIXTURE = re.compile(r"<MEANS_INVVARS>\s*\[([^\]]*)\]\s*<INV_VARS>\s*\[([^\]]*)\]")


class Mixtures(NamedTuple):
    """The components of pdf p are the rows from `offsets[p]` to `offsets[p + 1]`."""

    means: NDArray[np.float32]
    variances: NDArray[np.float32]
    offsets: Ints


def read_mixtures(model: Path) -> Mixtures:
    text = output_of(f"gmm-copy --binary=false {q(model)}/final.mdl -")
    pdfs = [[np.loadtxt(part.splitlines(), np.float32, ndmin=2) for part in pair] for pair in _MIXTURE.findall(text)]
    scaled_means, precisions = map(np.vstack, zip(*pdfs, strict=True))
    offsets = np.cumsum([0, *(len(rows) for rows, _ in pdfs)], dtype=np.int32)
    return Mixtures(scaled_means / precisions, 1 / precisions, offsets)


def read_pdf_table(model: Path, phones: list[int], width: int, classes: int) -> Ints:
    """The pdf of every context of these phones: an axis for each place in it, and one for the pdf class; -1 if none."""
    tokens = iter(output_of(f"copy-tree --binary=false {q(model)}/tree -").split())
    if [next(tokens) for _ in range(4)][1] != str(width):
        raise UserError(f"{model}/tree is not a tree over contexts of {width} phones")
    # The pdf class is the tree's key -1, and so the last axis.
    values = [*[np.array(phones)] * width, np.arange(classes)]
    table = np.full([len(axis) for axis in values], -1, np.int32)
    _fill(tokens, table, values, [np.ones(len(axis), bool) for axis in values])
    return table


def _fill(tokens: Iterator[str], table: Ints, values: list[Ints], reached: list[NDArray[np.bool_]]) -> None:
    """A node of Kaldi's EventMap is a constant, a table, a yes-or-no split, or nothing."""
    kind = next(token for token in tokens if token not in ("(", ")", "{", "}"))
    if kind == "CE":
        table[np.ix_(*reached)] = int(next(tokens))
    elif kind != "NULL":
        key, size = int(next(tokens)), next(tokens)
        if kind == "TE":
            answers = [values[key] == value for value in range(int(size))]
        else:
            yes = np.isin(values[key], [int(token) for token in iter(tokens.__next__, "]")])
            answers = [yes, ~yes]
        for answer in answers:
            narrowed = list(reached)
            narrowed[key] = reached[key] & answer
            _fill(tokens, table, values, narrowed)
