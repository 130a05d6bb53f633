import pytest

from steps.wer.edit_distance import edit_distance
from tests.recipes.running import Recipe
from tests.synthetic.mucs import make_mucs
from utils.datadir import read_table
from utils.language import load_language

pytestmark = pytest.mark.slow


def tiny_mucs(folder, langs, *flags):
    """The recipe on synthesised languages at both rates, and the blind set's truth."""
    truth = make_mucs(folder / "corpus", langs=langs.split(), train=60, test=6, blind=2)
    sizes = ["--network", "test", "--speeds", "1.0", "--extractor-epochs", 0.1, "--neural-updates", 20, "--nj", 1]
    return Recipe("mucs2021", folder / "work", ["--corpus", folder / "corpus", "--langs", langs, *sizes, *flags]), truth


def blind_wer(recipe, truth):
    submission = read_table(recipe.work / "submission.txt")
    assert submission.keys() == truth.keys()
    references = {key: load_language(lang).normalise(text) for key, (lang, text) in truth.items()}
    errors = sum(edit_distance(words, submission[key].split()) for key, words in references.items())
    return 100 * errors / sum(map(len, references.values()))


def test_six_languages_give_a_submission(tmp_path):
    recipe, truth = tiny_mucs(tmp_path, "gu hi mr or ta te", "--finetune", "false", "--subword-langs", "ta")
    recipe.run()
    assert recipe.figure("asr", "best", "all", "wer") < 40
    assert recipe.figure("lid", "calibrated", "all", "error") < 15
    assert blind_wer(recipe, truth) < 60


def test_both_tables_are_written_and_the_submitted_system_runs_on_nnet3(tmp_path):
    recipe, truth = tiny_mucs(tmp_path, "hi ta", "--subword-langs", "", "--workers", 1)
    recipe.run("--tables", "true")
    page = (recipe.work / "RESULTS.md").read_text()
    assert "BUT's ladder" in page
    assert "BUT's second table" in page
    assert "not run" not in page
    assert recipe.figure("asr", "with_fusion", "hi", "wer") < 60

    recipe.run("--system", "submitted", "--epochs", 10, "--tables", "false")
    assert "input-node name=ivector dim=512" in recipe.step("nnet3-am-info exp/chain/finetuned_hi/final.mdl")
    assert (recipe.work / "exp/chain/finetuned_hi/log/combine.1.log").exists()
    assert recipe.figure("asr", "best", "all", "wer") == recipe.figure("asr", "mbr", "all", "wer")
    assert recipe.figure("asr", "oracle", "all", "wer") < 85
    assert blind_wer(recipe, truth) < 100
