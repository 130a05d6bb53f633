"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman, 1998)."""

from collections.abc import Callable

import numpy as np

from steps.lm.ngram.counting import COUNT, END, HISTORY_TOTAL, Counts, count_of_counts
from steps.lm.ngram.model import Level, NgramModel, sums
from utils.arrays import Doubles, Ints

# For counts of 0, 1, 2, and 3 or more, where the text is too small or too regular to estimate them.
FALLBACK_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])
LEAST_DISCOUNT = 0.05

type Discounting = Callable[[Ints], Doubles]


def discounts(counts_of_counts: Ints) -> Doubles:
    if not counts_of_counts.all():
        return FALLBACK_DISCOUNTS
    ones, twos = counts_of_counts[:2]
    count = np.arange(1, 4)
    estimate = count - (count + 1) * ones / (ones + 2 * twos) * counts_of_counts[1:] / counts_of_counts[:-1]
    return np.append(0.0, estimate) if estimate.min() >= LEAST_DISCOUNT else FALLBACK_DISCOUNTS


def _discounted(counts: Ints, by_count: Doubles) -> Doubles:
    taken: Doubles = by_count[counts.clip(max=3)]
    return counts - taken


def unigram_model(words: list[str], counts: Ints, background: Doubles, discount: Discounting = discounts) -> NgramModel:
    """What the discounts take is shared out in proportion to `background`."""
    prob = _discounted(counts, discount(count_of_counts(counts))) / max(1, int(counts.sum()))
    return NgramModel.of_unigrams(words, prob + (1 - prob.sum()) * background)


def kneser_ney(
    words: list[str], tokens: Ints, counts: Counts, background: Doubles, discount: Discounting = discounts
) -> NgramModel:
    """The mass of an n-gram that was cut off goes to its history's back-off weight."""
    model = unigram_model(words, counts.unigrams, background, discount)
    suffixes: Ints = np.empty(0, np.int64)
    for depth, (table, counts_of_counts) in enumerate(zip(counts.tables, counts.counts_of_counts, strict=True), 1):
        if not table.size:
            break
        histories = model.find_rows(tokens[table[END] - back].astype(np.int64) for back in range(depth, 0, -1))
        keys = histories * len(words) + tokens[table[END]]
        order = np.argsort(keys)
        histories = histories[order]
        level = Level.of(
            keys[order], (_discounted(table[COUNT], discount(counts_of_counts)) / table[HISTORY_TOTAL])[order]
        )
        lower = model.levels[-1]
        model.levels.append(level)
        lower.backoff = 1 - sums(histories, level.prob, len(lower.keys))
        suffixes = model.suffixes(depth, suffixes)
        level.prob += lower.backoff[histories] * lower.prob[suffixes]
    return model
