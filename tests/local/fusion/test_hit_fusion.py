import math
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from local.fusion.scores.normalisation import expected_value, keyword_specific, sum_to_one
from local.fusion.scores.power_mean import HitFusion, merge, tune_fusion
from local.search.hits import Hit
from local.search.nist.formats import Detections, Excerpt, Lexeme
from local.search.nist.keywords import Keyword, KeywordList
from local.search.nist.reference import Reference
from local.search.nist.twv import score_detections

CHANCES = st.lists(st.floats(0.001, 0.999), min_size=1, max_size=5).map(np.array)


def one_query(scores):
    return np.zeros(len(scores), np.int64)


@given(CHANCES, st.sampled_from([600, 36000]))
def test_keyword_specific_thresholds_are_the_published_ones(scores, seconds):
    count = 1.5 * scores.sum()
    threshold = 999.9 * count / (seconds + 998.9 * count)
    assert (keyword_specific(scores, one_query(scores), seconds, 1.5) > 0.5).tolist() == (scores > threshold).tolist()


def test_sum_to_one():
    assert sum_to_one(np.array([0.1, 0.3, 0.2]), np.array([0, 0, 1]), 0.5) == pytest.approx([0.25, 0.75, 1])


@given(CHANCES)
def test_expected_value_weighs_gain_and_loss_over_all_outcomes(chances):
    seconds, unseen, gain, loss = 1200, 0.2, 0.0, 0.0
    for missed, *rights in product(range(8), *[(0, 1)] * len(chances)):
        weight = math.exp(-unseen) * unseen**missed / math.factorial(missed)
        weight *= math.prod(chance if right else 1 - chance for chance, right in zip(chances, rights, strict=True))
        if count := missed + sum(rights):
            gain += weight * rights[0] / count
            loss += weight * (1 - rights[0]) * 999.9 / (seconds - count)
    assert expected_value(chances, one_query(chances), seconds, unseen)[0] == pytest.approx(
        gain / (gain + loss), rel=0.01
    )


def test_hits_merge_only_for_one_query_at_one_place():
    first = [Hit("a", "f", 1, 2, 0.9), Hit("a", "f", 5, 6, 0.2), Hit("b", "f", 1, 2, 0.3)]
    second = [Hit("a", "f", 1.4, 2.4, 0.8), Hit("a", "f", 5.6, 6.6, 0.7), Hit("b", "f", 1, 2, 0.6, channel=2)]
    rows = np.nan_to_num(merge([first, second]).scores).tolist()
    assert sorted(rows) == [[0, 0.6], [0, 0.7], [0.2, 0], [0.3, 0], [0.9, 0.8]]


def simulated_set(seed, seconds):
    """Two systems of some skill, the second with scores on a scale of its own, and one of none."""
    dice, names = random.Random(seed), [f"k{number}" for number in range(150)]
    lexemes, lists = [], [[], [], []]
    for name in names:
        for rank, start in enumerate(dice.sample(range(0, seconds, 3), 1 + seconds // 300)):
            if rank == 0:
                lexemes.append(Lexeme("f", 1, start, start + 0.5, name))
            one, two, none = (dice.gauss(mean, 2) for mean in [-2 + 4 * (rank == 0)] * 2 + [0])
            for hits, score in zip(
                lists, [1 / (1 + math.exp(-one)), 30 * two - 500, 1 / (1 + math.exp(-none))], strict=True
            ):
                hits.append(Hit(name, "f", start, start + 0.5, score))
    return Reference([Excerpt("f", 1, 0, seconds)], lexemes, KeywordList([Keyword(n, n) for n in names])), lists


@pytest.mark.parametrize("normalisation", ["kst", "sto"])
def test_fusion_tuned_on_one_set_beats_each_system_on_a_longer_one(tmp_path, normalisation):
    (dev, dev_lists), (test, test_lists) = simulated_set(0, 900), simulated_set(1, 1800)

    def atwv(systems):
        tune_fusion([dev_lists[n] for n in systems], dev, normalisation).save(tmp_path)
        hits = HitFusion.load(tmp_path).fuse([test_lists[n] for n in systems], test.seconds)
        return score_detections(test, Detections.at_threshold(hits))["all"].atwv

    best_alone = max(atwv([0]), atwv([1]))
    assert atwv([0, 1, 2]) > best_alone + 0.04 > 0.3
    fusion = HitFusion.load(tmp_path)
    assert fusion.weights[2] < min(fusion.weights[:2])
    alone = fusion.fuse([[hit for hit in hits if hit.query == "k7"] for hits in test_lists], test.seconds)
    assert alone == [hit for hit in fusion.fuse(test_lists, test.seconds) if hit.query == "k7"]
    assert fusion.fuse([[], [], []], test.seconds) == []
