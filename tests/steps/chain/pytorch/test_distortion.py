import numpy as np

from steps.chain.pytorch import specaugment_and_distortion as distortion


def utterances(seed):
    random = np.random.default_rng(seed)
    return [random.normal(10, 2, (length, 40)).astype(np.float32) for length in random.integers(1, 300, 20)]


def test_frames_keep_their_times_and_the_originals_their_values():
    originals = utterances(0)
    for matrix in originals:
        matrix[len(matrix) // 2] += 20
    copies = [matrix.copy() for matrix in originals]
    for before, copy, after in zip(
        originals, copies, distortion.distorted(originals, np.random.default_rng(0)), strict=True
    ):
        assert (after.shape, after.dtype) == (before.shape, np.float32)
        assert after.mean(axis=1).argmax() == len(before) // 2
        assert np.array_equal(before, copy)
        assert not np.allclose(before, after)


def test_babble_is_as_far_below_the_speech_as_stated(monkeypatch):
    for name, value in {"WARPS": (0, 0), "GAINS": (0,), "BABBLE_SHARE": 1, "BABBLE_BELOW_DB": (10, 10)}.items():
        monkeypatch.setattr(distortion, name, value)
    originals = utterances(1)
    for before, after in zip(originals, distortion.distorted(originals, np.random.default_rng(0)), strict=True):
        np.testing.assert_allclose(np.exp(after).sum() / np.exp(before).sum(), 1.1, rtol=1e-4)
