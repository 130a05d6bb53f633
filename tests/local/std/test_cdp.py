"""The kernels against the recurrences as they are published."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from local.std.matching import continuous_dp as cdp
from local.std.matching.continuous_dp import Sequences, edit_cdp, state_cdp
from local.std.units.state_distances import bhattacharyya
from steps.gmm.model.parameters import Mixtures

STATES = 6
utterances = st.lists(st.lists(st.integers(0, STATES - 1), max_size=25), min_size=1, max_size=6)


def pack(said):
    """Symbol i of an utterance takes frame i."""
    owners = np.repeat(np.arange(len(said)), list(map(len, said)))
    frames = np.array([i for each in said for i in range(len(each))])
    return Sequences.pack(np.array([s for each in said for s in each]), owners, frames, frames + 1, len(said))


def plain_cdp(local, said):
    g = {}

    def d(i, j):
        return local[j, said[i]] if i >= 0 else np.inf

    for i in range(len(said)):
        g[i, 0] = 3 * d(i, 0)
        for j in range(1, len(local)):
            g[i, j] = min(
                g.get((i - 2, j - 1), np.inf) + 2 * d(i - 1, j) + d(i, j),
                g.get((i - 1, j - 1), np.inf) + 3 * d(i, j),
                g.get((i - 1, j - 2), np.inf) + 3 * d(i, j - 1) + 3 * d(i, j),
            )
    return min((g[i, len(local) - 1] for i in range(len(said))), default=np.inf) / (3 * len(local))


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        previous, row = row, [i]
        for j, y in enumerate(b):
            row.append(min(previous[j] + (x != y), previous[j + 1] + 1, row[j] + 1))
    return row[-1]


@given(utterances, st.integers(1, 9), st.integers(0, 999))
def test_state_cdp_equals_the_plain_recurrence(said, length, seed):
    local = np.random.default_rng(seed).random((length, STATES), np.float32)
    assert state_cdp(local, pack(said)).distance == pytest.approx([plain_cdp(local, each) for each in said], rel=1e-5)


@pytest.mark.parametrize("threads", [1, 3])
def test_blocks_and_threads_change_nothing(threads, monkeypatch):
    monkeypatch.setattr(cdp, "CELLS_PER_THREAD", 1)
    rng = np.random.default_rng(0)
    said = [rng.integers(STATES, size=size).tolist() for size in [*rng.integers(0, 90, 60), 2 * cdp.BLOCK, 0, 7]]
    local = rng.random((7, STATES), np.float32)
    expected = [plain_cdp(local, each) for each in said]
    assert state_cdp(local, pack(said), threads).distance == pytest.approx(expected, rel=1e-5)


def test_a_match_has_its_times_and_never_crosses_utterances():
    found = state_cdp(
        1 - np.eye(STATES, dtype=np.float32)[[1, 2, 3, 4]], pack([[0, 0, 1, 2], [3, 4, 0], [5, 1, 2, 3, 4, 5]])
    )
    assert found.distance[:2].min() > 0
    assert [column[2] for column in found] == [0, 1, 5]


@given(utterances, st.lists(st.integers(0, STATES - 1), min_size=1, max_size=5))
def test_edit_cdp_finds_the_nearest_stretch(said, query):
    for each, found in zip(said, edit_cdp(np.array(query), pack(said)).distance, strict=True):
        stretches = (each[a:b] for b in range(1, len(each) + 1) for a in range(max(0, b - 2 * len(query)), b))
        assert found * len(query) == pytest.approx(min((edit_distance(query, s) for s in stretches), default=np.inf))


@given(st.lists(st.integers(1, 4), min_size=1, max_size=5), st.integers(0, 999))
def test_states_are_as_near_as_their_nearest_components(sizes, seed):
    rng, offsets = np.random.default_rng(seed), np.cumsum([0, *sizes])
    scale = 10 ** rng.uniform(-3, 3, 40)
    means, variances = rng.normal(size=(offsets[-1], 40)) * scale, rng.uniform(0.2, 3, (offsets[-1], 40)) * scale**2
    both = variances[:, None] + variances
    pairs = (
        (means[:, None] - means) ** 2 / (4 * both) + np.log(both / (2 * np.sqrt(variances[:, None] * variances))) / 2
    ).sum(2)
    spans = [slice(first, stop) for first, stop in pairwise(offsets)]
    expected = np.array([[pairs[a, b].min() for b in spans] for a in spans])
    assert bhattacharyya(Mixtures(means, variances, offsets)) == pytest.approx(expected, abs=1e-4)
