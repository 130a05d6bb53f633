"""The job that mixes a neural LM into lattices: a filter of Kaldi's text lattices."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from steps.decoding.lattices import Decode, Weights
from steps.lm.folder import LanguageModel
from steps.lm.model import ABSENT, Floats
from steps.lm.neural.description import Description
from steps.lm.neural.expansion import END, History, Lattice, parse_lattices, rescore_lattices
from steps.lm.neural.network import Network
from steps.lm.neural.pieces import BOUNDARY, UNSPELLED, Pieces
from utils.cli import run_command

START = "<s>"
BATCH_ARCS = 10_000


class MixtureScorer:
    """Lattices already hold the n-gram's costs, so this gives what the mixture changes in them."""

    def __init__(self, folder: Path, tokens: dict[str, str], weight: float, device: str) -> None:
        self.network, self.pieces, self.weight = Network.load(folder).to(device), Pieces(folder), weight
        self.ngram = LanguageModel.load(Path(Description.load(folder).lm)).model
        self.tokens = tokens | {START: START, END: END}
        ids = {word: index for index, word in enumerate(self.ngram.words)}
        self.ngram_ids = {number: ids.get(token, ABSENT) for number, token in self.tokens.items()}
        self.pieces[START] = [BOUNDARY]
        self.start = History((START,), self.network.initial_state())

    @torch.no_grad()
    def __call__(self, histories: Sequence[History], words: Sequence[str]) -> tuple[list[float], Sequence[Tensor]]:
        pairs = list(zip(histories, words, strict=True))
        rows = [self._spell(history.words[-1])[-1:] + self._spell(word) for history, word in pairs]
        lengths = np.array([len(row) for row in rows])
        costs, states = np.empty(len(rows)), torch.stack([history.state for history in histories])
        # Padding would run on past a shorter word's state.
        for length in np.unique(lengths):
            group = np.flatnonzero(lengths == length).tolist()
            piece_costs, states[group] = self.network([rows[index] for index in group], states[group])
            costs[group] = piece_costs.sum(dim=1).cpu().numpy()
        ratio = np.exp(-costs) / self._ngram_probabilities(pairs)
        changes = -np.log((1 - self.weight + self.weight * ratio).clip(min=np.finfo(float).tiny))
        changes[[row[-1] == UNSPELLED for row in rows]] = 0
        return changes.tolist(), states.unbind()

    def _spell(self, word: str) -> list[int]:
        return self.pieces[self.tokens[word]]

    def _ngram_probabilities(self, pairs: Sequence[tuple[History, str]]) -> Floats:
        order = len(self.ngram.levels)
        padding = [ABSENT] * order
        rows = [(padding + [self.ngram_ids[w] for w in (*h.words[-order:], word)])[-order:] for h, word in pairs]
        return self.ngram.last_word_probabilities(np.array(rows, np.int32))


def _batches(lattices: Iterable[Lattice]) -> Iterator[list[Lattice]]:
    batch, arcs = [], 0
    for lattice in lattices:
        batch.append(lattice)
        arcs += sum(map(len, lattice.arcs.values()))
        if arcs >= BATCH_ARCS:
            yield batch
            batch, arcs = [], 0
    yield batch


def filter_lattices(neural_lm: Path, lattices: Path, *, weight: float, histories: int, device: str) -> None:
    scorer = MixtureScorer(neural_lm, Decode.load(lattices).tokens(), weight, device)
    for batch in _batches(parse_lattices(sys.stdin)):
        for lattice in rescore_lattices(batch, scorer, scorer.start, histories, 1 / Weights().lm_weight):
            sys.stdout.writelines(f"{line}\n" for line in lattice.lines())


if __name__ == "__main__":
    run_command(filter_lattices)
