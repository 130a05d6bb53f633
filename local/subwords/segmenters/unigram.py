"""Segmentation by a unigram model of units, which is what Morfessor and SentencePiece both learn."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from local.subwords.words.letters import Segmentation, letters, offsets
from utils.datadir import read_table, write_table

COSTS_FILE = "unit_costs.txt"


def costs_of(counts: Mapping[str, float]) -> dict[str, float]:
    total = sum(counts.values())
    return {unit: math.log(total / count) for unit, count in counts.items()}


def cheapest_covers(
    atoms: Sequence[str], costs: Mapping[str, float], n: int, longest: int, *, joint: str = "", going_on: str = ""
) -> list[Segmentation]:
    """The n cheapest ways to write the atoms as units of at most `longest` atoms.

    A unit's name is its atoms with `joint` between them, and `going_on` after them unless it is the last.
    """
    best: list[list[tuple[float, Segmentation]]] = [[(0.0, ())]]
    for end in range(1, len(atoms) + 1):
        paths: list[tuple[float, Segmentation]] = []
        for start in range(max(0, end - longest), end):
            unit = joint.join(atoms[start:end]) + (going_on if end < len(atoms) else "")
            if unit in costs:
                paths += [(cost + costs[unit], (*units, unit)) for cost, units in best[start]]
        best.append(sorted(paths)[:n])
    return [units for _, units in best[-1]]


class UnigramSegmenter:
    def __init__(self, costs: Mapping[str, float]) -> None:
        self.costs = dict(costs)
        self.longest = max(len(letters(unit)) for unit in costs)
        # Any letter may stand alone, at a price that the model's own units always beat.
        self.letter_cost = 2 * max(costs.values()) + 1

    def segment(self, words: Sequence[str], n: int = 1) -> list[list[Segmentation]]:
        results = []
        for atoms in map(letters, words):
            for letter in atoms:
                self.costs.setdefault(letter, self.letter_cost)
            results.append([self._best(atoms)] if n == 1 else cheapest_covers(atoms, self.costs, n, self.longest))
        return results

    def _best(self, atoms: Sequence[str]) -> Segmentation:
        """The first of `cheapest_covers`, several times quicker: a whole vocabulary goes through here."""
        word, edges, cost_of = "".join(atoms), offsets(atoms), self.costs.get
        best: list[tuple[float, Segmentation]] = [(0.0, ())]
        for end in range(1, len(edges)):
            least: tuple[float, Segmentation] = (math.inf, ())
            for start in range(max(0, end - self.longest), end):
                cost = cost_of(unit := word[edges[start] : edges[end]])
                if cost is not None and (total := best[start][0] + cost) <= least[0]:
                    least = min(least, (total, (*best[start][1], unit)))
            best.append(least)
        return best[-1][1]

    def save(self, folder: Path) -> None:
        write_table(folder / COSTS_FILE, {unit: f"{cost:.4f}" for unit, cost in self.costs.items()})

    @classmethod
    def load(cls, folder: Path) -> UnigramSegmenter:
        return cls({unit: float(cost) for unit, cost in read_table(folder / COSTS_FILE).items()})
