import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_curve

from local.std.matching.continuous_dp import BestMatches
from local.std.matching.integration_and_hrc import integrate, nearest, rerank, rescore
from local.std.scoring.measures import RECALLS, Judged, maximum_f, precision_curve
from local.std.scoring.query_table import Concordance
from local.std.systems.published import shares


def ranking(*distances):
    return BestMatches(np.array(distances, np.float32), np.arange(len(distances)), np.arange(len(distances)) + 1)


def test_ties_keep_their_order_and_what_has_no_match_is_left_out():
    distance = ranking(2, np.inf, 1, 2, 2).distance
    assert nearest(distance, 3).tolist() == [2, 0, 3]
    assert nearest(distance, 9).tolist() == [2, 0, 3, 4]


def test_integration_has_the_published_weights():
    assert shares(["gmm_word", "word"]) == [0.4, 0.4]
    found = integrate([ranking(1, 2, np.inf, np.inf), ranking(6, 2, 7, np.inf)], shares(["word", "syllable"]))
    assert found.distance == pytest.approx([0.8 * 1 + 0.2 * 6, 2, 0.8 * 2 + 0.2 * 7, np.inf])


def test_rescoring_reorders_only_the_best_and_keeps_them_ahead():
    second = ranking(9, 0, 5, 0)
    assert nearest(rescore(ranking(1, 4, 2, 3), 2, second.take).distance, 4).tolist() == [2, 0, 3, 1]


@given(st.lists(st.integers(0, 3), min_size=1, max_size=20), st.integers(1, 3), st.integers(0, 999))
def test_hrc_moves_a_candidate_towards_those_above_it_in_its_document(documents, leaders, seed):
    distance, expected = np.random.default_rng(seed).random(len(documents), np.float32), []
    for own, document in zip(distance, documents, strict=True):
        above = sorted(d for d, its in zip(distance, documents, strict=True) if its == document and d < own)[:leaders]
        expected.append(0.4 * own + 0.6 * np.mean(above) if above else own)
    assert rerank(distance, np.array(documents), 0.4, leaders) == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.booleans(), min_size=1, max_size=30).filter(any))
def test_the_measures_are_scikit_learns(is_right):
    scores = -np.arange(len(is_right), dtype=np.float32)
    judged = Judged(np.array(is_right), scores, sum(is_right))
    precision, recall, _ = (column[:-1] for column in precision_recall_curve(is_right, scores))
    assert judged.average_precision == pytest.approx(average_precision_score(is_right, scores))
    assert maximum_f([judged])[0] == pytest.approx((2 * precision * recall / (precision + recall + 1e-12)).max())
    assert precision_curve([judged]) == pytest.approx([precision[recall >= r - 1e-9].max() for r in RECALLS])


def test_a_phrase_is_found_by_its_first_word_whichever_is_rarest():
    concordance = Concordance({"u2": "rare a a rare a", "u1": "a a a rare", "u3": "rare"})
    assert list(concordance.occurrences("a rare")) == [("u1", 2), ("u2", 2)]
    assert concordance.utterances("a a rare a") == ["u2"]
    assert concordance.utterances("a unsaid") == []


def test_utterances_that_are_not_ranked_count_as_missed():
    half = Judged(np.array([True, False]), np.array([3.0, 1.0]), 2)
    none = Judged(np.array([False]), np.array([3.0]), 1)
    assert (half.average_precision, none.average_precision) == (0.5, 0)
    assert maximum_f([half, none]) == (pytest.approx(2 / 5), 3)
    assert precision_curve([half]).tolist() == [1] * 11 + [0] * 10
