"""The dynamic programs, against enumeration."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression

from local.subwords.segmenters import classifier_and_ranker as supervised
from local.subwords.segmenters import semi_markov_crf as lattice
from local.subwords.segmenters.generator import _encode, train_generator
from local.subwords.segmenters.unigram import UnigramSegmenter, cheapest_covers
from local.subwords.words.letters import cut, offsets

words = st.text("abc", min_size=1, max_size=6)


def all_segmentations(word):
    inner = range(1, len(word))
    return [cut(word, cuts) for count in range(len(word)) for cuts in itertools.combinations(inner, count)]


@given(words, st.dictionaries(st.text("abc", min_size=1, max_size=3), st.integers(1, 9), min_size=8))
def test_cheapest_covers(word, costs):
    def cost(pieces):
        return sum(costs[piece] for piece in pieces)

    possible = [pieces for pieces in all_segmentations(word) if set(pieces) <= costs.keys()]
    found = cheapest_covers(word, costs, 3, 3)
    assert set(found) <= set(possible)
    assert list(map(cost, found)) == sorted(map(cost, possible))[:3]


@pytest.fixture(scope="module")
def generator():
    model = train_generator([("ab", "c"), ("a", "bca", "c"), ("cab",)])
    model.weights[:] = np.random.default_rng(0).normal(0, 0.1, model.weights.shape)
    return model


@given(words)
def test_lattice_probabilities(generator, word):
    scores = lattice._weigh(
        _encode(word, generator.vowels), generator.morphs, generator.counts, generator.weights, 0.0
    )[0]
    paths = {
        (pieces, stem): [
            (start, len(piece) - 1, 1 + np.sign(i - stem))
            for i, (start, piece) in enumerate(zip(offsets(pieces), pieces, strict=False))
        ]
        for pieces in all_segmentations(word)
        for stem in range(len(pieces))
    }
    probabilities = special.softmax([sum(scores[arc] for arc in arcs) for arcs in paths.values()])
    posteriors, totals = np.zeros_like(scores), {}
    for ((pieces, _), arcs), probability in zip(paths.items(), probabilities, strict=True):
        totals[pieces] = totals.get(pieces, 0) + probability
        for arc in arcs:
            posteriors[arc] += probability
    assert lattice._posteriors(scores) == pytest.approx(posteriors, abs=1e-6)
    candidates = generator.candidates(word)
    assert next(iter(candidates)) == max(totals, key=totals.get)
    for pieces, score in candidates.items():
        assert score == pytest.approx(np.log(totals[pieces]), abs=1e-5) == generator.score(pieces)


def test_the_filter_fits_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    features = np.hstack([np.zeros((400, 1)), np.ones((400, 1)), rng.poisson(1, (400, 5))])
    is_right = rng.random(400) < special.expit(features[:, 2] - features[:, 3])
    oracle = LogisticRegression(alpha=supervised.L2, fit_intercept=False, tol=1e-8)
    weights = supervised.fit_filter(sparse.csr_matrix(features), is_right, np.ones(400, int), is_ranker=False)
    assert weights[1:] == pytest.approx(oracle.fit(features, is_right).coef_[0, 1:], abs=0.01)

    # Ranking two candidates is classifying their difference.
    first_wins = is_right[::2]
    labels = np.column_stack([first_wins, ~first_wins]).ravel()
    weights = supervised.fit_filter(sparse.csr_matrix(features), labels, np.full(200, 2), is_ranker=True)
    assert weights[2:] == pytest.approx(oracle.fit(features[::2] - features[1::2], first_wins).coef_[0, 2:], abs=0.01)


@given(
    st.text("abc", min_size=1), st.dictionaries(st.text("abc", min_size=1, max_size=3), st.integers(1, 4), min_size=1)
)
def test_the_best_segmentation_is_the_first_of_several(word, costs):
    segmenter = UnigramSegmenter(costs)
    assert segmenter.segment([word])[0] == segmenter.segment([word], 3)[0][:1]
