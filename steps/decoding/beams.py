"""What a search of a graph starts from: its beams, and a model that fits the graph."""

import filecmp
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from utils.errors import UserError

MIN_ACTIVE = 20


@dataclass(frozen=True)
class Beams:
    beam: float
    lattice_beam: float
    max_active: int

    def __post_init__(self) -> None:
        if not (0 < self.beam < math.inf and 0 < self.lattice_beam < math.inf and self.max_active > MIN_ACTIVE):
            raise UserError(f"the beams must be above 0, and --max-active above {MIN_ACTIVE}")

    def for_kaldi(self) -> str:
        active = f"--max-active={self.max_active} --min-active={MIN_ACTIVE}"
        return f"--beam={self.beam} --lattice-beam={self.lattice_beam} {active}"


def require_same_tree(graphs: Sequence[Path], model: Path) -> None:
    for graph in graphs:
        if not filecmp.cmp(graph / "tree", model / "tree", shallow=False):
            raise UserError(f"{graph} was compiled for another tree than that of {model}")
