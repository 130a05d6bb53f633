"""Pronunciations learnt from a dictionary: a Kneser-Ney n-gram over (letter, phones) pairs, and a beam search."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit
from safetensors.numpy import load_file, save_file

from steps.lexicon.alignment import LetterAligner, Pairs
from steps.lexicon.ipa import Phones
from steps.lexicon.spelling import bare_letter
from steps.lm.ngram.counting import count_ngrams
from steps.lm.ngram.kneser_ney import kneser_ney
from steps.lm.ngram.model import BOS, EOS
from utils.arrays import Doubles, Ints
from utils.files import read_versioned, write_versioned

G2P_FORMAT = 1
ORDER = 6
BEAM = 12
# For counts of 0, 1, 2, and 3 or more.
DISCOUNTS = np.array([0, 0.85, 1.3, 1.7])


@dataclass
class G2P:
    """Tokens are BOS, EOS and the sorted pairs, so each letter's are consecutive.

    An n-gram is a node. Node 0 is the empty one, and `keys` (context * tokens + token) rises with the node's number.
    """

    pairs: list[tuple[str, Phones]]
    keys: Ints
    shorter: Ints  # the node without its first token
    log_probability: Doubles
    log_backoff: Doubles

    def __post_init__(self) -> None:
        self.tokens = len(self.pairs) + 2
        self.first_child = np.searchsorted(self.keys, np.arange(len(self.keys) + 1) * self.tokens)
        self.ranges: dict[str, tuple[int, int]] = {}
        for token, (letter, _) in enumerate(self.pairs, 2):
            self.ranges[letter] = (self.ranges.get(letter, (token,))[0], token + 1)

    @classmethod
    def train(cls, entries: Pairs) -> G2P:
        # Words share their pairs: one for every letter of a large dictionary would take gigabytes.
        distinct: dict[tuple[str, Phones], tuple[str, Phones]] = {}
        aligned = []
        for (word, said), offsets in zip(entries, LetterAligner.train(entries).offsets(entries), strict=True):
            own = ((letter, said[start:end]) for letter, start, end in zip(word, offsets, offsets[1:], strict=False))
            aligned.append([distinct.setdefault(pair, pair) for pair in own])
        pairs = sorted(distinct)
        numbers = {pair: number for number, pair in enumerate(pairs, 2)}
        text = np.array([token for word in aligned for token in (BOS, *map(numbers.__getitem__, word), EOS)])
        return cls(pairs, *_estimate(text, len(pairs) + 2))

    def __call__(self, word: str) -> list[Phones]:
        """Nothing for a word with a letter that the dictionary never has, even without its accent."""
        letters = "".join(letter if letter in self.ranges else bare_letter(letter) for letter in word)
        # A dictionary of plain words has no apostrophe, and it is silent.
        letters = "".join(
            letter for letter in letters if letter in self.ranges or letter.isalnum() or not letter.isascii()
        )
        if not self.ranges.keys() >= set(letters):
            return []
        choices = np.array([*map(self.ranges.__getitem__, letters), (EOS, EOS + 1)])
        model = (self.keys, self.first_child, self.shorter, self.log_probability, self.log_backoff)
        for path in _search(choices, self.tokens, *model).tolist():
            if phones := tuple(phone for token in path[:-1] for phone in self.pairs[token - 2][1]):
                return [phones]
        return []

    def save(self, folder: Path) -> None:
        write_versioned(folder / "g2p.json", G2P_FORMAT, {"pairs": [" ".join((a, *b)) for a, b in self.pairs]})
        arrays = {name: getattr(self, name) for name in ("keys", "shorter", "log_probability", "log_backoff")}
        save_file(arrays, folder / "g2p.safetensors")

    @classmethod
    def load(cls, folder: Path) -> G2P:
        pairs = [
            (pair[0], tuple(pair[1:].split())) for pair in read_versioned(folder / "g2p.json", G2P_FORMAT)["pairs"]
        ]
        return cls(pairs, **load_file(folder / "g2p.safetensors"))


def _estimate(text: Ints, tokens: int) -> tuple[Ints, Ints, Doubles, Doubles]:
    """A Kneser-Ney model, in the arrays of G2P."""
    counts, uniform = count_ngrams(text, tokens, ORDER, limit=ORDER * len(text)), np.full(tokens, 1 / tokens)
    # The mass that this takes makes backing off to a unigram dearer, which gives better pronunciations.
    counts.unigrams[BOS] = np.count_nonzero(text == BOS)
    model = kneser_ney([""] * tokens, text, counts, uniform, lambda _: DISCOUNTS)
    keys, shorter = list[Ints]([np.arange(-1, tokens)]), list[Ints]([np.zeros(tokens + 1, np.int64)])
    first_node = 1
    for depth, _, suffixes in model.links():
        keys.append(first_node * tokens + model.levels[depth].keys)
        shorter.append(first_node + suffixes)
        first_node += len(model.levels[depth - 1].keys)
    probability = np.concatenate([[1], *(level.prob for level in model.levels)])
    backoff = np.concatenate([[1], *(level.backoff for level in model.levels)])
    return np.concatenate(keys), np.concatenate(shorter), np.log(probability), np.log(backoff)


@njit(cache=True)
def _search(
    choices: Ints,
    tokens: int,
    keys: Ints,
    first_child: Ints,
    shorter: Ints,
    log_probability: Doubles,
    log_backoff: Doubles,
) -> Ints:
    """Token sequences, the best first, with one token from each row's range."""
    steps = len(choices)
    scores, states = np.full((steps + 1, BEAM), -np.inf), np.full((steps + 1, BEAM), -1)
    parents, chosen = np.zeros((steps + 1, BEAM), np.int64), np.zeros((steps + 1, BEAM), np.int64)
    scores[0, 0], states[0, 0] = 0.0, 1  # the node of BOS
    for step in range(steps):
        for parent in range(BEAM):
            for token in range(choices[step, 0], choices[step, 1] if states[step, parent] >= 0 else 0):
                context, score = states[step, parent], scores[step, parent]
                while True:
                    key, low, high = context * tokens + token, first_child[context], first_child[context + 1]
                    node = low + np.searchsorted(keys[low:high], key)
                    if node < high and keys[node] == key:
                        break
                    context, score = shorter[context], score + log_backoff[context]
                score += log_probability[node]
                # Paths in one state have one future, so only the better stays. Else the worst in the beam goes.
                slot = 0
                for other in range(BEAM):
                    if states[step + 1, other] == node:
                        slot = other
                        break
                    if scores[step + 1, other] < scores[step + 1, slot]:
                        slot = other
                if score > scores[step + 1, slot]:
                    scores[step + 1, slot], states[step + 1, slot] = score, node
                    parents[step + 1, slot], chosen[step + 1, slot] = parent, token
    paths = np.zeros((BEAM, steps), np.int64)
    for rank in range(BEAM):
        slot = int(np.argmax(scores[steps]))
        if scores[steps, slot] == -np.inf:
            return paths[:rank]
        scores[steps, slot] = -np.inf
        for step in range(steps, 0, -1):
            paths[rank, step - 1], slot = chosen[step, slot], parents[step, slot]
    return paths
