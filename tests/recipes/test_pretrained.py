import json
import shutil

import pytest

from tests.recipes.running import Recipe

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def pretrained(tiny, tmp_path_factory):
    work = tmp_path_factory.mktemp("pretrained") / "work"
    shutil.copytree(tiny.work, work, symlinks=True)
    recipe = Recipe(tiny.name, work, [*tiny.flags, "--encoder", "openai/whisper-tiny", "--encoder-epochs", 3])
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
    others = pretrained.redone - {"exp/checked/encoder:check"}
    assert not [name for name in others if not name.endswith(":encode") and "report" not in name]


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
    said = pretrained.step(f"polyspot transcribe {tmp_path}/model $(sed -n '1s/^[^ ]* //p' data/nl/test/wav.scp)")
    first = (pretrained.work / "data/nl/test/text").read_text().splitlines()[0].split()[1:]
    assert len(set(first) & set(said.split())) >= len(set(first)) / 2


def test_features_that_were_not_encoded_are_refused(pretrained):
    line = "steps/features.py data/cs/train && cd pretrained && "
    line += "steps/decode.py exp/graph/tree/cs/closed data/cs/train exp/chain/multi exp/refused"
    assert "run steps/encoder/encode.py" in pretrained.step(line, status=1)
