"""The `polyspot` command, on a copy of the tiny recipe's model that lies far from its work directory."""

import json
import shutil
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
import soundfile

from local.kws.classifier.candidates import Archive
from local.kws.classifier.detector import LEXICON, Detector
from local.model.api import Model
from steps.lexicon.pronouncer import load_pronouncer
from steps.wer.edit_distance import edit_distance
from tests.recipes.running import Recipe
from tests.released.archive import hits_of, polyspot
from utils.audio import read_audio
from utils.ctm import read_ctm
from utils.datadir import read_table

RATE = 16000


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    return shutil.copytree(tiny.work / "model", tmp_path_factory.mktemp("moved") / "it's, a $model")


@pytest.fixture(scope="module")
def clips(tiny):
    return {key: Path(path) for key, path in read_table(tiny.work / "data/multi/test/wav.scp").items()}


@pytest.fixture(scope="module")
def talk(clips, tiny_corpus, tmp_path_factory):
    """The test clips in turns of either language, in stereo at another rate, and each word's language and time."""
    said = {lang: read_ctm([tiny_corpus / lang / "test.ctm"]) for lang in ("cs", "nl")}
    turns = chain(*zip(*([(lang, key) for key in said[lang]] for lang in said), strict=True))
    path, words = tmp_path_factory.mktemp("audio") / "a talk $(date).flac", []
    with soundfile.SoundFile(path, "w", 22050, 2) as sound:
        for lang, key in turns:
            offset = sound.frames / 22050
            words += [(lang, word.word, offset + word.start, offset + word.end) for word in said[lang][key]]
            sound.write(np.pad(read_audio(clips[f"{lang}-{key}"], 22050), (0, 11025))[:, None] * [1, 1])
    return path, words


def test_clips_get_the_recipes_words_and_bad_files_stop_nothing(tiny, model, clips):
    Path("broken.wav").write_text("not audio")
    done = polyspot("transcribe", model, "broken.wav", *clips.values(), "absent.mp3", "--format", "json", status=1)
    assert "broken.wav: not audio" in done.stderr
    assert "absent.mp3: No such file" in done.stderr
    found = {Path(each["file"]): each for each in map(json.loads, done.stdout.splitlines())}
    assert list(found) == list(clips.values())
    words = {key: [w["word"] for s in found[path]["segments"] for w in s["words"]] for key, path in clips.items()}
    recipes = read_table(tiny.work / "exp/lid/test/by_calibrated/text")
    assert words["cs-silent"] == words["cs-empty"] == []
    assert words == {key: text.split() for key, text in recipes.items()}


def test_an_index_of_the_clips_gives_the_recipes_hits(tiny, model, clips, monkeypatch):
    own = {path: key.removeprefix("nl-") for key, path in clips.items() if key.startswith("nl")}
    terms = sorted({word for text in read_table(tiny.work / "data/nl/test/text").values() for word in text.split()})
    results = Model(model).index(own, "index", lang="nl").search_all(terms, limit=1000, threshold=0)
    found = {
        (t, own[h.recording], h.start, h.end): h.score for t, r in zip(terms, results, strict=True) for h in r.hits
    }
    monkeypatch.chdir(tiny.work / "exp/kws/nl")
    archive = Archive(
        [Path("test/index", n) for n in ("closed", "phone", "syllable", "morfessor")], Path("test/frames")
    )
    detector, pronouncer = Detector.load(Path("models/best")), load_pronouncer(Path("models/best", LEXICON))
    expected = {hit[:4]: hit.score for hit in detector.find(archive, dict(zip(terms, terms, strict=True)), pronouncer)}
    assert len(expected) > len(terms) / 2
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_network_passes_once_over_each_held_out_set(tiny):
    passes = {str(path.parent.parent.relative_to(tiny.work)) for path in tiny.work.glob("exp/**/log/forward.sh")}
    assert passes == {"exp/outputs/multi/dev", "exp/outputs/multi/test"}


def test_a_long_recording_gets_each_turns_language_and_each_words_time(model, talk):
    path, said = talk
    transcript = json.loads(polyspot("transcribe", model, path, "--format", "json").stdout)
    found = [
        (s["language"], w["word"], (w["start"] + w["end"]) / 2) for s in transcript["segments"] for w in s["words"]
    ]
    timely = [1 for *word, start, end in said for *its, time in found if its == word and start - 0.1 < time < end + 0.1]
    assert len(timely) > 0.65 * len(said)
    assert edit_distance([word for _, word, *_ in said], [word for _, word, _ in found]) < 0.35 * len(said)


def test_a_very_quiet_recording_gets_the_same_words(model, talk):
    soundfile.write("quiet.wav", read_audio(talk[0], RATE) / 60, RATE, "FLOAT")
    loud, quiet = (polyspot("transcribe", model, path).stdout.split() for path in (talk[0], "quiet.wav"))
    assert edit_distance(loud, quiet) < 0.25 * len(loud)


