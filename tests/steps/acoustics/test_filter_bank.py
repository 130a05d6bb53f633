import kaldi_native_io
import numpy as np
import pytest
import soundfile

from steps.acoustics.extract import perturbed
from steps.acoustics.filter_bank import FilterBank, speech_frames
from steps.acoustics.settings import FeatureSettings, require_same_features
from utils.data.perturbation import Perturbation
from utils.errors import UserError
from utils.files import ROOT
from utils.jobs import output_of, q

WIDE, NARROW = (FeatureSettings.from_toml(ROOT / f"conf/features/{band}.toml") for band in ("wide", "narrow"))


def noise(seconds, level, rate=16000):
    return (level * np.random.default_rng(1).standard_normal(round(seconds * rate))).astype(np.float32)


@pytest.mark.parametrize("settings", [WIDE, NARROW])
def test_features_equal_kaldis(settings, tmp_path):
    soundfile.write(tmp_path / "a.wav", noise(3.01, 0.1, settings.rate) + 0.05, settings.rate, "PCM_16")
    output_of(
        f"echo u {q(tmp_path)}/a.wav | compute-fbank-feats --dither=0 --sample-frequency={settings.rate} "
        f"--num-mel-bins={settings.bins} --low-freq={settings.low_hz} --high-freq={settings.high_hz} "
        f"scp:- ark:{q(tmp_path)}/feats"
    )
    with kaldi_native_io.SequentialFloatMatrixReader(f"ark:{tmp_path}/feats") as reader:
        expected = reader.value.copy()
    found = FilterBank(settings, dither=0)(soundfile.read(tmp_path / "a.wav", dtype="float32")[0])
    np.testing.assert_allclose(found, expected, atol=2e-3)


@pytest.mark.parametrize("seconds", [0, 0.001, 2])
def test_empty_and_silent_audio_have_finite_features_and_no_speech(seconds):
    features = FilterBank(WIDE)(noise(seconds, 0))
    assert len(features) >= 1
    assert np.isfinite(features).all()
    assert not speech_frames(features).any()


@pytest.mark.parametrize("padding_level", [0, 0.001, 0.02])
def test_padding_is_not_speech(padding_level):
    audio = np.concatenate([noise(2, padding_level), noise(1, 0.2), noise(3, padding_level)])
    speech = np.flatnonzero(speech_frames(FilterBank(WIDE)(audio)))
    assert 194 <= speech[0] <= 202
    assert 296 <= speech[-1] <= 304


def test_a_slow_telephone_copy_is_longer_and_lacks_the_upper_band():
    copy = perturbed(noise(1.8, 0.1), 16000, Perturbation("u", speed=0.9, telephone=True))
    assert len(copy) == pytest.approx(32000, abs=2)
    bands = FilterBank(WIDE)(copy).mean(axis=0)
    assert bands[-3] < bands[20] - 8


def test_features_of_another_kind_than_the_models_are_refused(tmp_path):
    WIDE.save(tmp_path / "model")
    NARROW.save(tmp_path / "data")
    with pytest.raises(UserError, match=r"rate=8000.*rate=16000"):
        require_same_features(tmp_path / "data", tmp_path / "model")
