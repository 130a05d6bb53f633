"""Fuzzy search of phone networks: the posterior of a keyword, given how the recogniser confuses phones."""

from functools import partial
from typing import NamedTuple

import numpy as np

from local.kws.matching.patterns import Matches, Patterns, as_matches, best_of_each, collect
from local.search.index.confusion_network import CODE_BITS, CODE_MASK, POSTERIOR_OF_CODE, ConfusionNetwork
from utils.arrays import Doubles, Floats, Ints
from utils.kernel import kernel

# A match must be this many times likelier than its phones' prior.
MIN_LIKELIHOOD_RATIO = 5.0
MAX_COST_PER_PHONE, MAX_COST = 2.5, 70.0
# A match this good is kept however many there are.
SURE_POSTERIOR, SURE_LIKELIHOOD_RATIO = 0.05, 1e4
# Scores are scaled to thresholds of 1, and this keeps them clear of denormal numbers, which are slow.
NEGLIGIBLE = np.float32(1e-20)
LEAST_POSTERIOR = 1e-300


class Confusions(NamedTuple):
    """`substitution[s, p]` is the probability that p was said where a bin holds s, with 0 for nothing on either side.

    `deletion[p]` is the probability that p was said between two bins, and `prior[p]` its share of all phones.
    """

    substitution: Floats
    deletion: Floats
    prior: Floats

    def without_errors(self) -> Confusions:
        return Confusions(np.eye(len(self.substitution), dtype=np.float32), np.zeros_like(self.deletion), self.prior)


def log_prior(patterns: Patterns, confusions: Confusions) -> Doubles:
    sums = np.append(0, np.cumsum(np.log(confusions.prior[patterns.symbols], dtype=np.float64)))
    return np.diff(sums[patterns.offsets])


def find_fuzzy(
    network: ConfusionNetwork, patterns: Patterns, confusions: Confusions, max_gap: int, limit: int
) -> Matches:
    """Each pattern's best `limit` matches and its sure ones, scored by their log posteriors.

    All the patterns lie end to end in one vector of states, which suits SIMD.
    """
    lengths = np.diff(patterns.offsets)
    prior = log_prior(patterns, confusions)
    # A keyword of two or three phones can never be very much likelier than its prior.
    log_threshold = np.minimum(prior + np.log(MIN_LIKELIHOOD_RATIO), np.log(SURE_POSTERIOR))
    # Long keywords are held to more, or every poor match of half of one would pass. MAX_COST fits float32.
    log_threshold = np.maximum(log_threshold, -np.minimum(MAX_COST_PER_PHONE * lengths, MAX_COST))
    gain = np.repeat(np.exp(-log_threshold / lengths), lengths).astype(np.float32)
    rank = np.arange(len(gain)) - np.repeat(patterns.offsets[:-1], lengths)
    emission = np.ascontiguousarray(confusions.substitution[:, patterns.symbols] * gain)
    dropped = np.roll(confusions.deletion[patterns.symbols] * gain, 1) * (rank > 0)
    is_last = np.zeros(len(gain), np.float32)
    is_last[patterns.offsets[1:] - 1] = 1
    entering = np.array([(rank == 0) + dropped * (rank == 1), rank > 0, dropped * (rank > 1), is_last], np.float32)
    # The mass has two zeros first, for the states that have no predecessor.
    work = np.zeros(len(gain) + 2, np.float32), np.zeros(len(gain), np.float32), np.empty_like(lengths)
    peaks = collect(
        partial(
            _scan, *network, emission, confusions.substitution[:, 0].copy(), *entering, patterns.offsets, max_gap, *work
        )
    )
    sure = np.exp(np.maximum(prior + np.log(SURE_LIKELIHOOD_RATIO), np.log(SURE_POSTERIOR)) - log_threshold)
    peaks = peaks.take(best_of_each(peaks.pattern, peaks.score, limit, sure[peaks.pattern]))
    first = np.maximum(peaks.end - 6 * lengths[peaks.pattern], 0)
    return _best_within(network, patterns, confusions, (peaks.pattern, first, peaks.end, peaks.end), max_gap)


def score_spans(
    network: ConfusionNetwork, patterns: Patterns, confusions: Confusions, spans: Matches, slack: int, max_gap: int
) -> Doubles:
    """The log posterior of each span's pattern, at its best within `slack` frames of the span."""
    first, stop = (
        np.searchsorted(network.starts, t.astype(np.uint32)) for t in (spans.start - slack, spans.end + slack)
    )
    return _best_within(network, patterns, confusions, (spans.pattern, first, first, stop - 1), max_gap).score


def _best_within(
    network: ConfusionNetwork,
    patterns: Patterns,
    confusions: Confusions,
    ranges: tuple[Ints, Ints, Ints, Ints],
    max_gap: int,
) -> Matches:
    rows, states = np.zeros((len(ranges[0]), 4)), len(patterns.symbols) + 1
    work = np.zeros(states), np.zeros(states), np.zeros(states, np.int64)
    _refine(*network, *patterns[:2], *confusions[:2], *ranges, max_gap, *work, rows)
    return as_matches(rows)._replace(score=np.log(rows[:, 3]))


