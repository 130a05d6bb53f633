import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from steps.gmm.model.baum_welch import PAUSE_WEIGHT, SILENCE_ROW, STATES, occupancies, state_chain, train_gaussians


def plain_occupancies(likelihoods, chain):
    size = len(chain)
    moves = np.eye(size)
    for target in range(1, size):
        moves[target - 1, target] = PAUSE_WEIGHT if chain[target] == SILENCE_ROW and target < size - 1 else 1
        if target > 1 and chain[target - 1] == SILENCE_ROW:
            moves[target - 2, target] = 1
    emissions = likelihoods[:, chain].astype(float)
    forward, backward = [(np.arange(size) < 2) * emissions[0]], [1.0 * (np.arange(size) >= size - 2)]
    for frame in range(1, len(emissions)):
        forward.append(forward[-1] @ moves * emissions[frame])
        backward.insert(0, moves @ (backward[0] * emissions[-frame]))
    joint = np.array(forward) * backward
    return (joint / joint.sum(axis=1, keepdims=True)) @ np.eye(likelihoods.shape[1])[chain]


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=3), min_size=1, max_size=3), st.integers(0, 15))
def test_occupancies_equal_the_plain_forward_backward(words, spare_frames):
    frames = STATES * sum(map(len, words)) + spare_frames
    likelihoods = np.random.default_rng(frames).uniform(0.01, 1, (frames, 4 * STATES)).astype(np.float32)
    chain = state_chain(words)
    np.testing.assert_allclose(occupancies(likelihoods, chain), plain_occupancies(likelihoods, chain), atol=1e-5)


def test_a_transcript_longer_than_its_audio_counts_for_nothing():
    assert not occupancies(np.ones((5, 12), np.float32), state_chain([[1, 2]])).any()


def test_phones_are_found_from_transcripts_alone():
    dice = np.random.default_rng(0)
    centres = 3 * dice.standard_normal((6, 8))
    speech = []
    for _ in range(80):
        phones = dice.integers(1, 6, size=6)
        frames = np.repeat(centres[phones], dice.integers(3, 15, size=6), axis=0)
        speech.append(((frames + dice.standard_normal(frames.shape)).astype(np.float32), state_chain([list(phones)])))
    model = train_gaussians(speech, (centres[0] + dice.standard_normal((300, 8))).astype(np.float32), 6)
    middles = model.means[STATES + 1 :: STATES]
    assert list(np.linalg.norm(middles[:, None] - centres, axis=2).argmin(axis=1)) == [1, 2, 3, 4, 5]
