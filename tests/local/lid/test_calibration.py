import numpy as np
import pytest

from local.lid.first_pass import confusable_pairs, shortlist
from local.lid.identify import language_scores
from local.lid.scores.calibration import Calibration
from local.lid.scores.mbr_features import LanguageDecodes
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
    likelihoods = {lang: dict.fromkeys(truth, 0.0) for lang in LANGS}
    return LanguageDecodes(
        LANGS, dict.fromkeys(truth, 4.0), shares, dict.fromkeys(truth, LANGS), tokens, likelihoods
    ), truth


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


def test_the_likelihood_overrules_a_pooled_decode_that_dev_shows_to_be_unreliable():
    def decodes(seed):
        evidence, truth = invented_decodes(100, seed)
        dice = np.random.default_rng(seed)
        for utterance, lang in truth.items():
            hindi = float((lang == "hi") == (dice.random() < 0.8))
            evidence.shares[utterance] = {"hi": hindi, "or": 1 - hindi}
            # Each utterance has a level of its own, and one network's scores are higher throughout.
            level = dice.uniform(0, 500)
            for each in LANGS:
                evidence.tokens[each].clear()
                evidence.likelihoods[each][utterance] = level + 60 * (each == lang) + 80 * (each == "or")
        return evidence, truth

    evidence, truth = decodes(1)
    choices = Calibration.fit(*decodes(0)).posteriors(evidence, list(truth)).argmax(axis=1)
    assert [LANGS[choice] for choice in choices] == list(truth.values())


def test_only_languages_that_dev_did_not_confuse_rule_each_other_out():
    def only(lang):
        return {each: float(each == lang) for each in ("hi", "mr", "ta")}

    truth = {f"{lang}{number}": lang for lang in ("hi", "mr", "ta") for number in range(200)}
    # One mistake in 400 is chance.
    found = truth | {"mr0": "hi", "mr1": "hi", "hi0": "mr", "ta0": "hi"}
    pairs = confusable_pairs({utterance: only(lang) for utterance, lang in found.items()}, truth)
    assert [shortlist(only(lang), pairs) for lang in ("hi", "mr", "ta")] == [["hi", "mr"], ["hi", "mr"], ["ta"]]
