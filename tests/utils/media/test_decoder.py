import os
import re

import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr

from tests.synthetic.media import bursts, shortened_sphere, write
from utils.audio import AudioError, audio_info, read_audio, utterance_audio
from utils.jobs import q

RATE = 16000
VARIABLE = {"bitrate_mode": "VARIABLE", "compression_level": 0.4}
OPUS = {"format": "OGG", "subtype": "OPUS"}
BY_LIBSNDFILE = [
    *[("a.wav", {"subtype": kind}) for kind in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "DOUBLE", "ULAW", "ALAW")],
    *[("a.wav", {"subtype": kind}) for kind in ("GSM610", "IMA_ADPCM", "MS_ADPCM")],
    *[(f"a.{suffix}", {}) for suffix in ("flac", "ogg", "aiff", "au", "caf", "w64", "rf64")],
    ("a.wav", {"endian": "BIG"}),
    ("a.caf", {"subtype": "ALAC_16"}),
    ("a.sph", {"format": "NIST", "subtype": "ULAW"}),
    ("a.mp3", VARIABLE),
]
BY_FFMPEG = [
    ("a.m4a", {"codec": "aac"}),
    ("a.aac", {"codec": "aac"}),
    ("a.wma", {"codec": "wmav2"}),
    ("a.webm", {"codec": "libopus"}),
    ("a.mp3", {"codec": "libmp3lame"}),
    ("a.ts", {"codec": "mp2"}),
    ("a.mov", {"codec": "aac", "picture_seconds": 33}),
    ("a.mkv", {"codec": "flac", "picture_seconds": 33}),
    ("a.avi", {"codec": "libmp3lame", "picture_seconds": 33}),
    ("a.opus", OPUS),
]
SOUND = bursts(RATE, 30)


def time_of(found, wanted):
    """Where the wanted samples lie in those found."""
    match = scipy.signal.correlate(found, wanted, "valid", "fft")
    assert match.max() > 0.6 * wanted @ wanted
    return match.argmax() / RATE


def segments_of(path, spans):
    (path.parent / "wav.scp").write_text(f"a {path}\n")
    (path.parent / "segments").write_text("".join(f"{n} a {start} {end}\n" for n, (start, end) in enumerate(spans)))
    return [samples for _, samples in utterance_audio(path.parent, RATE, map(str, range(len(spans))))]


@pytest.mark.parametrize(("name", "settings"), BY_LIBSNDFILE, ids=str)
def test_files_and_their_segments_have_the_samples_that_libsndfile_gives(tmp_path, name, settings):
    path = write(tmp_path / name, SOUND, RATE, **settings)
    expected = soundfile.read(path, 1 << 20, dtype="float32")[0]
    # The two round Microsoft's ADPCM differently.
    error = 0.02 if "MS_ADPCM" in settings.values() else 1e-5
    assert audio_info(path) == (len(expected) / RATE, RATE, 1, ())
    np.testing.assert_allclose(read_audio(path, RATE), expected, atol=error)
    starts = np.random.default_rng(0).uniform(0, 29, 6).round(4)
    spans = [(25.5, 27), (26, 26.5), (0.3, 1), (28.1234, 31), *zip(starts, starts + 0.9, strict=True)]
    for (start, end), found in zip(spans, segments_of(path, spans), strict=True):
        np.testing.assert_allclose(found, expected[round(start * RATE) : round(end * RATE)], atol=error)


@pytest.mark.parametrize(("name", "settings"), BY_FFMPEG, ids=str)
def test_phone_and_video_files_are_read_whole(tmp_path, name, settings):
    path = write(tmp_path / name, SOUND, RATE, **settings)
    info, whole = audio_info(path), read_audio(path, RATE)
    assert (info.seconds, info.rate, info.faults) == (pytest.approx(30, abs=0.2), RATE, ())
    assert time_of(whole, SOUND[28 * RATE : 29 * RATE]) == pytest.approx(28, abs=0.1)
    for start, found in zip((25, 3), segments_of(path, [(25, 27), (3, 5)]), strict=True):
        assert time_of(whole, found) == start


