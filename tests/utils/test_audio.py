import io

import numpy as np
import pytest
import soundfile

from utils.audio import AudioError, audio_info, file_blocks, read_audio, resampled, utterance_audio
from utils.jobs import q
from utils.media.encoding import as_mp3, as_wav


def tone(rate, seconds=1.0, hertz=440):
    return 0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)


@pytest.mark.parametrize(
    ("name", "rate", "channels", "settings"),
    [
        ("a.wav", 44100, 2, {"subtype": "PCM_24"}),
        ("a.wav", 8000, 1, {"subtype": "FLOAT"}),
        ("a.flac", 22050, 1, {}),
        ("a.ogg", 22050, 2, {}),
        ("a.opus", 48000, 1, {"format": "OGG", "subtype": "OPUS"}),
        ("a.mp3", 44100, 1, {}),
        ("a.sph", 8000, 1, {"format": "NIST", "subtype": "ULAW"}),
    ],
)
def test_every_format_gives_the_same_sound(tmp_path, name, rate, channels, settings):
    soundfile.write(tmp_path / name, np.tile(tone(rate)[:, None], channels), rate, **settings)
    samples = read_audio(tmp_path / name, 16000)
    assert samples.dtype == np.float32
    assert np.abs(samples - tone(16000))[1000:-1000].max() < 0.05
    assert audio_info(tmp_path / name) == (1.0, rate, channels, ())


def test_a_streamed_flac_has_its_decoded_length(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", tone(8000), 8000)
    content = path.read_bytes()
    path.write_bytes(content[:22] + bytes(4) + content[26:])
    assert audio_info(path).seconds == 1.0
    assert len(read_audio(path, 8000)) == 8000


def test_floats_come_back_finite_and_unclipped(tmp_path):
    samples = 30000 * tone(8000)
    samples[0] = np.nan
    soundfile.write(tmp_path / "a.wav", samples, 8000, "FLOAT")
    assert np.allclose(read_audio(tmp_path / "a.wav", 8000), 2 * tone(8000), atol=1e-4)


@pytest.mark.parametrize("name", ["a.sph", "a.mp3", "a.wav", "a.m4a", "a.ogg", "a.aac", "a.amr", "a.flac"])
@pytest.mark.parametrize("content", [b"", b"hello", 1000 * b"<html>"], ids=len)
def test_what_is_not_audio_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=f"{name}: not audio"):
        read_audio(tmp_path / name, 8000)


def test_segments_channels_commands_and_broken_audio(tmp_path):
    both = np.random.default_rng(0).integers(-9000, 9000, (16000, 2)) / 32768
    soundfile.write(path := tmp_path / "it's a call.flac", both, 8000)
    (tmp_path / "wav.scp").write_text(f"left {path}\nmix {path}\nright cat {q(path)} |\ngone /no/file\nfails false |\n")
    (tmp_path / "reco2file_and_channel").write_text("left call A\nright call B\n")
    (tmp_path / "segments").write_text(
        "a left 1.5 -1\nb left 0 0.25\nc right 0.5 2.01\nd mix 1 1.5\ne gone 0 1\nf fails 0 1\ng mix 5 6\n"
    )
    expected = [both[12000:, 0], both[:2000, 0], both[4000:, 1], both[8000:12000].mean(1), [], [], []]
    found = dict(utterance_audio(tmp_path, 8000, "abcdefg"))
    assert list(found) == list("abcdefg")
    for samples, wanted in zip(found.values(), expected, strict=True):
        np.testing.assert_allclose(samples, wanted, atol=1e-7)
    (tmp_path / "utt2dur").write_text("e 1\n")
    with pytest.raises(AudioError, match="/no/file"):
        list(utterance_audio(tmp_path, 8000, "e"))


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_stream_is_the_whole_file_in_blocks(tmp_path, rate):
    soundfile.write(path := tmp_path / "a.flac", np.stack([tone(rate, 20), tone(rate, 20, 300)], axis=1), rate)
    blocks = list(resampled(file_blocks(path), 16000))
    assert len(blocks) > 2
    np.testing.assert_allclose(np.concatenate(blocks), read_audio(path, 16000), atol=1e-4)


def test_what_we_write_reads_back(tmp_path):
    samples = tone(16000).astype(np.float32)
    assert np.array_equal(soundfile.read(io.BytesIO(as_wav(samples, 16000)))[0], samples)
    (path := tmp_path / "a.mp3").write_bytes(as_mp3(samples, 16000, 24000))
    assert np.std(read_audio(path, 16000)[2000:15000]) == pytest.approx(np.std(samples), rel=0.1)
