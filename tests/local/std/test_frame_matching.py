"""Matching against frames: a query's states, its own frames, and pronunciations against a clip."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from local.search.frame_store import FrameWriter
from local.search.index.store import Index, Shard
from local.std.matching.collection import Collection
from local.std.matching.dnn_rescoring import Posteriors
from local.std.matching.dtw import LEAST_SIMILARITY, subsequence_dtw
from local.std.spoken.isolated_word import FILLER_COST, IsolatedWords
from utils.arrays import StoredArrays, save_arrays
from utils.datadir import write_table

PHONES, SHIFT = 4, 0.03
# A pdf for each left neighbour, phone, and first or later frame.
PDFS = np.arange(PHONES * PHONES * 2, dtype=np.int32).reshape(PHONES, PHONES, 2)
words = st.lists(st.integers(1, PHONES - 1), min_size=1, max_size=3)


def saying(phones, rng, frames_each=3):
    """Log posteriors in which these phones are clear. Phone 0 is silence."""
    pdfs = [PDFS[a, b, min(t, 1)] for a, b in zip([0, *phones], phones, strict=False) for t in range(frames_each)]
    return log_softmax(rng.normal(size=(len(pdfs), PDFS.size)) + 9 * np.eye(PDFS.size)[pdfs], axis=1).astype(np.float32)


def make_index(folder, outputs, offset):
    """Each utterance is a segment of the recording `talk`, ten seconds after the last."""
    write_table(folder / "utt2dur", {key: len(each) * SHIFT for key, each in outputs.items()})
    write_table(folder / "segments", {key: f"talk {offset + 10 * n} -1" for n, key in enumerate(outputs)})
    shard, writer = Shard.start(folder, folder, SHIFT), FrameWriter("output-xent", keep=8)
    for key, scores in outputs.items():
        writer.add(key, scores)
    writer.save(folder / "part")
    for name in ("best_pdfs", "deficits"):
        shard.add_frame_array(name, [StoredArrays(folder / "part")])
    save_arrays(folder, {"pdfs": PDFS})
    (folder / "tree").touch()
    return Index.create(folder, folder, ["pdfs.npy"], shard)


@pytest.fixture
def posteriors(tmp_path):
    """Two shards. Only the last utterance says 1 2 3, from 0.18 to 0.45 s."""
    rng = np.random.default_rng(0)
    index = make_index(tmp_path / "one", {"a": saying([0, 3, 2, 1, 0], rng), "b": saying([1, 2, 1], rng)}, 0)
    index.extend(make_index(tmp_path / "two", {"c": saying([2], rng, 1), "d": saying([0, 2, 1, 2, 3, 0], rng)}, 100))
    return Posteriors(Collection(index))


def test_a_querys_states_are_found_at_their_time_whatever_phone_comes_before(posteriors):
    rows = np.array([3, 0, 2, 1])
    found = posteriors.match_states([1, 2, 3], rows)
    assert found.distance[0] < 0.1 < 0.5 < found.distance[1:].min()
    assert found.distance[2] == np.inf
    hit = posteriors.collection.hits("q", rows, found, -found.distance)[0]
    assert (hit.recording, hit.start) == ("talk", pytest.approx(110.18))
    assert 110.39 <= hit.end <= 110.45
    assert [column.tolist() for column in posteriors.collection.locate([hit])] == [[3], [6], [found.end[0]]]


def test_the_distance_is_the_mean_cost_of_the_frames(tmp_path):
    heard = np.full((2, PDFS.size), -40.0, np.float32)
    heard[0, [PDFS[3, 1, 0], 0]], heard[1, [PDFS[1, 2, 0], 0]] = np.log([0.5, 0.5]), np.log([0.2, 0.8])
    posteriors = Posteriors(Collection(make_index(tmp_path, {"a": heard}, 0)))
    assert posteriors.match_states([1, 2], np.array([0])).distance[0] == pytest.approx(-np.log(0.5 * 0.2) / 2, abs=0.05)


def test_a_slower_spoken_query_with_silence_around_it_is_found(posteriors):
    clip = saying([0, 0, 2, 1, 2, 3, 0], np.random.default_rng(1), frames_each=4)
    speech = posteriors.trim(clip)
    found = posteriors.match_frames(speech, np.arange(4))
    assert len(speech) == 16
    assert found.distance.argmin() == 3
    assert abs(found.start[3] - 3) <= 2
    assert abs(found.end[3] - 15) <= 2


def test_dtw_does_not_depend_on_how_many_frames_a_run_has(posteriors, monkeypatch):
    clip = saying([2, 1, 2, 3], np.random.default_rng(1))
    whole = posteriors.match_frames(clip, np.arange(4))
    monkeypatch.setattr("local.std.matching.dtw.FRAMES_PER_RUN", 20)
    assert np.array_equal(posteriors.match_frames(clip, np.arange(4)), whole)


@given(st.integers(1, 6), st.lists(st.integers(0, 9), min_size=1, max_size=4), st.integers(0, 999))
def test_dtw_of_any_vectors_equals_a_plain_search(length, sizes, seed):
    rng, offsets = np.random.default_rng(seed), np.cumsum([0, *sizes])
    query, frames = (rng.normal(size=(n, 5)).astype(np.float32) for n in (length, offsets[-1]))
    found = subsequence_dtw(query, frames, offsets)
    for row, size in enumerate(sizes):
        costs = -np.log(np.maximum(frames[offsets[row] :] @ query.T, 0) + LEAST_SIMILARITY)

        @cache
        def best(t, j, costs=costs):
            if j < 0 or t < 0:
                return 0 if j < 0 else np.inf
            shared = best(t - 1, j - 2) + costs[t, j - 1] if j else np.inf
            return costs[t, j] + min(best(t - 1, j - 1), best(t - 2, j - 1), shared)

        expected = min((best(t, length - 1) for t in range(size)), default=np.inf) / length
        assert found.distance[row] == pytest.approx(expected, abs=1e-3)


def plain_fit(word, outputs):
    scores = outputs - outputs.max(axis=1, keepdims=True)
    filler, best = np.maximum(scores[:, PDFS[:, 0].ravel()].max(axis=1), -FILLER_COST), -np.inf
    for cuts in combinations(range(len(scores) + 1), len(word) + 1):
        total = filler[: cuts[0]].sum() + filler[cuts[-1] :].sum()
        for k, phone in enumerate(word):
            allowed = PDFS[[word[k - 1]] if k else slice(None), phone]
            total += sum(scores[t, allowed[:, int(t > cuts[k])]].max() for t in range(cuts[k], cuts[k + 1]))
        best = max(best, total)
    return best


@given(st.lists(words, min_size=1, max_size=6), st.integers(1, 5), st.booleans(), st.integers(0, 999))
def test_a_pronunciations_fit_is_that_of_its_best_alignment(listed, frames, is_sorted, seed):
    outputs = 4 * np.random.default_rng(seed).normal(size=(frames, PDFS.size)).astype(np.float32)
    listed = sorted(listed) if is_sorted else listed
    expected = np.array([plain_fit(word, outputs) for word in listed])
    assert IsolatedWords.of(listed).fit(outputs, PDFS) == pytest.approx(expected, abs=1e-3)
    near = expected > expected.max() - 3
    assert IsolatedWords.of(listed).fit(outputs, PDFS, beam=3.01)[near] == pytest.approx(expected[near], abs=1e-3)
