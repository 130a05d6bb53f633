import csv
import json
import shutil
from pathlib import Path

import pytest

from local.model.stored.upgrade import from_format_1
from steps.decoding.recogniser import NeuralRescoring
from tests.recipes.running import Recipe
from tests.released.archive import hits_of, polyspot, unpack
from utils.results import read_results

FLAGS = ["--corpus", "/proc/self/cwd/data/corpus", "--band", "/proc/self/cwd/conf/wide.toml", "--langs", "cs nl"]
FLAGS += ["--network", "test", "--speeds", "0.9 1.0", "--epochs", 8, "--subword-langs", "cs", "--fusion", "true"]
FLAGS += ["--graph-ngrams", 150]


@pytest.fixture(autouse=True)
def in_the_archive(released, monkeypatch):
    monkeypatch.chdir(released)


def timed_words(lines):
    segments = [segment for line in lines.splitlines() for segment in json.loads(line)["segments"]]
    words = [(segment["language"], word) for segment in segments for word in segment["words"]]
    return [(lang, w["word"], w["start"], w["end"]) for lang, w in words], [w["confidence"] for _, w in words]


def assert_the_released_hits(index):
    with Path("hits.tsv").open() as stream:
        expected = list(csv.DictReader(stream, delimiter="\t"))
    found = hits_of(index, *dict.fromkeys(hit["query"] for hit in expected), "--threshold", "0.05")
    assert len(expected) > 10
    assert [float(hit.pop("score")) for hit in found] == pytest.approx(
        [float(h.pop("score")) for h in expected], abs=2e-3
    )
    for hit in found + expected:
        hit["recording"] = Path(hit["recording"]).name
    assert found == expected


def test_the_model_gives_the_same_words():
    words, confidences = timed_words(polyspot("transcribe", "work/model", "recordings", "--format", "json").stdout)
    expected_words, expected_confidences = timed_words(Path("transcripts.jsonl").read_text())
    assert words == expected_words != []
    assert confidences == pytest.approx(expected_confidences, abs=2e-3)


def test_the_index_gives_the_same_hits():
    assert_the_released_hits("index")


def test_the_model_makes_an_index_with_the_same_hits(tmp_path):
    polyspot("index", "work/model", "recordings", tmp_path)
    assert_the_released_hits(tmp_path)


def test_the_index_takes_more_audio(tmp_path):
    index, more = (
        shutil.copytree("index", tmp_path / "index"),
        shutil.copy("recordings/cs.flac", tmp_path / "more.flac"),
    )
    assert "3 files (1 added" in polyspot("index", index / "model", more, index).stdout
    assert {Path(hit["recording"]).name for hit in hits_of(index, "hledáme")} == {"cs.flac", "more.flac"}


def test_a_model_with_every_part_is_described_whole():
    folder = Path("encoder_model")
    system = from_format_1(json.loads((folder / "polyspot.json").read_text()), folder)
    assert (system.front_end.encoder, system.front_end.extractor) == (Path("encoder"), Path("extractor"))
    assert isinstance(system.langs["cs"].recogniser.source, NeuralRescoring)
    assert list(system.search("cs").indexes) == ["closed", "phone", "syllable", "morfessor"]


@pytest.mark.slow
def test_the_work_directory_goes_on_with_nothing_trained_again(tmp_path, monkeypatch):
    monkeypatch.chdir(work := unpack(tmp_path) / "work")
    recipe = Recipe("multilingual", work, FLAGS)

    def error_rates():
        return {row[:-1]: row.value for row in read_results(work / "results.tsv") if row.metric == "wer"}

    def models():
        return {path: path.stat().st_mtime_ns for path in work.glob("exp/*/*/final.mdl")}

    rates, trained = error_rates(), models()
    redone = recipe.redone_by()
    assert not [name for name in redone if name.startswith(("exp/chain", "exp/gmm/t", "data/multi/train"))]
    assert models() == trained != {}
    # One word is 3 % of a set, and the released run's network may have used bfloat16.
    assert error_rates() == pytest.approx(rates, abs=3.3)
    assert "hledáme" in polyspot("transcribe", "model", tmp_path / "recordings/cs.flac").stdout
