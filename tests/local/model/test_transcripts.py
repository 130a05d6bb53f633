import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from local.model.audio.recordings import Recording, find_recordings, in_parallel
from local.model.printing.transcripts import as_ctm, as_json, as_srt
from local.model.results import Segment, Word


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["a/one two.wav", "b/$(x).mp3", "a/../a/one two.wav"], ["one_two", "$(x)"]),
        (["top/a/x.wav", "top/b/x.wav"], ["a/x", "b/x"]),
        (["x.wav", "x.mp3"], ["x.wav", "x.mp3"]),
        (["x y.wav", "x_y.wav"], ["x_y.1", "x_y.2"]),
        (["line\nbreak.wav", os.fsdecode(b"latin\xe9.wav")], ["line\\nbreak", "latin\\xe9"]),
    ],
)
def test_each_file_gets_a_name_of_its_own_with_no_space(paths, names):
    assert [each.name for each in find_recordings([Path(path) for path in paths])] == names


def test_results_keep_their_order_and_items_wait_for_a_thread():
    taken = []
    results = in_parallel(lambda item: -item, (taken.append(item) or item for item in range(50)), 2)
    assert next(results) == 0
    assert len(taken) <= 3
    assert list(results) == list(range(-1, -50, -1))


def long_segment():
    recording = Recording(0, Path('a "b".wav'), 'a_"b"', seconds=3700.0)
    words = [Word(f"ശബ്ദം{n}", 3595 + 0.4 * n, 3595.3 + 0.4 * n, 0.5) for n in range(40)]
    return recording, [Segment(3595, 3612, "ml", 0.9, None, tuple(words))]


def test_subtitles_are_short_and_hold_every_word_once():
    recording, results = long_segment()
    cues = [cue.split("\n") for cue in "".join(as_srt(recording, results)).strip().split("\n\n")]
    assert [cue[0] for cue in cues] == [str(number + 1) for number in range(len(cues))]
    assert all(re.fullmatch(r"\d\d:\d\d:\d\d,\d{3} --> \d\d:\d\d:\d\d,\d{3}", cue[1]) for cue in cues)
    assert (cues[0][1][:12], cues[-1][1][-12:]) == ("00:59:55,000", "01:00:10,900")
    assert all(len(cue) <= 4 and max(map(len, cue)) <= 42 for cue in cues)
    assert " ".join(line for cue in cues for line in cue[2:]).split() == [word.text for word in results[0].words]


def test_json_is_whole_with_any_number_of_segments():
    recording, results = long_segment()
    for count in range(3):
        content = json.loads("".join(as_json(recording, results * count)))
        assert (content["file"], len(content["segments"])) == ('a "b".wav', count)
        assert content["language"] == ("ml" if count else None)


def test_two_channels_keep_their_numbers_and_their_subtitles_come_in_order():
    recording, (first,) = long_segment()
    segments = [replace(first, channel=1), Segment(3596, 3598, "ml", None, 2, (Word("അതെ", 3596.5, 3597, 1.0),))]
    starts = re.findall(r"(\S+) -->", "".join(as_srt(recording, segments)))
    assert starts == sorted(starts)
    assert starts[1] == "00:59:56,500"
    assert [line.split()[1] for line in as_ctm(recording, segments)] == ["1"] * 40 + ["2"]
