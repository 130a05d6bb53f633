import shutil
from pathlib import Path

import numpy as np
import pytest

from local.corpora.sources.table import read_source_table
from local.search.nist.keywords import read_keywords
from steps.chain.model.weights import read_arrays
from steps.lang.formats.symbols import NON_SPEECH_PHONES, read_lexicon, read_phones
from tests.recipes.running import Recipe
from tests.synthetic.corpus import make_corpus
from tests.synthetic.words import WORDS
from utils.datadir import read_table, write_table
from utils.files import write_lines
from utils.problems import Problems

TRAIN, TEST = "my $(clips)", "kaldi's test"


def in_kannada(telugu):
    """Unicode lays the two scripts out alike, and conf/lang has no file for Kannada."""
    return "".join(letter if letter == " " else chr(ord(letter) + 0x80) for letter in telugu)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder: clips with .txt files, a Kaldi directory with relative paths, and plain lists."""
    home = tmp_path_factory.mktemp("home")
    tables = make_corpus(home / "made", lang="te", train=60, dev=0, test=10, unseen=4)
    train, test = (list(read_source_table(tables[name], Problems())) for name in ("train", "test"))
    for utterance in train:
        write_lines(text := home / TRAIN / utterance.speaker / f"{utterance.id} a.txt", [in_kannada(utterance.text)])
        shutil.copyfile(utterance.audio, text.with_suffix(".wav"))
    write_table(home / TEST / "wav.scp", {u.id: u.audio.relative_to(home) for u in test})
    write_table(home / TEST / "text", {u.id: in_kannada(u.text) for u in test})
    words = list(map(in_kannada, WORDS["te"]))
    write_lines(home / "key words", words[:20])
    write_lines(home / "counts [1]", (f"{word} 3" for word in words))
    return home


@pytest.fixture
def recipe(home, tmp_path, monkeypatch):
    monkeypatch.chdir(home)
    return Recipe("new_language", tmp_path / "work", ["--lang", "kn", "--train", TRAIN, "--test", TEST, "--nj", 1])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--train", ""], "give --lang CODE --train SOURCE --test SOURCE"),
        (["--lang", "kn te"], "--lang takes one code"),
        (["--dev", "absent.tsv"], "absent.tsv does not exist"),
        (["--from", "made"], "is not a trained model"),
        (["--from", "made", "--band", "narrow"], "--band can't go with --from"),
        (["--from", "made", "--work", "."], "would overwrite the model"),
        (["--train-minutes", 1], "needs at least 2 minutes"),
    ],
)
def test_mistakes_are_refused_before_any_features(recipe, flags, message):
    assert message in recipe.run(*flags, status=1)
    assert not list(recipe.work.glob("data/**/feats.scp"))


def test_dev_is_held_out_or_given_and_flags_win_over_the_sizing(recipe):
    printed = recipe.run("--stop-stage", 0, "--epochs", 1)
    assert "--network small" in printed and "--epochs stays as given: 1" in printed
    train, dev = (set(read_table(recipe.work / f"data/kn/{name}/text").values()) for name in ("train", "dev"))
    assert len(train) + len(dev) == 60 and dev and not train & dev
    assert "dev and test share 10 utterances" in recipe.run("--stop-stage", 0, "--dev", TEST)
    assert [len(read_table(recipe.work / f"data/kn/{name}/text")) for name in ("train", "dev")] == [60, 10]


@pytest.mark.slow
def test_plain_files_reach_the_lexicon_and_the_language_model(recipe, tmp_path):
    words = list(map(in_kannada, WORDS["te"]))
    write_lines(tmp_path / "my.dict", (f"{word} {' '.join(f'P{ord(letter)}' for letter in word)}" for word in words))
    write_lines(tmp_path / "news", [f"{words[0]} {words[1] + words[2]}", "latin words"])
    write_lines(tmp_path / "kannada", ['scripts = ["Kannada"]'])
    files = ["--dictionary", tmp_path / "my.dict", "--outside-text", tmp_path / "news"]
    recipe.run(*files, "--lang-file", tmp_path / "kannada", "--stop-stage", 3, "--speeds", 1)
    lexicon = read_lexicon(recipe.work / "data/kn/dict_open/lexicon.txt")
    assert lexicon[words[0]] == [tuple(f"P{ord(letter)}" for letter in words[0])]
    assert words[1] + words[2] in lexicon
    assert "latin" not in read_table(recipe.work / "data/kn/lm_open/vocab.txt")


@pytest.mark.slow
def test_every_stage_runs_from_a_model_with_other_phones(recipe, tiny):
    source, trained = tiny.work / "model/chain/multi", recipe.work / "exp/chain/multi"
    recipe.flags += ["--from", tiny.work / "model", "--keywords", "key words", "--word-counts", "counts [1]"]
    recipe.flags += ["--speeds", "0.9 1.0", "--workers", 1]
    printed = recipe.run()
    assert "Stage 13" in printed and (recipe.work / "model/chain/multi/final.mdl").exists()

    assert read_phones(source).keys() & read_phones(trained).keys() == set(NON_SPEECH_PHONES)
    # Weights that started at random would owe nothing to the source's.
    before, after = (read_arrays(model / "final.mdl") for model in (source, trained))
    name = max((name for name in before if not name.startswith("output")), key=lambda name: before[name].size)
    assert 0.15 < np.corrcoef(before[name].ravel(), after[name].ravel())[0, 1] < 1

    assert recipe.figure("asr", "best", "kn", "wer") < 40
    assert recipe.figure("kws", "best", "kn", "mtwv") > 0.3
    assert recipe.figure("std", "best", "kn", "map") > 0.3
    searched = {keyword.text for keyword in read_keywords(recipe.work / "exp/kws/kn/test/task").keywords}
    assert searched >= set(Path("key words").read_text().split())
