"""The search kernels, against sums over every path through small networks."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from local.kws.matching.exact import find_exact
from local.kws.matching.fuzzy import MAX_COST_PER_PHONE, MIN_LIKELIHOOD_RATIO, Confusions, find_fuzzy, score_spans
from local.kws.matching.patterns import make_patterns
from local.search.index.confusion_network import ConfusionNetwork, pack_entries

GAP = 17
SYMBOLS = st.integers(1, 3)
BINS = st.dictionaries(st.integers(0, 3), st.integers(1, 9), min_size=1).map(
    lambda weights: {symbol: weights[symbol] / sum(weights.values()) for symbol in sorted(weights)}
)


def network_of(bins, starts=None, ends=None):
    entries = pack_entries(np.array([s for b in bins for s in b]), np.array([p for b in bins for p in b.values()]))
    starts = 10 + 2 * np.arange(len(bins)) if starts is None else np.array(starts)
    columns = entries, np.cumsum([0, *map(len, bins)]), starts, starts + 2 if ends is None else np.array(ends)
    arrays = [column.astype(np.uint32) for column in columns]
    for array in arrays:
        array.flags.writeable = False
    return ConfusionNetwork(*arrays)


def expected_count(bins, pattern):
    total = 0.0
    for path in product(*(b.items() for b in bins)):
        said = [symbol for symbol, _ in path if symbol]
        total += math.prod(p for _, p in path) * sum(said[i : i + len(pattern)] == pattern for i in range(len(said)))
    return total


@given(
    st.lists(BINS, min_size=1, max_size=5), st.lists(st.lists(SYMBOLS, min_size=1, max_size=3), min_size=1, max_size=3)
)
def test_exact_scores_add_up_to_the_expected_count(bins, spellings):
    # All the bins overlap, so that a query's matches are one hit.
    network = network_of(bins, [10] * len(bins), [20] * len(bins))
    found = find_exact(network, make_patterns([[(spelling,)] for spelling in spellings]), GAP)
    for number, spelling in enumerate(spellings):
        expected = min(1, expected_count(bins, spelling))
        assert found.score[found.pattern == number].sum() == pytest.approx(expected, rel=0.01, abs=1e-4)


def test_a_querys_segmentations_add_up_and_its_repeats_stay_apart():
    network = network_of([{1: 0.6, 3: 0.4}, {0: 0.4, 2: 0.6}, {1: 1}, {2: 1}], [10, 12, 14, 16], [13, 14, 16, 18])
    found = find_exact(network, make_patterns([[((1, 2),), ((3,),)]]), GAP)
    assert sorted(zip(found.start, found.score, strict=True)) == [(10, pytest.approx(0.76, abs=0.01)), (14, 1)]


def noisy(size, rng):
    said = 0.9 * np.eye(size) + 0.1 * rng.dirichlet(np.ones(size), size)
    tables = said, rng.uniform(0.001, 0.01, size), np.full(size, 1 / size)
    return Confusions(*(table.astype(np.float32) for table in tables))


@pytest.mark.parametrize(("pause", "hits"), [(GAP, 1), (GAP + 1, 0)])
def test_no_match_reaches_across_a_long_pause(pause, hits):
    network = network_of([{1: 1}, {2: 1}, {3: 1}, {4: 1}], [10, 12, 14 + pause, 16 + pause])
    patterns = make_patterns([[((1, 2), (3, 4))]])
    assert len(find_exact(network, patterns, GAP).score) == hits
    assert len(find_fuzzy(network, patterns, noisy(20, np.random.default_rng(0)), GAP, 9).score) == hits


def fuzzy_posterior(bins, pattern, confusions):
    """The pattern's last phone is in the last bin. A phone may be unheard, but not two in a row."""

    def said(b, phone):
        return sum(posterior * confusions.substitution[symbol, phone] for symbol, posterior in bins[b].items())

    def ending(b, k):
        heard = before(b, k) + (before(b, k - 1) * confusions.deletion[pattern[k - 2]] if k > 1 else 0)
        return said(b, pattern[k - 1]) * heard

    def before(b, k):
        """The first k - 1 phones lie in the bins before b."""
        return 1 if k == 1 else ending(b - 1, k - 1) + said(b - 1, 0) * before(b - 1, k) if b else 0

    return ending(len(bins) - 1, len(pattern))


@given(
    st.lists(BINS, min_size=1, max_size=7), st.lists(st.lists(SYMBOLS, min_size=3, max_size=4), min_size=1, max_size=3)
)
def test_fuzzy_search_finds_the_best_posterior_if_it_passes_the_threshold(bins, spellings):
    confusions, network = noisy(20, np.random.default_rng(0)), network_of(bins)
    found = find_fuzzy(network, make_patterns([[(spelling,)] for spelling in spellings]), confusions, GAP, 9)
    for number, spelling in enumerate(spellings):
        best = max(fuzzy_posterior(bins[:stop], spelling, confusions) for stop in range(1, len(bins) + 1))
        threshold = max(MIN_LIKELIHOOD_RATIO / 20 ** len(spelling), math.exp(-MAX_COST_PER_PHONE * len(spelling)))
        if abs(best / threshold - 1) > 0.02:
            scores = np.exp(found.score[found.pattern == number])
            assert scores.max(initial=0) == pytest.approx(best if best > threshold else 0, rel=0.02)


@pytest.mark.parametrize("heard", [[1, 2, 9, 4, 5, 6], [1, 2, 4, 5, 6], [1, 2, 3, 9, 4, 5, 6]])
def test_fuzzy_search_survives_an_error_that_exact_search_does_not(heard):
    network, patterns = network_of([{symbol: 1} for symbol in [7, 8, *heard, 7]]), make_patterns([[(range(1, 7),)]])
    confusions = noisy(20, np.random.default_rng(0))
    found = find_fuzzy(network, patterns, confusions, GAP, 9)
    assert (found.start.tolist(), found.end.tolist()) == ([14], [14 + 2 * len(heard)])
    assert score_spans(network, patterns, confusions, found, 3, GAP) == pytest.approx(found.score, abs=0.01)
    assert not len(find_exact(network, patterns, GAP).score)


def test_sure_matches_are_kept_past_the_limit_and_a_long_phrase_does_not_overflow():
    phrase = np.random.default_rng(0).integers(1, 20, 150).tolist()
    network = network_of([{symbol: 1} for symbol in phrase * 3])
    patterns = make_patterns([[(phrase,)], [(phrase[:6],)]])
    found = find_fuzzy(network, patterns, noisy(20, np.random.default_rng(0)), GAP, 1)
    assert sorted(found.start[found.pattern == 1]) == [10, 310, 610]
    assert found.score[found.pattern == 0] == pytest.approx([150 * math.log(0.905)], abs=1)
