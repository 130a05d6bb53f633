import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from local.model.audio.pauses import split_at_pauses

RATE = 4000


def sound(seconds, level, dice):
    """Noise in syllables, four a second."""
    times = np.arange(round(seconds * RATE)) / RATE
    return (level * (0.6 + 0.4 * np.sin(8 * np.pi * times)) * dice.standard_normal(len(times))).astype(np.float32)


def spans_of(audio, blocks=7):
    segments = list(split_at_pauses(np.array_split(audio, blocks), RATE))
    for start, samples in segments:
        assert np.array_equal(samples, audio[round(start * RATE) :][: len(samples)])
    return [(start, start + len(samples) / RATE) for start, samples in segments]


TURNS = st.lists(
    st.tuples(st.floats(1.5, 9), st.sampled_from([0.2, 0.05]), st.floats(0.6, 30)), min_size=12, max_size=20
)


@settings(max_examples=15)
@given(TURNS, st.sampled_from([0, 0.001]))
def test_each_turn_is_one_segment_wherever_the_windows_fall(turns, noise):
    dice = np.random.default_rng(0)
    pieces = [
        piece for seconds, level, pause in turns for piece in (sound(seconds, level, dice), sound(pause, 0, dice))
    ]
    edges = np.cumsum([0, *map(len, pieces)]) / RATE
    audio = np.concatenate(pieces)
    audio += noise * dice.standard_normal(len(audio), np.float32)
    spans = spans_of(audio)
    assert spans == spans_of(audio, blocks=100)
    assert len(spans) == len(turns)
    for (start, end), said_from, said_to in zip(spans, edges[::2], edges[1::2], strict=False):
        assert said_from - 1.1 <= start <= said_from + 0.03
        assert said_to - 0.03 <= end <= said_to + 1.1


def test_speech_with_no_pause_is_cut_into_bounded_pieces_and_none_is_lost():
    spans = spans_of(sound(200, 0.1, np.random.default_rng(0)))
    assert max(end - start for start, end in spans) <= 20.1
    assert [spans[0][0], spans[-1][1]] == [0, 200]
    assert all(end == pytest.approx(start) for (_, end), (start, _) in pairwise(spans))


def test_a_far_quieter_speaker_stays():
    dice = np.random.default_rng(0)
    audio = np.concatenate([sound(5, level, dice) for level in [0.3, 0.003, 0] * 3])
    assert sum(end - start for start, end in spans_of(audio)) >= 30


@pytest.mark.parametrize(("pause", "segments"), [(0.8, 1), (1.5, 2)])
def test_a_clip_stays_whole_unless_its_pause_is_long(pause, segments):
    dice = np.random.default_rng(0)
    audio = np.concatenate([sound(*each, dice) for each in [(0.5, 0), (3, 0.1), (pause, 0), (3, 0.1), (0.51, 0)]])
    spans = spans_of(audio)
    assert (len(spans), spans[0][0], spans[-1][1]) == (segments, 0, pytest.approx(len(audio) / RATE))


@pytest.mark.parametrize("seconds", [0, 0.001, 5, 130])
@pytest.mark.parametrize("level", [0, 0.01])
def test_silence_and_steady_noise_have_no_segments(seconds, level):
    assert not list(split_at_pauses([level * np.random.default_rng(0).standard_normal(int(seconds * 16000))], 16000))


def test_memory_does_not_grow_with_the_length():
    block = np.concatenate([sound(4, 0.1, np.random.default_rng(0)), np.zeros(RATE, np.float32)])
    tracemalloc.start()
    count = sum(1 for _ in split_at_pauses((block for _ in range(720)), RATE))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 720
    assert peak < 60 * block.nbytes


def test_a_click_does_not_make_a_pause_of_the_quiet_speech_around_it():
    random = np.random.default_rng(0)
    samples = (random.normal(0, 1e-3, 8 * 16000) * (1.05 + np.sin(np.arange(8 * 16000) / 600))).astype(np.float32)
    samples[64000] = 1
    assert len(list(split_at_pauses([samples], 16000))) == 1
