"""Finds a language's training utterances in the pooled, perturbed set, which is the one that has been aligned."""

from pathlib import Path

from utils.data.perturbation import Perturbation, read_perturbations
from utils.datadir import read_table
from utils.errors import UserError


def plainest_copies(pooled: Path, lang: str) -> dict[str, Perturbation]:
    """Of each utterance the copy nearest to its own speed, by the copy's id. `original` is its id before pooling."""
    perturbations, chosen = read_perturbations(pooled), dict[str, tuple[str, Perturbation]]()
    copies = [
        (u, perturbations.get(u, Perturbation(u))) for u, its in read_table(pooled / "utt2lang").items() if its == lang
    ]
    for copy, how in sorted(copies, key=lambda pair: abs(pair[1].speed - 1)):
        chosen.setdefault(how.original, (copy, how._replace(original=how.original.removeprefix(f"{lang}-"))))
    if not chosen:
        raise UserError(f"{pooled} holds no utterance of language {lang}")
    return dict(chosen.values())
