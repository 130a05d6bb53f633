"""The job that mixes a neural LM into lattices: a filter of Kaldi's text lattices."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from steps.decoding.lattices import Decode, Weights
from steps.lm.neural.description import Description
from steps.lm.neural.expansion import END, History, TextLattice, parse_lattices, rescore_lattices
from steps.lm.neural.network import LstmLm
from steps.lm.neural.pieces import BOUNDARY, UNSPELLED, Pieces
from steps.lm.ngram.folder import LanguageModel
from steps.lm.ngram.model import ABSENT
from utils.arrays import Doubles
from utils.words import as_spelt

START = "<s>"
MAX_WORD_COST = 300
BATCH_ARCS = 10_000


class MixtureScorer:
    """Gives what it changes in the lattices' costs to have this in place of the n-gram's probability:

        (1 - weight) ngram(word | history) lift ** context_weight + weight neural(word | history)

    The lift is neural(word | history) / neural(word). A network trained on little text knows far less than a word list
    about how common a word is, but the lift still says which endings agree with the words before.
    """

    def __init__(
        self, folder: Path, tokens: Mapping[str, str], weight: float, context_weight: float, device: str
    ) -> None:
        self.weight, self.context_weight = weight, context_weight
        self.network, self.pieces = LstmLm.load(folder).to(device), Pieces(folder)
        description = Description.load(folder)
        self.ngram = LanguageModel.load(Path(description.lm)).model
        ids = {word: index for index, word in enumerate(self.ngram.words)}
        self.tokens = {n: t if t in ids else as_spelt(t) for n, t in tokens.items()} | {START: START, END: END}
        self.ngram_ids = {number: ids.get(token, ABSENT) for number, token in self.tokens.items()}
        self.pieces[START] = [BOUNDARY]
        self.start = History((START,), self.network.initial_state())
        self.contexts = [self._context(self.pieces.of_sentence(text)[:-1]) for text in description.contexts]
        self.priors: dict[str, float] = {}

    def __call__(self, histories: Sequence[History], words: Sequence[str]) -> tuple[list[float], Sequence[Tensor]]:
        pairs = list(zip(histories, words, strict=True))
        rows = [self._spell(history.words[-1])[-1:] + self._spell(word) for history, word in pairs]
        neural, states = self._probabilities(rows, [history.state for history in histories])
        lift = (neural / self._priors(words)) ** self.context_weight if self.context_weight else 1.0
        changes = -np.log((1 - self.weight) * lift + self.weight * neural / self._ngram_probabilities(pairs))
        changes[[row[-1] == UNSPELLED for row in rows]] = 0
        return changes.tolist(), states.unbind()

    @torch.no_grad()
    def _probabilities(self, rows: Sequence[list[int]], starts: list[Tensor]) -> tuple[Doubles, Tensor]:
        lengths = np.array([len(row) for row in rows])
        costs, states = np.empty(len(rows)), torch.stack(starts)
        # Padding would run on past a shorter word's state.
        for length in np.unique(lengths):
            group = np.flatnonzero(lengths == length).tolist()
            piece_costs, states[group] = self.network([rows[index] for index in group], states[group])
            costs[group] = piece_costs.sum(dim=1).cpu().numpy()
        return np.exp(-costs.clip(max=MAX_WORD_COST)), states

    def _context(self, row: list[int]) -> tuple[int, Tensor]:
        """The last piece, and the state before it."""
        return row[-1], self._probabilities([row], [self.start.state])[1][0] if row[1:] else self.start.state

    def _priors(self, words: Sequence[str]) -> Doubles:
        if new := [word for word in dict.fromkeys(words) if word not in self.priors]:
            rows = [[piece, *self._spell(word)] for word in new for piece, _ in self.contexts]
            found = self._probabilities(rows, [state for _, state in self.contexts] * len(new))[0]
            self.priors.update(zip(new, found.reshape(len(new), -1).mean(axis=1), strict=True))
        return np.array([self.priors[word] for word in words])

    def _spell(self, word: str) -> list[int]:
        return self.pieces[self.tokens[word]]

    def _ngram_probabilities(self, pairs: Sequence[tuple[History, str]]) -> Doubles:
        order = len(self.ngram.levels)
        padding = [ABSENT] * order
        rows = [(padding + [self.ngram_ids[w] for w in (*h.words[-order:], word)])[-order:] for h, word in pairs]
        return self.ngram.last_word_probabilities(np.array(rows, np.int32))


def _batches(lattices: Iterable[TextLattice]) -> Iterator[list[TextLattice]]:
    batch, arcs = [], 0
    for lattice in lattices:
        batch.append(lattice)
        arcs += sum(map(len, lattice.arcs.values()))
        if arcs >= BATCH_ARCS:
            yield batch
            batch, arcs = [], 0
    yield batch


def filter_lattices(
    neural_lm: Path, lattices: Path, weight: float, context_weight: float, histories: int, device: str
) -> None:
    scorer = MixtureScorer(neural_lm, Decode.load(lattices).tokens(), weight, context_weight, device)
    for batch in _batches(parse_lattices(sys.stdin)):
        for lattice in rescore_lattices(batch, scorer, scorer.start, histories, 1 / Weights().lm_weight):
            sys.stdout.writelines(f"{line}\n" for line in lattice.lines())
