import numpy as np
import pytest
import scipy.signal

from local.model.audio.recordings import Recording, batches, find_recordings
from tests.synthetic.media import bursts, write
from utils.errors import UserError

RATE = 16000
TURNS = {1: [(0, 5), (11, 16), (22, 26)], 2: [(5.3, 10.5), (16.2, 21), (27, 30)]}


def segments_of(recording, **options):
    return {segment: clip for batch in batches([recording], RATE, **options) for segment, clip in batch.items()}


def voice(turns, seed):
    times = np.arange(30 * RATE) / RATE
    return bursts(RATE, 30, seed) * np.any([(start <= times) & (times < end) for start, end in turns], axis=0)


def from_afar(sound, seed):
    """As loud, but late and with a room's echo."""
    times = np.arange(RATE // 4)
    response = np.random.default_rng(seed).normal(0, 0.03, len(times)) * np.exp(-times / 600)
    response[:60], response[60] = 0, 1
    return scipy.signal.fftconvolve(sound, response / np.linalg.norm(response))[: len(sound)]


def stereo(left, right, channel="auto"):
    noise = np.random.default_rng(0).normal(0, 2e-4, (2, len(left)))
    return Recording.from_array(np.stack([left, right]) + noise, RATE, channel=channel)


def heard(recording, channel):
    samples = np.zeros(30 * RATE)
    for segment, clip in segments_of(recording).items():
        if segment.channel == channel:
            samples[round(segment.start * RATE) :][: len(clip)] = clip
    return samples


def test_a_folder_without_audio_is_named(tmp_path):
    (tmp_path / "notes.txt").touch()
    (recording,) = find_recordings([tmp_path])
    assert not segments_of(recording)
    assert recording.problems == [f"{tmp_path} is a folder with no audio in it"]


def test_every_file_of_a_folder_is_used_or_named(tmp_path):
    for name in ("a.WAV", "b.3gp", "c.mkv", "d.rec", "._a.WAV"):
        (tmp_path / name).touch()
    notes = []
    assert [recording.name for recording in find_recordings([tmp_path], note=notes.append)] == ["a", "b", "c"]
    assert [note.partition(":")[0] for note in notes] == [str(tmp_path / "d.rec")]


def test_a_damaged_file_is_used_and_told_of_once(tmp_path):
    path = write(tmp_path / "a.wav", np.c_[voice(TURNS[1], 1), voice(TURNS[2], 2)], RATE)
    path.write_bytes(path.read_bytes()[: 44 + 20 * 4 * RATE])
    (recording,) = find_recordings([path])
    assert {segment.channel for segment in segments_of(recording)} == {1, 2}
    assert (recording.seconds, recording.problems) == (20, [f"{path}: it ends early, at 20.00 s"])


@pytest.mark.parametrize(
    "arranged",
    [lambda x: x, lambda x: (x * 32768).astype(np.int16), lambda x: np.c_[x, x], lambda x: np.stack([x, -x]).tolist()],
)
def test_an_array_is_a_recording_and_a_clip_can_stay_whole(arranged):
    samples = np.pad(bursts(RATE, 3), 2 * RATE + 7)
    (clip,) = segments_of(Recording.from_array(arranged(samples), RATE), whole_clips=True).values()
    np.testing.assert_allclose(clip, samples, atol=1e-4)


@pytest.mark.parametrize(
    "other",
    [
        lambda x: x,
        lambda x: -x,
        lambda x: 0.1 * x,
        lambda x: 0 * x,
        lambda x: from_afar(x, 0),
        lambda x: -np.roll(x, 1),
    ],
    ids=["equal", "opposed", "panned", "dead", "spaced", "opposed and late"],
)
@pytest.mark.parametrize("order", [1, -1])
def test_one_sound_in_two_channels_is_heard_once(other, order):
    sound = bursts(RATE, 30)
    recording = stereo(*[sound, other(sound)][::order])
    assert {segment.channel for segment in segments_of(recording)} == {None}
    assert np.std(heard(recording, None)) > 0.45 * np.std(sound)


@pytest.mark.parametrize(("bleed", "gain"), [(0, 1), (0, 0.05), (0.1, 0.3), (0.25, 1)])
def test_each_speaker_of_an_interview_is_heard_once(bleed, gain):
    voices = voice(TURNS[1], 1), voice(TURNS[2], 2)
    sides = voices[0] + bleed * from_afar(voices[1], 3), gain * (voices[1] + bleed * from_afar(voices[0], 4))
    recording = stereo(*sides)
    for channel, side in enumerate(sides, 1):
        kept = heard(recording, channel)
        own, other = (np.convolve(np.abs(voices[n % 2]), np.ones(5), "same") > 0 for n in (channel - 1, channel))
        assert np.sum(kept[own] ** 2) > 0.99 * np.sum(side[own] ** 2)
        assert not bleed or np.sum(kept[other] ** 2) < 0.05 * np.sum(side[other] ** 2)
    starts = [segment.start for segment in segments_of(recording)]
    assert starts == sorted(starts)


def test_speakers_who_talk_at_once_are_both_heard():
    voices = bursts(RATE, 30, 1), 0.2 * bursts(RATE, 30, 2)
    for channel, sound in enumerate(voices, 1):
        assert np.sum((heard(stereo(*voices), channel) - sound) ** 2) < 0.02 * np.sum(sound**2)


def test_the_user_can_choose_channels():
    voices = voice(TURNS[1], 1), voice(TURNS[2], 2)
    for choice, channels in {"2": {2}, "a": {1}, "mix": {None}, "3": set()}.items():
        recording = stereo(*voices, choice)
        assert {segment.channel for segment in segments_of(recording)} == channels
    assert recording.problems == ["audio has no channel 3, only 2"]
    assert {segment.channel for segment in segments_of(stereo(voices[0], voices[0], "each"))} == {1, 2}
    with pytest.raises(UserError, match="from 1"):
        stereo(*voices, "0")
