"""Aligns letters to phones, by expectation-maximisation over a lexicon.

Each letter makes a run of phones, which may be empty. The model is the run's length given the letter, and each phone
given the letter and its place: alone, first of several, or later.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numba import njit

from steps.lexicon.ipa import Phones
from utils.arrays import Doubles, Ints

Pairs = Sequence[tuple[str, Phones]]
# All the words' letters and where each word starts, and the same for their phones.
Encoded = tuple[Ints, Ints, Ints, Ints]
ITERATIONS = 8
MAX_TRAINING_WORDS = 20_000
FIRST_LENGTHS = (0.1, 0.8, 0.09, 0.007, 0.003)  # of runs of 0, 1, 2, 3 and more phones
MAX_RUN = len(FIRST_LENGTHS) - 1
SMOOTHING = 1e-3


@dataclass
class LetterAligner:
    """Number 0 stands for any letter or phone that training did not see."""

    letters: dict[str, int]
    phones: dict[str, int]
    lengths: Doubles  # [letter, length]
    emissions: Doubles  # [letter, place, phone]

    @classmethod
    def train(cls, pairs: Pairs) -> LetterAligner:
        pairs = pairs[:: len(pairs) // MAX_TRAINING_WORDS + 1]
        letters = {letter: n for n, letter in enumerate(sorted({c for word, _ in pairs for c in word}), 1)}
        phones = {phone: n for n, phone in enumerate(sorted({p for _, said in pairs for p in said}), 1)}
        lengths = np.tile(FIRST_LENGTHS, (len(letters) + 1, 1))
        aligner = cls(letters, phones, lengths, np.full((len(letters) + 1, 3, len(phones) + 1), 1 / (len(phones) + 1)))
        encoded = aligner._encode(pairs)
        for _ in range(ITERATIONS):
            length_counts, emission_counts = _expect(encoded, aligner.lengths, aligner.emissions)
            length_counts += np.array(FIRST_LENGTHS)
            emission_counts += SMOOTHING
            aligner.lengths = length_counts / length_counts.sum(-1, keepdims=True)
            aligner.emissions = emission_counts / emission_counts.sum(-1, keepdims=True)
        return aligner

    def offsets(self, pairs: Pairs) -> list[list[int]]:
        """For each word, how many of its phones come before each character offset, from 0 to len(word)."""
        encoded = self._encode(pairs)
        ends, starts = _best_paths(encoded, self.lengths, self.emissions).tolist(), encoded[1].tolist()
        return [[0, *ends[start : start + len(word)]] for start, (word, _) in zip(starts, pairs, strict=False)]

    def _encode(self, pairs: Pairs) -> Encoded:
        return (
            np.array([self.letters.get(letter, 0) for word, _ in pairs for letter in word], np.int64),
            np.array([0, *accumulate(len(word) for word, _ in pairs)], np.int64),
            np.array([self.phones.get(phone, 0) for _, said in pairs for phone in said], np.int64),
            np.array([0, *accumulate(len(said) for _, said in pairs)], np.int64),
        )


@njit(cache=True)
def _run_probabilities(word: Ints, said: Ints, lengths: Doubles, emissions: Doubles) -> Doubles:
    """[i, j, n]: that letter i makes the n phones from j. Runs are long enough for any word to have a path."""
    longest = max(MAX_RUN, len(said) // max(len(word), 1) + 1)
    runs = np.zeros((len(word), len(said) + 1, longest + 1))
    for i in range(len(word)):
        letter = word[i]
        for j in range(len(said) + 1):
            runs[i, j, 0] = lengths[letter, 0]
            if j < len(said):
                runs[i, j, 1] = lengths[letter, 1] * emissions[letter, 0, said[j]]
                product = emissions[letter, 1, said[j]]
                for n in range(2, min(longest, len(said) - j) + 1):
                    product *= emissions[letter, 2, said[j + n - 1]]
                    runs[i, j, n] = lengths[letter, min(n, MAX_RUN)] * product
    return runs


@njit(cache=True)
def _expect(encoded: Encoded, lengths: Doubles, emissions: Doubles) -> tuple[Doubles, Doubles]:
    letters, word_starts, phones, said_starts = encoded
    length_counts, emission_counts = np.zeros(lengths.shape), np.zeros(emissions.shape)
    for pair in range(len(word_starts) - 1):
        word = letters[word_starts[pair] : word_starts[pair + 1]]
        said = phones[said_starts[pair] : said_starts[pair + 1]]
        runs = _run_probabilities(word, said, lengths, emissions)
        forward, backward = np.zeros((len(word) + 1, len(said) + 1)), np.zeros((len(word) + 1, len(said) + 1))
        forward[0, 0] = backward[-1, -1] = 1.0
        for i in range(len(word)):
            for j in range(len(said) + 1):
                for n in range(min(runs.shape[2], len(said) - j + 1)):
                    forward[i + 1, j + n] += forward[i, j] * runs[i, j, n]
        if forward[-1, -1] < 1e-300:
            continue
        for i in range(len(word) - 1, -1, -1):
            for j in range(len(said) + 1):
                for n in range(min(runs.shape[2], len(said) - j + 1)):
                    onward = runs[i, j, n] * backward[i + 1, j + n]
                    backward[i, j] += onward
                    share = forward[i, j] * onward / forward[-1, -1]
                    length_counts[word[i], min(n, MAX_RUN)] += share
                    for k in range(n):
                        emission_counts[word[i], 0 if n == 1 else min(k + 1, 2), said[j + k]] += share
    return length_counts, emission_counts


@njit(cache=True)
def _best_paths(encoded: Encoded, lengths: Doubles, emissions: Doubles) -> Ints:
    """For every letter, the number of its word's phones that have been made once it is read."""
    letters, word_starts, phones, said_starts = encoded
    ends = np.zeros(len(letters), np.int64)
    for pair in range(len(word_starts) - 1):
        word = letters[word_starts[pair] : word_starts[pair + 1]]
        said = phones[said_starts[pair] : said_starts[pair + 1]]
        runs = _run_probabilities(word, said, lengths, emissions)
        best = np.full((len(word) + 1, len(said) + 1), -np.inf)
        came_from = np.zeros((len(word) + 1, len(said) + 1), np.int64)
        best[0, 0] = 0.0
        for i in range(len(word)):
            # Going down, with a margin, gives a doubled letter's phone to the first of the two, every time.
            for j in range(len(said), -1, -1):
                for n in range(min(runs.shape[2], len(said) - j + 1) if best[i, j] > -np.inf else 0):
                    score = best[i, j] + np.log(max(runs[i, j, n], 1e-300))
                    if score > best[i + 1, j + n] + 1e-9:
                        best[i + 1, j + n], came_from[i + 1, j + n] = score, j
        j = len(said)
        for i in range(len(word), 0, -1):
            ends[word_starts[pair] + i - 1] = j
            j = came_from[i, j]
    return ends
