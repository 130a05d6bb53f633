import json
import re
import shutil

import pytest

from local.model.api import Model
from tests.recipes.running import Recipe
from utils.datadir import read_table

pytestmark = pytest.mark.slow
WORDS = "exp/pretrained_lid/test/by_calibrated/text"


@pytest.fixture(scope="module")
def pretrained(tiny, tmp_path_factory):
    work = tmp_path_factory.mktemp("pretrained") / "work"
    shutil.copytree(tiny.work, work, symlinks=True)
    recipe = Recipe(
        tiny.name,
        work,
        [*tiny.flags, "--encoder", "openai/whisper-tiny", "--encoder-epochs", 3, "--fuse-front-ends", "true"],
    )
    recipe.redone = recipe.redone_by()
    return recipe


@pytest.mark.parametrize("lang", ["cs", "nl"])
@pytest.mark.parametrize("system", ["pretrained", "pretrained_with_filter_banks"])
def test_it_recognises(pretrained, system, lang):
    assert pretrained.figure("asr", system, lang, "wer") < 35


def test_it_searches(pretrained):
    assert pretrained.figure("kws", "pretrained", "cs", "mtwv") > 0.3
    assert pretrained.figure("std", "pretrained", "cs", "map", subset="spoken") > 0.3


def test_the_filter_bank_system_stays_as_it_was(tiny, pretrained):
    assert pretrained.figure("asr", "best", "all", "wer") == tiny.figure("asr", "best", "all", "wer")
    assert not [name for name in pretrained.redone if not re.search("pretrained|encode|report", name)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--encoder", "openai/whisper-tiny", "--encoder-layers", 9], "has layers 1 to 4"),
        (["--outside-recogniser", "no such model"], "can't load the model no such model"),
    ],
)
def test_a_wrong_model_is_refused_before_any_stage(tiny, tmp_path, flags, message):
    printed = Recipe(tiny.name, tmp_path, tiny.flags).run(*flags, status=1)
    assert message in printed
    assert "== Stage" not in printed


def test_a_rerun_does_no_work(pretrained):
    assert "again, because" not in pretrained.run()


def test_the_exported_model_transcribes(pretrained, tmp_path):
    shutil.copytree(pretrained.work / "pretrained/model", tmp_path / "model")
    assert json.loads((tmp_path / "model/encoder/encoder.json").read_text())["layers"] == [2, 3, 4]
    assert {path.name for path in (tmp_path / "model/chain").iterdir()} == {"multi", "multi_2"}
    clips, recipes = (read_table(pretrained.work / name) for name in ("data/multi/test/wav.scp", WORDS))
    transcripts = Model(tmp_path / "model").transcribe_all(clips.values())
    assert [each.text for each in transcripts] == [recipes[key] for key in clips]


def test_the_filter_bank_system_can_be_left_out(pretrained, tmp_path):
    work = shutil.copytree(pretrained.work, tmp_path / "work", symlinks=True)
    for name in ("exp/chain/multi", "exp/outputs/multi", "model"):
        shutil.rmtree(work / name)
    alone = Recipe(pretrained.name, work, [*pretrained.flags, "--fuse-front-ends", "false"])
    alone.run("--filter-bank-system", "false")
    assert not (work / "exp/chain/multi").exists()
    assert alone.figure("asr", "pretrained", "all", "wer") < 35
    assert "\tbest\t" not in (work / "results.tsv").read_text()


def test_features_that_were_not_encoded_are_refused(pretrained):
    line = "steps/features.py data/cs/train && "
    line += "steps/decode.py exp/graph/tree/cs/closed data/cs/train exp/chain/pretrained_multi exp/refused"
    assert "run steps/encoder/encode.py" in pretrained.step(line, status=1)
