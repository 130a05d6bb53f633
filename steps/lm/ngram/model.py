"""A back-off n-gram model as sorted arrays: a trie with one level for each order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, repeat

import numpy as np

from utils.arrays import Doubles, Ints, Mask

# Every vocabulary starts with these.
SPECIAL_WORDS = ("<s>", "</s>", "<unk>")
BOS, EOS, UNK = range(3)
# The token of a gap or of a word outside the vocabulary, and the index of an n-gram that a model lacks.
ABSENT = -1
# Rounding can leave no mass at all where a history has been followed by every symbol.
LEAST_MASS = 1e-14


def encode(sentences: Iterable[str], words: Sequence[str]) -> Ints:
    """The sentences in a row, each between <s> and </s>."""
    ids = {word: index for index, word in enumerate(words)}
    blocks = [np.empty(0, np.int32)]
    remaining = iter(sentences)
    while block := list(islice(remaining, 20_000)):
        tokens = f"<s> {' </s> <s> '.join(block)} </s>".split()
        blocks.append(np.fromiter(map(ids.get, tokens, repeat(ABSENT)), np.int32, len(tokens)))
    return np.concatenate(blocks)


def sums(groups: Ints, values: Doubles | Ints, size: int) -> Doubles:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


@dataclass
class Level:
    """The n-grams of one order. A key is (index of the history, one level down) * (vocabulary size) + word."""

    keys: Ints
    prob: Doubles
    backoff: Doubles

    @classmethod
    def of(cls, keys: Ints, prob: Doubles) -> Level:
        return cls(keys, prob, np.ones(len(keys)))


@dataclass
class NgramModel:
    """Every word has a unigram, and with an n-gram the model holds both its prefix and its suffix."""

    words: list[str]
    levels: list[Level]

    @classmethod
    def of_unigrams(cls, words: list[str], prob: Doubles) -> NgramModel:
        return cls(words, [Level.of(np.arange(len(words)), prob)])

    @property
    def ngram_count(self) -> int:
        """Without the unigrams, which are never pruned."""
        return sum(len(level.keys) for level in self.levels[1:])

    def split(self, depth: int) -> tuple[Ints, Ints]:
        """The history's index and the last word of each n-gram of `levels[depth]`."""
        return np.divmod(self.levels[depth].keys, len(self.words))

    def find(self, depth: int, histories: Ints, words: Ints) -> Ints:
        keys = self.levels[depth].keys
        wanted = histories * len(self.words) + words
        # Searching in order keeps the table in the cache.
        order = np.argsort(wanted)
        found = np.empty(len(wanted), np.int64)
        found[order] = np.searchsorted(keys, wanted[order]).clip(max=len(keys) - 1)
        found[(keys[found] != wanted) | (histories == ABSENT) | (words == ABSENT)] = ABSENT
        return found

    def find_rows(self, columns: Iterable[Ints]) -> Ints:
        """The index of n-grams that are given as one array for each position."""
        remaining = iter(columns)
        index = next(remaining)
        for depth, column in enumerate(remaining, 1):
            index = self.find(depth, index, column)
        return index

    def rows(self, depth: int, index: Ints) -> list[Ints]:
        """The inverse of `find_rows`."""
        columns = []
        for level in self.levels[depth::-1]:
            index, word = np.divmod(level.keys[index], len(self.words))
            columns.append(word)
        return columns[::-1]

    def suffixes(self, depth: int, below: Ints) -> Ints:
        """Each n-gram's index without its first word, given the same for the level below."""
        histories, words = self.split(depth)
        return words if depth == 1 else self.find(depth - 1, below[histories], words)

    def links(self) -> Iterator[tuple[int, Ints, Ints]]:
        """Depth, history indices and suffix indices of each level above the unigrams."""
        suffixes: Ints = np.empty(0, np.int64)
        for depth in range(1, len(self.levels)):
            suffixes = self.suffixes(depth, suffixes)
            yield depth, self.split(depth)[0], suffixes

    def spare_mass(self, depth: int, histories: Ints, suffixes: Ints) -> tuple[Doubles, Doubles]:
        """For each history, what is left for the words that never follow it: at this order, and one lower."""
        lower = self.levels[depth - 1]
        here, below = (
            (1 - sums(histories, prob, len(lower.keys))).clip(min=LEAST_MASS)
            for prob in (self.levels[depth].prob, lower.prob[suffixes])
        )
        return here, below

    def normalise(self) -> None:
        """Set the back-off weights, so that the words after each history sum to one."""
        for depth, histories, suffixes in self.links():
            self.levels[depth - 1].backoff = np.divide(*self.spare_mass(depth, histories, suffixes))

    def probabilities(self, tokens: Ints) -> Doubles:
        """Of each token that `is_predicted`, given those before it."""
        return self._at_each_position(tokens)[is_predicted(tokens)]

    def last_word_probabilities(self, rows: Ints) -> Doubles:
        """Each row is as long as the model's order, and padded in front with ABSENT."""
        return self._at_each_position(rows.ravel()).reshape(rows.shape)[:, -1]

    def _at_each_position(self, tokens: Ints) -> Doubles:
        words: Ints = tokens.astype(np.int64)
        index = words
        prob = self.levels[0].prob[words]
        for depth in range(1, len(self.levels)):
            histories = np.where(words == BOS, ABSENT, np.roll(index, 1))
            backoff = np.where(histories == ABSENT, 1.0, self.levels[depth - 1].backoff[histories])
            index = self.find(depth, histories, words)
            prob = np.where(index == ABSENT, backoff * prob, self.levels[depth].prob[index])
        return prob

    def perplexity(self, tokens: Ints) -> float:
        """Over the words of the vocabulary and the sentence ends."""
        return float(np.exp(-np.log(self.probabilities(tokens)).mean()))


def is_predicted(tokens: Ints) -> Mask:
    return tokens > BOS
