"""The finite-state generator: proposes a word's segmentations as `prefix* stem suffix*`, learnt from gold ones."""

import math
import random
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from local.subwords.segmenters.arc_features import LONGEST_MORPH, span_key
from local.subwords.segmenters.semi_markov_crf import PREFIX, STEM, SUFFIX, best_cuts, learn, seed_dropout
from local.subwords.words.letters import Segmentation, letters, offsets
from local.subwords.words.reuse import reused
from local.subwords.words.vowels import guess_vowels
from utils.arrays import Array
from utils.stamps import fingerprint_file

EPOCHS = 6
CANDIDATES = 10
BEAM = 7.0
_FLOOR = -50.0
_FILE = "generator.safetensors"

Proposals = dict[Segmentation, float]


def _number(letter: str) -> int:
    return zlib.crc32(letter.encode()) + 3


def _key(morph: str) -> int:
    numbers = np.array([_number(letter) for letter in letters(morph)])
    return span_key(0, numbers, 0, len(numbers))  # type: ignore[no-any-return]


def _encode(atoms: Sequence[str], vowels: frozenset[int]) -> Array:
    numbers = [_number(letter) for letter in atoms]
    return np.array([numbers, [1 + (number in vowels) for number in numbers]])


@dataclass
class Generator:
    vowels: frozenset[int]
    morphs: Array
    counts: Array
    weights: Array
    proposed: dict[str, Proposals] = field(default_factory=dict)

    def candidates(self, word: str) -> Proposals:
        """The likely segmentations, best first, with their log probabilities."""
        if word not in self.proposed:
            self.proposed[word] = self._propose(word)
        return self.proposed[word]

    def _propose(self, word: str) -> Proposals:
        atoms = letters(word)
        flags, scores = self._search(atoms, np.ones(len(atoms) + 1, bool), CANDIDATES)
        edges = np.array(offsets(atoms))
        found = {}
        for index in np.argsort(-scores)[: np.count_nonzero(scores > scores.max() - BEAM)]:
            ends = edges[flags[index]].tolist()
            found[tuple(word[start:end] for start, end in zip([0, *ends], ends, strict=False))] = float(scores[index])
        return found

    def score(self, pieces: Segmentation) -> float:
        """The log probability of a segmentation from elsewhere."""
        atoms = letters("".join(pieces))
        allowed = np.isin(offsets(atoms), offsets(pieces))
        flags, scores = self._search(atoms, allowed, min(2 ** (len(pieces) - 1), 256))
        return float(scores[flags.sum(1) == len(pieces)].max(initial=_FLOOR))

    def _search(self, atoms: Sequence[str], allowed: Array, n: int) -> tuple[Array, Array]:
        word = _encode(atoms, self.vowels)
        return best_cuts(word, self.morphs, self.counts, self.weights, allowed, n)  # type: ignore[no-any-return]

    def save(self, folder: Path) -> None:
        arrays = {"vowels": np.array(sorted(self.vowels), np.int64), "morphs": self.morphs, "counts": self.counts}
        save_file(arrays | {"weights": self.weights.astype(np.float16)}, folder / _FILE)

    @classmethod
    def load(cls, folder: Path) -> Generator:
        def read() -> Generator:
            arrays = load_file(folder / _FILE)
            weights = arrays["weights"].astype(np.float32)
            return cls(frozenset(arrays["vowels"].tolist()), arrays["morphs"], arrays["counts"], weights)

        return reused(read, "generator", fingerprint_file(folder / _FILE))


def train_generator(gold: Sequence[Segmentation]) -> Generator:
    """Gold lists name no stems, so a word's rarest morph stands for its stem."""
    spellings = [letters("".join(pieces)) for pieces in gold]
    vowels = frozenset(map(_number, guess_vowels(spellings)))
    frequency = Counter(morph for pieces in gold for morph in pieces)
    keys = {morph: _key(morph) for morph in frequency}
    index_of = {morph: index for index, morph in enumerate(sorted(keys, key=keys.__getitem__))}
    length_of = {morph: len(letters(morph)) for morph in frequency}
    counts = np.zeros((len(keys), 3), np.int64)
    examples = []
    for pieces, atoms in zip(gold, spellings, strict=True):
        stem = min(range(len(pieces)), key=lambda index: frequency[pieces[index]] / length_of[pieces[index]] ** 2)
        arcs, start = [], 0
        for index, morph in enumerate(pieces):
            role = STEM if index == stem else PREFIX if index < stem else SUFFIX
            arcs.append((start, length_of[morph], role, index_of[morph]))
            counts[index_of[morph], role] += 1
            start += length_of[morph]
        if max(arc[1] for arc in arcs) <= LONGEST_MORPH:
            examples.append((_encode(atoms, vowels), np.array(arcs)))
    rows = 2 ** min(22, math.ceil(math.log2(8 * sum(map(len, spellings)) + 4096)))
    model = Generator(vowels, np.array(sorted(keys.values())), counts, np.zeros((rows, 4), np.float32))
    squares = np.full_like(model.weights, 0.1)
    seed_dropout(0)
    for epoch in range(EPOCHS):
        random.Random(epoch).shuffle(examples)
        for word, gold_arcs in examples:
            learn(word, gold_arcs, model.morphs, counts, model.weights, squares)
    return model
