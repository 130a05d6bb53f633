"""Files from outside, and Whisper."""

import pytest

from local.std.scoring.query_table import Query, write_queries
from local.std.spoken.outside_nbest import read_nbest
from local.std.units.transcripts import outside_transcripts
from steps.lexicon.pronouncer import Pronouncer
from utils.datadir import write_tables
from utils.errors import UserError
from utils.language import Language

QUERIES = [Query("ship", "ship", False, "c1", "train"), Query("SQ-2", "boat", False, "c2", "recorded")]


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def test_an_nbest_file_from_windows_is_read_and_its_gaps_are_named(tmp_path, capsys):
    path = saved(tmp_path / "nbest", "\ufeffSQ-2\tthe  boat\r\n\r\nSQ-2 boat\r\nother word\r\n")
    assert read_nbest(path, QUERIES) == {"c2": ["the boat", "boat"]}
    said = capsys.readouterr().err
    assert f"{path}:4: other" in said
    assert "c1" in said


@pytest.mark.parametrize(("text", "cause"), [("x a\n", "such as SQ-2"), ("c1 a\n" * 101, ":101: c1 has more than 100")])
def test_an_nbest_file_that_cannot_serve_is_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read_nbest(saved(tmp_path / "nbest", text), QUERIES)


def test_outside_transcripts_are_normalised_and_pronounced(tmp_path, capsys):
    write_tables(tmp_path, {"utt2spk": {"a": "s", "b": "s"}, "utt2dur": {"a": "2", "b": "1"}})
    pronouncer = Pronouncer(Language("xx"), "spelling", {}, tmp_path)
    found = outside_transcripts(saved(tmp_path / "given", "\ufeffa\tMa, <unk> o!\r\n"), tmp_path, pronouncer)
    assert (found["a"].phones, found["a"].ends) == (["m", "a", "SIL", "o"], [0.5, 1, 1.5, 2])
    assert "no transcript" in capsys.readouterr().err
    with pytest.raises(UserError, match="given:2: a"):
        outside_transcripts(saved(tmp_path / "given", "a ma\na mo\n"), tmp_path, pronouncer)


@pytest.mark.slow
def test_whisper_gives_each_clip_its_own_distinct_candidates(tmp_path):
    pytest.importorskip("transformers")
    from local.std.whisper import whisper
    from tests.synthetic.speech import speak, write_audio

    said = {"c1": "thank you very much", "c2": "one two three four"}
    for clip, text in said.items():
        write_audio(tmp_path / f"{clip}.wav", speak(text, "en-us", 0, rate=16000).samples, 16000)
    audio = {clip: str(tmp_path / f"{clip}.wav") for clip in said}
    write_tables(tmp_path / "data", {"wav.scp": audio, "utt2spk": dict.fromkeys(said, "s")})
    write_queries(tmp_path / "queries.tsv", QUERIES)
    arguments = tmp_path / "data", tmp_path / "queries.tsv", tmp_path / "out"
    whisper(*arguments, lang="en", model="openai/whisper-tiny", candidates=3)
    found = read_nbest(tmp_path / "out/nbest.txt", QUERIES)
    assert [len(texts) for texts in found.values()] == [3, 3]
    assert all(len(set(texts)) > 1 for texts in found.values())
    assert "thank you" in " ".join(found["c1"]).lower()
    assert "thank you" not in " ".join(found["c2"]).lower()
    with pytest.raises(UserError, match="does not know the language xx"):
        whisper(*arguments, lang="xx", model="openai/whisper-tiny")
