"""A spelling whose letters are polyspot's own marks goes through every stage, and comes back as it went in."""

import subprocess
from dataclasses import replace

import pytest

from local.corpora.sources.table import read_source_table, write_source_table
from tests.recipes.running import Recipe
from tests.synthetic.corpus import make_corpus, unseen_words
from tests.synthetic.words import WORDS
from utils.ctm import read_ctm
from utils.datadir import read_table
from utils.files import ROOT, write_lines
from utils.problems import Problems

# For synthetic Czech speech. Words begin with #, ! and the okina, and end with + and the colon.
SIGNS = str.maketrans({"y": "+", "ý": "+:", "á": "a:", "í": "i:", "k": "#", "v": "!", "d": "7", "m": "ʻ", "é": "e˥"})
SPELT = {word.translate(SIGNS) for word in WORDS["cs"]}


def polyspot(*arguments, folder):
    done = subprocess.run([ROOT / "bin/polyspot", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_signs_as_letters_survive_the_recipe_and_the_model(tmp_path):
    sets, flags = {}, []
    for name, table in make_corpus(tmp_path / "made", lang="cs", train=64, dev=10, test=10, unseen=3).items():
        sets[name] = [replace(u, text=u.text.translate(SIGNS)) for u in read_source_table(table, Problems())]
        write_source_table(table, [replace(u, text=f'[cough] "{u.text}."') for u in sets[name]])
        flags += [f"--{name}", table]
    unseen = [word.translate(SIGNS) for word in unseen_words("cs", 3)]
    write_lines(tmp_path / "news", [f"{unseen[0]}, r+b+ 1990 !o7+!", "ʻala: #nih+ r+ba."])
    flags += ["--outside-text", tmp_path / "news", "--subword-langs", "xx", "--keyword-letters", 3]
    recipe = Recipe("new_language", tmp_path / "work", ["--lang", "xx", *flags, "--nj", 1, "--workers", 1])
    recipe.flags += ["--network", "test", "--speeds", "0.9 1.0", "--epochs", 12]
    printed = recipe.run()
    assert 'letters = ["ʻ", "!a", "#", "+", "a:", "7"]' in printed and 'removed: " 128  . 64' in printed
    assert not recipe.redone_by("--stop-stage", 3)

    said = {u.id: u.text for u in sets["test"]}
    assert read_table(recipe.work / "data/xx/test/text") == {key: f"<noise> {text}" for key, text in said.items()}
    assert unseen[0] in read_table(recipe.work / "data/xx/lm_open/vocab.txt")
    assert not list(recipe.work.glob("data/*/lang*/unpronounced.txt"))
    for system in ("closed", "closed_units", "open", "open_units"):
        assert recipe.figure("asr", f"multi_{system}", "xx", "wer") < 40
    assert recipe.figure("kws", "best", "xx", "mtwv") > 0.3 < recipe.figure("kws", "paper", "xx", "mtwv")
    assert recipe.figure("std", "best", "xx", "map") > 0.3
    timed = read_ctm([recipe.work / "exp/score/xx/multi_closed/test_words/ctm"])
    heard = {word.word for words in timed.values() for word in words}
    assert heard <= SPELT and {word[-1] for word in heard} >= {"+", ":"} and any(word[0] == "#" for word in heard)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    (recipe.work / "model").rename(elsewhere / "model")
    clips = {u.audio: u.text.split() for u in sets["test"]}
    transcript = polyspot("transcribe", "model", *clips, folder=elsewhere).split()
    wanted = [word for words in clips.values() for word in words if word[-1] in "+:" and word not in unseen]
    assert sum(word in transcript for word in wanted) > 0.6 * len(wanted)
    polyspot("index", "model", *clips, "index", folder=elsewhere)
    typed = {word.upper().replace("ʻ", "’") + ",": word for word in wanted}
    hits = [line.split("\t") for line in polyspot("search", "index", *typed, folder=elsewhere).splitlines()[1:]]
    best = {typed[query.removeprefix("'")]: recording for query, recording, *_ in reversed(hits)}
    right = [word for word in best if any(audio.stem in best[word] and word in clips[audio] for audio in clips)]
    assert len(right) > 0.6 * len(typed)
