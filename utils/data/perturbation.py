"""The utt2perturbation table: how each copy's audio comes from its original's."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from utils.datadir import read_optional_table

TELEPHONE_RATE = 8000


class Perturbation(NamedTuple):
    original: str
    speed: float = 1.0
    gain: float = 1.0
    telephone: bool = False

    def __str__(self) -> str:
        return f"{self.original} {self.speed} {self.gain:.3f} {int(self.telephone)}"


def read_perturbations(data: Path) -> dict[str, Perturbation]:
    rows = {copy: row.split() for copy, row in read_optional_table(data / "utt2perturbation").items()}
    return {copy: Perturbation(row[0], float(row[1]), float(row[2]), row[3] == "1") for copy, row in rows.items()}


def originals_of(data: Path, utterances: Iterable[str]) -> dict[str, str]:
    """An utterance that is no copy is its own original."""
    copies = read_perturbations(data)
    return {utterance: copies[utterance].original if utterance in copies else utterance for utterance in utterances}


def copies_of(data: Path, originals: Iterable[str]) -> dict[str, dict[str, Perturbation]]:
    """An utterance that has no copies stands for itself."""
    copies: dict[str, dict[str, Perturbation]] = {}
    for copy, how in read_perturbations(data).items():
        copies.setdefault(how.original, {})[copy] = how
    return {original: copies.get(original, {original: Perturbation(original)}) for original in originals}
