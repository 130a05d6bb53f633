"""Pronunciations learnt from a dictionary: a Kneser-Ney n-gram over (letter, phones) pairs, and a beam search."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numba import njit
from safetensors.numpy import load_file, save_file

from steps.lexicon.alignment import Floats, Integers, LetterAligner, Pairs
from steps.lexicon.ipa import Phones
from steps.lexicon.spelling import bare_letter
from utils.files import read_versioned, write_versioned

G2P_FORMAT = 1
ORDER = 6
BEAM = 12
START, END = 0, 1


@dataclass
class G2P:
    """Tokens are START, END and the sorted pairs, so each letter's are consecutive.

    An n-gram is a node. Node 0 is the empty one, and `keys` (context * tokens + token) rises with the node's number.
    """

    pairs: list[tuple[str, Phones]]
    keys: Integers
    shorter: Integers  # the node without its first token
    log_probability: Floats
    log_backoff: Floats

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
        text = np.array([token for word in aligned for token in (START, *map(numbers.__getitem__, word), END)])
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
        choices = np.array([*map(self.ranges.__getitem__, letters), (END, END + 1)])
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


def _estimate(text: Integers, tokens: int) -> tuple[Integers, Integers, Floats, Floats]:
    """Interpolated, modified Kneser-Ney, in the arrays of G2P."""
    places = np.arange(len(text))
    depth = places - np.maximum.accumulate(np.where(text == START, places, 0))
    ending_here = np.zeros(len(text), np.int64)
    levels = [(np.array([-1]), np.array([0]), np.array([0]))]
    for order in range(1, ORDER + 1):
        at = np.flatnonzero(depth >= order - 1)
        wanted = ending_here[at - 1] * tokens + text[at]
        level_keys, first, inverse, counts = np.unique(wanted, True, True, True)
        nodes = sum(len(level[0]) for level in levels)
        levels.append((level_keys, ending_here[at[first]], counts))
        ending_here[at] = nodes + inverse
    keys, shorter, counts = (np.concatenate(column) for column in zip(*levels, strict=True))
    continuations = np.bincount(shorter, minlength=len(keys))
    counts = np.where(continuations > 0, continuations, counts)
    probability, backoff = np.full(len(keys), 1 / tokens), np.ones(len(keys))
    start = 1
    for level in levels[1:]:
        nodes_here = slice(start, start := start + len(level[0]))
        seen, contexts = counts[nodes_here], keys[nodes_here] // tokens
        discount = np.array([0, 0.85, 1.3, 1.7])[np.minimum(seen, 3)]
        totals = np.bincount(contexts, seen, len(keys))[contexts]
        backoff[contexts] = np.bincount(contexts, discount, len(keys))[contexts] / totals
        probability[nodes_here] = (seen - discount) / totals + backoff[contexts] * probability[shorter[nodes_here]]
    return keys, shorter, np.log(probability), np.log(backoff)


@njit(cache=True)
def _search(
    choices: Integers,
    tokens: int,
    keys: Integers,
    first_child: Integers,
    shorter: Integers,
    log_probability: Floats,
    log_backoff: Floats,
) -> Integers:
    """Token sequences, the best first, with one token from each row's range."""
    steps = len(choices)
    scores, states = np.full((steps + 1, BEAM), -np.inf), np.full((steps + 1, BEAM), -1)
    parents, chosen = np.zeros((steps + 1, BEAM), np.int64), np.zeros((steps + 1, BEAM), np.int64)
    scores[0, 0], states[0, 0] = 0.0, 1  # the node of START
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
