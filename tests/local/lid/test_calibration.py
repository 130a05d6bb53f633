import numpy as np
import pytest

from local.lid.calibration import PRIOR_WEIGHTS, Calibration
from local.lid.evidence import Evidence
from local.lid.identify import language_scores
from utils.ctm import TimedWord

LANGS = ["hi", "or"]


def invented_decodes(count, seed):
    """The small vocabulary is always confident, and drops foreign speech as silence. The pooled decode is no help."""
    dice = np.random.default_rng(seed)
    truth = {f"u{index:03}": LANGS[index % 2] for index in range(count)}

    def words(number, confidence):
        return [
            TimedWord("w", at * 0.4, at * 0.4 + 0.4, confidence + dice.uniform(-0.05, 0.05)) for at in range(number)
        ]

    tokens = {
        "hi": {u: words(10, 0.8 if lang == "hi" else 0.6) for u, lang in truth.items()},
        "or": {u: words(10 if lang == "or" else 4, 0.92) for u, lang in truth.items()},
    }
    shares = {u: dict.fromkeys(LANGS, 0.5) for u in truth}
    return Evidence(LANGS, dict.fromkeys(truth, 4.0), shares, dict.fromkeys(truth, LANGS), tokens), truth


@pytest.fixture
def model(tmp_path):
    Calibration.fit(*invented_decodes(60, seed=0)).save(tmp_path)
    return tmp_path


def test_calibration_is_right_where_confidence_alone_is_wrong(model):
    evidence, truth = invented_decodes(40, seed=1)

    def errors(method):
        choices = np.argmax(language_scores(method, evidence, truth, model), axis=1)
        return sum(LANGS[choice] != lang for choice, lang in zip(choices, truth.values(), strict=True))

    assert (errors("mbr"), errors("calibrated"), errors("oracle")) == (20, 0, 0)


def test_a_language_that_is_ruled_out_needs_no_decode_and_silence_gets_even_odds(model):
    evidence, _ = invented_decodes(2, seed=1)
    evidence.shortlists["u000"] = ["or"]
    evidence.speech_seconds["u001"] = 0
    evidence.tokens["hi"].clear()
    assert Calibration.load(model).posteriors(evidence, ["u000", "u001"]).tolist() == [[0, 1], [0.5, 0.5]]


def test_a_rival_is_decoded_only_if_its_decode_could_make_it_win(model):
    one_sided, even = {"hi": 1.0, "or": 0.0}, {"hi": 0.5, "or": 0.5}
    learnt = Calibration.load(model)
    assert learnt.contenders(one_sided, LANGS) == LANGS
    voting = Calibration(LANGS, learnt.means, learnt.deviations, np.tile(PRIOR_WEIGHTS, (2, 1)) + 0.02)
    assert voting.contenders(one_sided, LANGS) == ["hi"]
    assert voting.contenders(even, LANGS) == LANGS
    assert voting.contenders(one_sided, ["or"]) == ["or"]