@pytest.mark.parametrize("length", [100, 5000, 22050, 66000, 90000])
def test_a_short_vorbis_file_has_its_length_to_the_sample(tmp_path, length):
    path = write(tmp_path / "a.ogg", 0.5 * np.sin(np.arange(length) / 9), RATE)
    np.testing.assert_allclose(read_audio(path, RATE), soundfile.read(path)[0], atol=1e-5)


def test_sound_that_starts_after_the_picture_keeps_its_time(tmp_path):
    path = write(tmp_path / "a.mkv", SOUND, RATE, "flac", picture_seconds=5, late=2.0)
    assert time_of(read_audio(path, RATE), SOUND[:RATE]) == 2
    assert not audio_info(path).faults


def test_amr_also_when_joined(tmp_path):
    """Frames of 20 ms at 12.2 kbit/s."""
    (path := tmp_path / "a.amr").write_bytes(2 * (b"#!AMR\n" + 100 * (b"\x3c" + bytes(range(31)))))
    assert audio_info(path) == (4.0, 8000, 1, ())


def test_shortened_sphere(tmp_path):
    samples = (SOUND[: 256 * 40] * 20000).astype(int)
    (path := tmp_path / "a.sph").write_bytes(shortened_sphere(samples, RATE))
    assert np.array_equal(read_audio(path, RATE) * 32768, samples)
    path.write_bytes(path.read_bytes().replace(b"-s26 pcm,embedded-shorten-v2.00", b"-s26 ulaw,embedded-shorten-v2.0"))
    with pytest.raises(AudioError, match="sph2pipe"):
        audio_info(path)


def test_an_mp3_of_variable_rate_with_no_length_header(tmp_path):
    content = write(path := tmp_path / "a.mp3", SOUND, RATE, **VARIABLE).read_bytes()
    path.write_bytes(content[content.index(content[:2], 100) :])
    assert audio_info(path) == (pytest.approx(30, abs=0.15), RATE, 1, ())


def with_tags(content):
    picture = np.random.default_rng(0).bytes(1 << 14)
    return b"ID3\3\0\0\0\1\0\0" + picture + content + b"TAG".ljust(128)


@pytest.mark.parametrize("kinds", [[(RATE, 1)] * 3, [(48000, 2), (8000, 1), (RATE, 2)]], ids=str)
@pytest.mark.parametrize(
    ("name", "settings", "dress"),
    [
        ("a.mp3", VARIABLE, bytes),
        ("a.mp3", {}, with_tags),
        ("a.ogg", {}, bytes),
        ("a.opus", OPUS, bytes),
        ("a.flac", {}, bytes),
        ("a.wav", {}, bytes),
        ("a.m4a", {"codec": "aac"}, bytes),
        ("a.wma", {"codec": "wmav2"}, bytes),
    ],
)
def test_joined_files_are_read_whole(tmp_path, name, settings, dress, kinds):
    path, contents = tmp_path / name, []
    for sound, (rate, channels) in zip(np.split(SOUND, 3), kinds, strict=True):
        write(path, np.tile(soxr.resample(sound, RATE, rate)[:, None], channels), rate, **settings)
        contents.append(dress(path.read_bytes()))
    path.write_bytes(b"".join(contents))
    # Some parts keep their encoder's padding, as they do in a player.
    slack = 0.5 if name in ("a.mp3", "a.m4a", "a.wma") else 0.001
    info, whole = audio_info(path), read_audio(path, RATE)
    assert (info.seconds, info.faults) == (pytest.approx(30, abs=slack), ())
    for start in (5, 15, 25):
        assert time_of(whole, SOUND[start * RATE : (start + 2) * RATE]) == pytest.approx(start, abs=slack)
        assert time_of(whole, *segments_of(path, [(start, start + 2)])) == pytest.approx(start, abs=0.001)


@pytest.mark.parametrize("stated", [0, 2000, 0x7FFFF000, 0xFFFFFFFF])
@pytest.mark.parametrize(("name", "chunk", "order"), [("a.wav", b"data", "little"), ("a.aiff", b"SSND", "big")])
def test_an_unfinished_recording_has_all_its_samples(tmp_path, name, chunk, order, stated):
    content = bytearray(write(path := tmp_path / name, SOUND, RATE).read_bytes())
    expected, at = soundfile.read(path)[0], content.index(chunk) + 4
    content[4:8] = content[at : at + 4] = stated.to_bytes(4, order)
    path.write_bytes(content)
    assert audio_info(path) == audio_info(f"cat {q(path)} |") == (30, RATE, 1, ())
    assert np.array_equal(*segments_of(path, [(25, 26)]), expected[25 * RATE : 26 * RATE])