@kernel
def _scan(
    entries: Ints,
    offsets: Ints,
    starts: Ints,
    ends: Ints,
    emission: Floats,
    inserted: Floats,
    fresh: Floats,
    from_previous: Floats,
    over_previous: Floats,
    is_last: Floats,
    pattern_offsets: Ints,
    max_gap: int,
    mass: Floats,
    arrived: Floats,
    latest_row: Ints,
    rows: Doubles,
) -> int:
    """The bins at which a pattern ends above its threshold, and better than in the bins just before."""
    states, count = emission.shape[1], 0
    for pattern in range(len(latest_row)):
        latest_row[pattern] = -1
    for b in range(len(starts)):
        if b == 0 or starts[b] > ends[b - 1] + max_gap:
            for k in range(len(mass)):
                mass[k] = 0
        skip, first, last = np.float32(0), np.int64(offsets[b]), np.int64(offsets[b + 1]) - 1
        for at in range(first, last + 1):
            skip += POSTERIOR_OF_CODE[entries[at] & CODE_MASK] * inserted[entries[at] >> CODE_BITS]
        # Most bins have one or two entries, which take one pass together.
        symbol, posterior = entries[first] >> CODE_BITS, POSTERIOR_OF_CODE[entries[first] & CODE_MASK]
        other, share = (
            entries[last] >> CODE_BITS,
            POSTERIOR_OF_CODE[entries[last] & CODE_MASK] * np.float32(last > first),
        )
        for k in range(states):
            arrived[k] = posterior * emission[symbol, k] + share * emission[other, k]
        for at in range(first + 1, last):
            symbol, posterior = entries[at] >> CODE_BITS, POSTERIOR_OF_CODE[entries[at] & CODE_MASK]
            for k in range(states):
                arrived[k] += posterior * emission[symbol, k]
        passing = np.int32(0)
        for k in range(states):
            arrived[k] *= fresh[k] + from_previous[k] * mass[k + 1] + over_previous[k] * mass[k]
            passing |= np.int32(arrived[k] * is_last[k] > 1)
        for k in range(states):
            total = arrived[k] + skip * mass[k + 2]
            mass[k + 2] = total if total > NEGLIGIBLE else np.float32(0)
        for pattern in range(len(latest_row) if passing else 0):
            score, row = arrived[pattern_offsets[pattern + 1] - 1], latest_row[pattern]
            if score <= 1:
                continue
            if row < 0 or b - rows[row, 2] > pattern_offsets[pattern + 1] - pattern_offsets[pattern] - 1:
                row, count = min(count, len(rows) - 1), count + 1
                latest_row[pattern], rows[row, 0], rows[row, 1], rows[row, 3] = row, pattern, 0, 0
            if score > rows[row, 3]:
                rows[row, 2], rows[row, 3] = b, score
    return count


@kernel
def _refine(
    entries: Ints,
    offsets: Ints,
    starts: Ints,
    ends: Ints,
    symbols: Ints,
    pattern_offsets: Ints,
    substitution: Floats,
    deletion: Floats,
    patterns: Ints,
    first_bins: Ints,
    first_ends: Ints,
    last_ends: Ints,
    max_gap: int,
    mass: Doubles,
    emissions: Doubles,
    began: Ints,
    rows: Doubles,
) -> None:
    """For each pattern and range of bins, the best match, with the start of its likeliest alignment."""
    for row in range(len(patterns)):
        pattern = patterns[row]
        phones = symbols[pattern_offsets[pattern] : pattern_offsets[pattern + 1]]
        best = LEAST_POSTERIOR
        for b in range(first_bins[row], last_ends[row] + 1):
            if b == first_bins[row] or starts[b] > ends[b - 1] + max_gap:
                for k in range(len(phones) + 1):
                    mass[k] = 0
            mass[0], began[0], skip = 1.0, starts[b], 0.0
            for k in range(len(phones)):
                emissions[k] = 0
            for at in range(offsets[b], offsets[b + 1]):
                posterior, given = POSTERIOR_OF_CODE[entries[at] & CODE_MASK], substitution[entries[at] >> CODE_BITS]
                skip += posterior * given[0]
                for k in range(len(phones)):
                    emissions[k] += posterior * given[phones[k]]
            for k in range(len(phones), 0, -1):
                over = mass[k - 2] * deletion[phones[k - 2]] if k > 1 else 0.0
                arrived, origin = emissions[k - 1] * (mass[k - 1] + over), began[k - 2 if over > mass[k - 1] else k - 1]
                if arrived > skip * mass[k]:
                    began[k] = origin
                mass[k] = arrived + skip * mass[k]
                if k == len(phones) and b >= first_ends[row] and arrived > best:
                    best, rows[row, 1], rows[row, 2] = arrived, origin, ends[b]
        rows[row, 0], rows[row, 3] = pattern, best
