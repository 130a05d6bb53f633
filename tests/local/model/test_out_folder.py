"""`polyspot transcribe --out` loses nobody's work."""

import shutil
from pathlib import Path

import pytest

from tests.released.archive import polyspot


@pytest.fixture
def transcribe(released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day, source in {"mon": "query.flac", "tue": "recordings/cs.flac"}.items():
        Path(day).mkdir()
        shutil.copy(released / source, f"{day}/REC001.flac")
    return lambda *words, status=0: polyspot(
        "transcribe", "--lang", "cs", released / "work/model", *words, status=status
    )


def test_a_persons_transcript_stays_and_the_other_files_go_on(transcribe):
    Path("mon/REC001.txt").write_text("by hand")
    shutil.copy("mon/REC001.flac", "mon/REC002.flac")
    assert "mon/REC001.txt is kept" in transcribe("mon", "--out", "mon", status=1).stderr
    assert Path("mon/REC001.txt").read_text() == "by hand"
    transcribe("mon", "--out", "mon", "--overwrite", "true")
    assert Path("mon/REC001.txt").read_text() == Path("mon/REC002.txt").read_text() != ""


def test_only_our_unedited_transcript_of_the_same_audio_is_replaced(transcribe):
    for _ in range(2):
        transcribe("mon/REC001.flac", "--out", "out")
    first = Path("out/REC001.txt").read_text()
    transcribe("tue/REC001.flac", "--out", "out", status=1)
    transcribe("mon/REC001.flac", "--out", "out", "--channel", "1", status=1)
    # A recorder gives new audio an old name.
    Path("mon/REC001.flac").rename("kept.flac")
    shutil.copy("tue/REC001.flac", "mon")
    transcribe("mon/REC001.flac", "--out", "out", status=1)
    assert Path("out/REC001.txt").read_text() == first
    Path("kept.flac").rename("mon/REC001.flac")
    Path("out/REC001.txt").write_text("corrected")
    transcribe("mon/REC001.flac", "--out", "out", status=1)
    assert Path("out/REC001.txt").read_text() == "corrected"


def test_a_long_name_stops_no_other_file(transcribe):
    names = ["a" * 244 + ".wav", "b" * 251 + ".wav", "c.wav"]
    for name in names:
        shutil.copy("mon/REC001.flac", name)
    assert "would be too long" in transcribe(*names, "--out", "out", "--format", "json", status=1).stderr
    assert sorted(path.name for path in Path("out").glob("*.json")) == ["a" * 244 + ".json", "c.json"]
