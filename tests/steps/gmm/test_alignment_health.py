import numpy as np
import pytest

from steps.gmm.alignment.health import Health

SILENCE, NOISE = 1, 2
# A second of speech, and then a tail of a second and a half.
LOUD = np.arange(250) < 100


def shares(phones):
    health = Health()
    health.add(np.array(phones), LOUD, SILENCE, NOISE)
    return health.shares()


def test_a_sound_alignment_has_no_findings():
    assert set(shares([*[(5, 10)] * 10, (SILENCE, 150)]).values()) == {0}


def test_a_collapse_shows_as_loud_silence_and_overlong_phones():
    found = shares([(SILENCE, 40), *[(5, 6)] * 9, (6, 156)])
    assert found["loud_silence"] == 0.4
    assert found["overlong"] == pytest.approx(156 / 210)
