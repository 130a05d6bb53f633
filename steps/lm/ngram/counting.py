"""Counts n-grams for Kneser-Ney smoothing, in bounded memory.

An n-gram shares its last word but one with its suffix and with every other n-gram of its history. So the text is
counted in independent parts, by that word, and only the n-grams that the model will keep outlive their part.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steps.lm.ngram.model import ABSENT, BOS, is_predicted, sums
from utils.arrays import Ints
from utils.progress import Progress

TOKENS_PER_PART = 2_000_000
# Rows of a table of n-grams: where in the text one ends, how often it occurs, its Kneser-Ney count (the distinct
# words before it, and each time that none is known), and the sum of the Kneser-Ney counts of its history.
END, OCCURRENCES, COUNT, HISTORY_TOTAL = range(4)


@dataclass
class Counts:
    """The lists start at the bigrams. `counts_of_counts` are of all n-grams, also of those below their cutoff."""

    unigrams: Ints
    tables: list[Ints]
    counts_of_counts: list[Ints]
    cutoffs: list[int]


def count_of_counts(counts: Ints) -> Ints:
    """How many of the counts are 1, 2, 3 and 4."""
    return np.bincount(counts.clip(max=5), minlength=6)[1:5]


def count_ngrams(tokens: Ints, size: int, order: int, limit: int) -> Counts:
    """`size` is the vocabulary's. The rarest n-grams, the longest first, are left out until `limit` remain."""
    unigrams = np.zeros(size, np.int64)
    for start in range(0, len(tokens), TOKENS_PER_PART):
        block = tokens[start : start + TOKENS_PER_PART]
        unigrams += np.bincount(block[block != ABSENT], minlength=size)
    part_of_word = (np.cumsum(unigrams) // TOKENS_PER_PART).astype(np.int16)
    part_of_next_token = np.append(part_of_word, np.int16(ABSENT))[tokens[:-1]]
    part_of_next_token[~is_predicted(tokens[1:])] = ABSENT
    unigrams[BOS] = 0

    cutoffs = [1] * (order - 1)
    counts_of_counts: list[Ints] = [np.zeros(4, np.int64) for _ in cutoffs]
    kept: list[list[Ints]] = [[np.empty((4, 0), np.int64)] for _ in cutoffs]
    parts = np.unique(part_of_word) if order > 1 else part_of_word[:0]
    progress = Progress("counting n-grams", len(parts))
    for done, part in enumerate(parts, 1):
        ends = np.flatnonzero(part_of_next_token == part) + 1
        for depth, table in enumerate(_count_part(tokens, ends, size, order)):
            if depth == 0:
                unigrams -= sums(tokens[table[END]].astype(np.int64), table[OCCURRENCES] - 1, size).astype(np.int64)
            counts_of_counts[depth] += count_of_counts(table[COUNT])
            kept[depth].append(table[:, table[OCCURRENCES] >= cutoffs[depth]])
        while sum(table.shape[1] for tables in kept for table in tables) > limit:
            # Cutoffs never fall with the order, so an n-gram's prefix and suffix stay with it.
            depth = cutoffs.count(cutoffs[0]) - 1
            cutoffs[depth] += 1 + cutoffs[depth] // 8
            kept[depth] = [table[:, table[OCCURRENCES] >= cutoffs[depth]] for table in kept[depth]]
        progress.update(done)
    return Counts(unigrams, [np.concatenate(tables, axis=1) for tables in kept], counts_of_counts, cutoffs)


def _count_part(tokens: Ints, ends: Ints, size: int, order: int) -> Iterator[Ints]:
    """The table of each order from 2, for the n-grams that end at these positions."""
    histories: Ints = tokens[ends - 1].astype(np.int64)
    table, table_histories, ngrams = _tabulate(tokens, ends, histories, size)
    for length in range(2, order):
        extends = (tokens[ends - length + 1] != BOS) & (tokens[ends - length] != ABSENT)
        ends, suffixes = ends[extends], ngrams[extends]
        histories = _distinct(histories[extends] * size + tokens[ends - length])[1]
        longer, longer_histories, ngrams = _tabulate(tokens, ends, histories, size)
        suffix_of = np.empty(longer.shape[1], np.int64)
        suffix_of[ngrams] = suffixes
        table[COUNT] -= sums(suffix_of, longer[OCCURRENCES] - 1, table.shape[1]).astype(np.int64)
        yield _with_totals(table, table_histories)
        table, table_histories = longer, longer_histories
    yield _with_totals(table, table_histories)


def _distinct(keys: Ints) -> tuple[Ints, Ints]:
    """`np.unique` with its inverse. Where a key and its position fit in one number, a plain sort is far quicker."""
    bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.unique(keys, return_inverse=True)
    packed = np.sort(keys << bits | np.arange(len(keys)))
    is_new, inverse = np.diff(packed >> bits, prepend=-1) > 0, np.empty(len(keys), np.int64)
    inverse[packed & ((1 << bits) - 1)] = np.cumsum(is_new) - 1
    return packed[is_new] >> bits, inverse


def _tabulate(tokens: Ints, ends: Ints, histories: Ints, size: int) -> tuple[Ints, Ints, Ints]:
    """The table of distinct n-grams, the history of each, and the n-gram at each position."""
    keys, ngrams = _distinct(histories * size + tokens[ends])
    table = np.empty((4, len(keys)), np.int64)
    table[END, ngrams] = ends
    table[OCCURRENCES] = table[COUNT] = np.bincount(ngrams)
    return table, keys // size, ngrams


def _with_totals(table: Ints, histories: Ints) -> Ints:
    table[HISTORY_TOTAL] = sums(histories, table[COUNT], 0)[histories]
    return table
