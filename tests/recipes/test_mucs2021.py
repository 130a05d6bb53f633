import pytest

from steps.decoding.edit_distance import edit_distance
from tests.recipes.running import Recipe
from tests.synthetic.mucs import make_mucs
from utils.datadir import read_table
from utils.language import load_language

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def mucs(tmp_path_factory):
    """The recipe on six synthesised languages at both rates, and the blind set's truth."""
    folder = tmp_path_factory.mktemp("mucs")
    truth = make_mucs(folder / "corpus", train=60, test=6, blind=2)
    flags = ["--corpus", folder / "corpus", "--network", "test", "--speeds", "1.0", "--extractor-epochs", "0.1"]
    return Recipe("mucs2021", folder / "work", [*flags, "--nj", 1, "--subword-langs", "ta"]), truth


def blind_wer(recipe, truth):
    submission = read_table(recipe.work / "submission.txt")
    assert submission.keys() == truth.keys()
    references = {key: load_language(lang).normalise(text) for key, (lang, text) in truth.items()}
    errors = sum(edit_distance(words, submission[key].split()) for key, words in references.items())
    return 100 * errors / sum(map(len, references.values()))


def test_our_best_system_writes_both_tables_and_a_submission(mucs):
    recipe, truth = mucs
    recipe.run("--tables", "true")
    page = (recipe.work / "RESULTS.md").read_text()
    assert "BUT's ladder" in page
    assert "BUT's second table" in page
    assert "not run" not in page
    assert recipe.figure("asr", "best", "all", "wer") < 60
    assert recipe.figure("lid", "calibrated", "all", "error") < 20
    assert blind_wer(recipe, truth) < 70


def test_the_submitted_system_runs_on_nnet3_with_x_vectors(mucs):
    recipe, truth = mucs
    recipe.run("--system", "submitted", "--epochs", 8)
    assert "input-node name=ivector dim=512" in recipe.step("nnet3-am-info exp/chain/finetuned_hi/final.mdl")
    assert (recipe.work / "exp/chain/finetuned_hi/log/combine.1.log").exists()
    assert recipe.figure("asr", "best", "all", "wer") == recipe.figure("asr", "mbr", "all", "wer")
    assert recipe.figure("asr", "oracle", "all", "wer") < 80
    assert blind_wer(recipe, truth) < 100
