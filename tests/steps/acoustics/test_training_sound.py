import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soxr

from local.model.audio.filter_banks import write_filter_banks
from local.model.audio.recordings import batches, find_recordings
from steps.acoustics.filter_bank import FilterBank
from steps.acoustics.levels import levelled
from steps.acoustics.settings import FeatureSettings
from steps.acoustics.training_sound import TrainingSound
from steps.data.matrices import read_matrix
from tests.synthetic.media import write
from utils.datadir import read_table, write_tables
from utils.files import ROOT

RATE = 16000
SETTINGS = FeatureSettings.from_toml(ROOT / "conf/features/wide.toml")


def syllables(seed):
    """Dull and hissing noises in turn, so that the lower bins tell what the upper ones hold."""
    random, filters = np.random.default_rng(seed), [([0.02], [1, -1.7, 0.8]), ([0.1, -0.09], [1])]
    sounds = [scipy.signal.lfilter(*filters[n % 2], random.normal(size=random.integers(1500, 4000))) for n in range(12)]
    return np.pad(np.concatenate(sounds), 800).astype(np.float32)


def with_features(data, clips, rate, *options):
    data.mkdir()
    files = {f"u{n}": write(data / f"u{n}.wav", clip, rate) for n, clip in enumerate(clips)}
    durations = {key: len(clip) / rate for key, clip in zip(files, clips, strict=True)}
    write_tables(data, {"wav.scp": files, "utt2spk": {key: key for key in files}, "utt2dur": durations})
    subprocess.run([ROOT / "steps/features.py", "--nj", "1", *options, data], check=True, cwd=data.parent)
    return data


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    data = with_features(folder / "train", [syllables(seed) for seed in range(8)], RATE)
    subprocess.run([ROOT / "steps/measure_sound.py", data, folder / "sound"], check=True, cwd=folder)
    return folder / "sound"


@pytest.mark.parametrize("rate", [8000, 11025])
def test_a_missing_band_is_filled_in_and_a_whole_one_is_left(measured, rate):
    sound, samples = TrainingSound.load(measured), syllables(100)
    wide, narrow = map(FilterBank(SETTINGS), (samples, soxr.resample(soxr.resample(samples, RATE, rate), rate, RATE)))
    assert sound.filled({"a": wide})["a"] is wide
    assert np.abs(narrow - wide)[:, -3:].mean() > 8
    assert np.abs(sound.filled({"a": narrow})["a"] - wide)[:, -3:].mean() < 1


def test_a_lone_word_must_fall_further_to_count_as_narrow(measured):
    band, features = TrainingSound.load(measured).upper_band, FilterBank(SETTINGS)(syllables(100))

    def is_narrow(frames, drop):
        return band.bins_heard(features[:frames] - drop * (np.arange(40) >= 30)) < 40

    assert [is_narrow(None, 6), is_narrow(80, 6), is_narrow(80, 12)] == [True, False, True]


def test_a_recipe_and_the_command_make_the_same_features(measured, tmp_path):
    clips = [soxr.resample(syllables(100), RATE, 8000) * gain for gain in (1, 0.03)]
    recipe = with_features(tmp_path / "test", clips, 8000, "--like", measured)
    (batch,) = batches(
        find_recordings([Path(file) for file in read_table(recipe / "wav.scp").values()]), RATE, whole_clips=True
    )
    write_filter_banks(batch, RATE, SETTINGS, TrainingSound.load(measured), command := tmp_path / "command")
    ours, theirs = ([*map(read_matrix, read_table(data / "feats.scp").values())] for data in (recipe, command))
    np.testing.assert_array_equal(ours, theirs)
    assert np.abs(np.subtract(*ours)).mean() < 1


@pytest.mark.parametrize("length", [1, 100, 1200])
def test_a_click_does_not_keep_a_quiet_recording_quiet(length):
    quiet = syllables(0) / 30
    clicked = quiet.copy()
    clicked[9000 : 9000 + length] += 0.9 * np.exp(-4 * np.arange(length) / length)
    (plain,), (found,) = levelled([quiet], RATE, 0.5), levelled([clicked], RATE, 0.5)
    assert np.abs(plain).max() == pytest.approx(0.5)
    assert np.abs(found).max() <= 0.5001
    np.testing.assert_allclose(found[11000:], plain[11000:], rtol=0.15)


def test_ordinary_and_silent_audio_stay_as_they_are():
    for samples in (syllables(0), np.zeros(RATE, np.float32), np.zeros(0, np.float32)):
        np.testing.assert_array_equal(*levelled([samples], RATE, 0.5), samples)