@pytest.mark.parametrize("tail", [b"LIST\0\x10\0\0" + bytes(4096), with_tags(b""), b"TAG".ljust(128)], ids=len)
def test_what_follows_a_wavs_samples_is_not_sound(tmp_path, tail):
    path = write(tmp_path / "a.wav", SOUND[:RATE], RATE)
    path.write_bytes(path.read_bytes() + tail)
    assert audio_info(path) == (1, RATE, 1, ())


DAMAGED = [
    ("a.mp3", VARIABLE),
    ("a.mp3", {"codec": "libmp3lame", "options": {"write_xing": "0"}}),
    ("a.ogg", {}),
    ("a.opus", OPUS),
    ("a.flac", {}),
    ("a.m4a", {"codec": "aac", "options": {"movflags": "faststart"}}),
    ("a.aac", {"codec": "aac"}),
    ("a.webm", {"codec": "libopus"}),
    ("a.wma", {"codec": "wmav2"}),
]


@pytest.mark.parametrize("filling", [bytes, lambda size: np.random.default_rng(0).bytes(size)], ids=["zeros", "noise"])
@pytest.mark.parametrize("share", [20, 3])
@pytest.mark.parametrize(("name", "settings"), DAMAGED, ids=str)
def test_a_hole_is_reported_and_later_sound_keeps_its_time(tmp_path, name, settings, share, filling):
    content = bytearray(write(path := tmp_path / name, SOUND, RATE, **settings).read_bytes())
    intact, first, size = read_audio(path, RATE), len(content) // 4, len(content) // share
    content[first : first + size] = filling(size)
    path.write_bytes(content)
    faults, whole = audio_info(path).faults, read_audio(path, RATE)
    assert faults
    assert all(fault.startswith("a hole") for fault in faults)
    # Bare AAC varies its rate, and has no header to say how much is missing.
    slack = 3 / share if name == "a.aac" else 0.05
    after = float(re.findall(r"[\d.]+", faults[-1])[-1]) + 0.3
    for start in (round(after, 1), 27):
        wanted = intact[round(start * RATE) : round((start + 0.7) * RATE)]
        assert time_of(whole, wanted) == pytest.approx(start, abs=slack)
    assert time_of(whole, *segments_of(path, [(25, 27)])) == pytest.approx(25, abs=0.02)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *(each for each in DAMAGED if "write_xing" not in str(each) and each[0] != "a.aac"),
        *[(f"a.{suffix}", {}) for suffix in ("wav", "aiff", "au", "rf64")],
        ("a.sph", {"format": "NIST"}),
    ],
    ids=str,
)
def test_a_cut_file_is_reported_and_as_long_as_what_it_still_holds(tmp_path, name, settings):
    path = write(tmp_path / name, SOUND, RATE, **settings)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    info = audio_info(path)
    assert 17 < info.seconds == pytest.approx(len(read_audio(path, RATE)) / RATE, abs=0.001)
    assert info.seconds < 23
    assert [fault.partition(",")[0] for fault in info.faults] == ["it ends early"]


@pytest.mark.parametrize("name", ["12:30.wav", "concat:a|b.wav", "pipe:0", "%d.png", "-", os.fsdecode(b"a.\xe9")])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "plain.wav", SOUND[:RATE], RATE).rename(name)
    assert audio_info(name).seconds == 1


@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8"])
@pytest.mark.parametrize(
    "text",
    ["ffconcat version 1.0\nfile other.mp3\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, name, text):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(text.format(write(tmp_path / "other.mp3", SOUND[:RATE], RATE)))
    with pytest.raises(AudioError, match="not audio"):
        audio_info(tmp_path / name)


def test_a_pipeline_may_stop_reading_early_but_not_fail(tmp_path):
    path = write(tmp_path / "a.wav", SOUND, RATE)
    assert audio_info(f"cat {q(path)} | head -c {44 + 2 * RATE} |").seconds == 1
    with pytest.raises(AudioError, match="absent"):
        audio_info(f"cat {q(path)} absent | cat |")