def test_the_formats_agree(model, clips):
    first, second = [path for key, path in clips.items() if key.startswith("nl")][:2]
    table = polyspot("transcribe", "--lang", "nl", model, first, second).stdout.splitlines()
    name, *words = table[0].split()
    assert (name, len(table), bool(words)) == (first.stem, 2, True)
    for form in ("ctm", "srt"):
        polyspot("transcribe", "--lang", "nl", model, first, "--format", form, "--out", "out")
    assert [word.word for word in read_ctm([Path(f"out/{name}.ctm")])[name]] == words
    assert [word for word in Path(f"out/{name}.srt").read_text().split() if word[0].isalpha()] == words


def test_mistakes_are_named(tiny, model, clips, tmp_path):
    clip = clips["cs-silent"]
    assert f"name {tiny.work}/model" in polyspot("transcribe", tiny.work, clip, status=1).stderr
    assert "one of: cs nl" in polyspot("transcribe", "--lang", "fi", model, clip, status=1).stderr
    assert "need --out" in polyspot("transcribe", "--format", "srt", model, clip, "b.wav", status=1).stderr
    assert "is not an index" in polyspot("index", model, clips["cs-empty"], clip, status=1).stderr
    assert "is not an index" in polyspot("search", model, "word", status=1).stderr
    partial = shutil.copytree(model, tmp_path / "partial", ignore=shutil.ignore_patterns("HCLG.fst"))
    assert "HCLG.fst is missing" in polyspot("transcribe", partial, clip, status=1).stderr
    (partial / "polyspot.json").write_text('{"format": 99}')
    assert "has format 99" in polyspot("transcribe", partial, clip, status=1).stderr


@pytest.mark.slow
def test_an_index_finds_typed_and_spoken_terms_and_grows(model, talk, clips):
    path, said = talk
    polyspot("index", model, path, "first place")
    index = Path("first place").rename("index")
    terms = sorted({word for _, word, *_ in said if len(word) > 5})
    best = {hit["query"]: hit for hit in reversed(hits_of(index, *terms))}

    def is_right(hit, term):
        middle = (float(hit["start"]) + float(hit["end"])) / 2
        return any(word == term and start < middle < end for _, word, start, end in said)

    right = [term for term in best if is_right(best[term], term)]
    assert len(right) > 0.8 * len(terms)
    assert {hit["recording"] for hit in best.values()} == {str(path)}

    spoken = {f"{term}.wav": term for term in sorted(right, key=len)[-6:]}
    audio = read_audio(path, RATE)
    for name, term in spoken.items():
        start, end = next(times for _, word, *times in said if word == term)
        soundfile.write(name, audio[max(0, round((start - 0.05) * RATE)) : round((end + 0.05) * RATE)], RATE)
    assert sum(is_right(hit, spoken[hit["query"]]) for hit in hits_of(index, *spoken, "--limit", "1")) >= 5

    def first_part():
        return {file: file.stat().st_mtime_ns for file in index.glob("parts/0/**/*")}

    def recordings_with(term):
        return {Path(hit["recording"]).name for hit in hits_of(index, term, "--threshold", "0.2")}

    before, term = first_part(), max(spoken.values(), key=lambda term: float(best[term]["score"]))
    lang, start, end = next((lang, *times) for lang, word, *times in said if word == term)
    soundfile.write("more.wav", audio[max(0, round((start - 1) * RATE)) : round((end + 1) * RATE)], RATE)
    assert "0 added, 1 there already" in polyspot("index", model, path, index).stdout
    grown = polyspot("index", "--lang", lang, index / "model", "more.wav", "absent.wav", index, status=1)
    assert "1 added, 0 there already" in grown.stdout
    assert first_part() == before
    assert recordings_with(term) == {path.name, "more.wav"}
    shutil.copyfile(clips["cs-silent"], "more.wav")
    assert "1 added, 1 there already" in polyspot("index", model, path, "more.wav", index).stdout
    assert recordings_with(term) == {path.name}
    assert "1 added, 0 there already" in polyspot("index", "--lang", lang, model, "more.wav", index).stdout
    assert "no pronunciation" in polyspot("search", index, term, "?!", status=1).stderr


@pytest.mark.slow
def test_one_language_with_every_refinement_gets_the_recipes_words(tiny_corpus, tmp_path):
    flags = ["--corpus", tiny_corpus, "--langs", "cs", "--network", "test", "--speeds", "1.0", "--nj", 1]
    flags += ["--vectors", "ivector", "--graph-ngrams", 100, "--neural-lm", "true", "--neural-updates", 10]
    recipe = Recipe("multilingual", tmp_path / "work", [*flags, "--fusion", "true", "--search", "false"])
    recipe.run()
    clips = read_table(recipe.work / "data/multi/test/wav.scp")
    recipes = read_table(recipe.work / "exp/lid/test/by_calibrated/text")
    model = (recipe.work / "model").rename("model")
    shutil.rmtree(recipe.work)
    assert all(
        node in (model / "polyspot.json").read_text() for node in ("NgramRescoring", "NeuralRescoring", "Fusion")
    )
    rows = [line.split()[1:] for line in polyspot("transcribe", model, *clips.values()).stdout.splitlines()]
    assert rows == [recipes[key].split() for key in clips]
    assert "--search false" in polyspot("index", model, *clips.values(), "index", status=1).stderr
