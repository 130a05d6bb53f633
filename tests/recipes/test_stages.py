import csv
import re
import subprocess
from itertools import pairwise

import pytest

from utils.ctm import read_ctm
from utils.datadir import read_table, write_table
from utils.files import ROOT


@pytest.mark.parametrize("lang", ["cs", "nl"])
@pytest.mark.parametrize("system", ["best_closed", "best"])
def test_the_model_has_learnt(tiny, system, lang):
    # The sentences are random words, so the LM alone gets over 90.
    assert tiny.figure("asr", system, lang, "wer") < 35
    assert tiny.figure("asr", "gmm", lang, "wer", "dev") < 50


def test_keywords_are_found(tiny):
    assert tiny.figure("kws", "best", "cs", "mtwv") > 0.3


def test_the_language_is_found(tiny):
    # Two of the 32 utterances are silent.
    assert tiny.figure("lid", "calibrated", "all", "error") < 10
    with (tiny.work / "exp/lid/test/by_calibrated/scores.tsv").open() as stream:
        posteriors = {row["utterance"]: float(row["cs"]) for row in csv.DictReader(stream, delimiter="\t")}
    assert len(posteriors) == 32
    assert posteriors["cs-silent"] == posteriors["cs-empty"] == 0.5


def test_silent_and_empty_audio_are_scored_as_empty_output(tiny):
    text = read_table(tiny.work / "exp/score/cs/multi_closed/test_words/text")
    assert text["silent"] == text["empty"] == ""


def middles(words):
    return {(key, word.word, round((word.start + word.end) / 2, 2)) for key in words for word in words[key]}


@pytest.mark.parametrize("system", ["multi_closed", "multi_closed_units"])
def test_words_are_found_at_the_time_that_they_were_said(tiny, tiny_corpus, system):
    said = read_ctm([tiny_corpus / "cs/test.ctm"])
    found = middles(read_ctm([tiny.work / f"exp/score/cs/{system}/test_words/ctm"]))
    timely = [
        1 for key, text, time in found for w in said[key] if w.word == text and w.start - 0.1 < time < w.end + 0.1
    ]
    assert len(timely) > 0.6 * sum(map(len, said.values()))


def test_a_tail_is_aligned_to_silence(tiny_copy, tiny_corpus):
    tiny_copy.step("steps/gmm/ctm.py data/multi/train_sp exp/chain/lats exp/times")
    aligned, said = read_ctm([tiny_copy.work / "exp/times/ctm"]), read_ctm([tiny_corpus / "nl/train.ctm"])
    lateness = sorted(abs(aligned[f"nl-{key}"][-1].end - words[-1].end) for key, words in said.items())
    assert lateness[int(0.9 * len(lateness))] < 0.3


def test_a_rerun_does_no_work_and_gives_the_same_results(tiny_copy):
    results = (tiny_copy.work / "results.tsv").read_text()
    assert tiny_copy.redone_by() == set()
    assert sorted((tiny_copy.work / "results.tsv").read_text().splitlines()) == sorted(results.splitlines())


def test_nothing_is_exported_from_an_earlier_training_and_going_back_to_it_is_free(tiny_copy):
    stamps, wer = tiny_copy.stamps(), tiny_copy.figure("asr", "best", "cs", "wer")
    assert "Stage 7 is out of date" in tiny_copy.run("--stage", 6, "--stop-stage", 6, "--epochs", 0.03)
    assert "Run with --stage 7" in tiny_copy.run("--stage", 13, status=1)
    tiny_copy.run("--epochs", "default")
    assert tiny_copy.stamps() == stamps and tiny_copy.figure("asr", "best", "cs", "wer") == wer
    assert "out of date" not in (tiny_copy.work / "report.html").read_text()


def test_a_changed_test_transcript_redoes_no_features_training_or_decode(tiny_copy):
    path = tiny_copy.work / "data/nl/test/text"
    write_table(path, dict.fromkeys(read_table(path), "anders"))
    redone = tiny_copy.redone_by("--stop-stage", 7)
    assert redone == {
        "data/multi/test:pool",
        "exp/lm/nl:evaluate_lm",
        "exp/score/nl/multi_closed:evaluate",
        "exp/score/nl/best_closed:choose",
        "exp/score/nl/chosen:choose",
    }
    assert tiny_copy.figure("asr", "best_closed", "nl", "wer") > 100


def test_lattices_that_a_decode_with_more_graphs_has_replaced_are_scored_again(tiny_copy):
    decode = "steps/decode.py --beam 8 exp/graph/tree/cs/closed"
    score = "steps/evaluate.py --lang cs --system trial data/cs/dev exp/trial/closed exp/trial_score"
    tiny_copy.step(f"{decode} data/cs/dev exp/chain/multi exp/trial/closed; {score}")
    said = tiny_copy.step(f"{decode} exp/graph/tree/cs/phone data/cs/dev exp/chain/multi exp/trial; {score}")
    assert "evaluate: exp/trial_score again" in said


def test_transcripts_of_other_audio_fail_the_check(tiny_copy):
    path = tiny_copy.work / "data/multi/train_sp/text"
    text = read_table(path)
    dutch = [key for key in text if "nl-" in key]
    write_table(path, text | {key: text[other] for key, other in pairwise(dutch)})
    line = "steps/gmm/check.py data/multi/train_sp data/multi/lang exp/gmm/mono exp/chain/lats exp/gmm/check"
    assert re.search(r"too poor to train on:\n  nl: \d+% of the transcripts fit", tiny_copy.step(line, status=1))


def test_the_stages_are_listed_and_bad_flags_refused_before_any_work(tmp_path):
    def run(*flags):
        return subprocess.run([ROOT / "run.sh", "--work", tmp_path / "work", *flags], capture_output=True, text=True)

    assert "6\tTrain the multilingual LF-MMI model" in run("--list").stdout
    assert "--stop-stage" in run("--help").stdout
    for flags, cause in [
        (["--stag", "1"], "no flag --stag"),
        (["--root", "/"], "no flag --root"),
        (["--stage", "x"], "takes a number"),
        (["--use-gpu", "yes"], "true or false"),
        (["--engine", "tf"], "torch nnet3"),
        (["--search-beam", "9,5"], "takes a number"),
        (["--recogniser", "finetuned_open"], "needs --finetune"),
        (["--encoder", "whisper-small"], "Hugging Face name"),
        (["--wikipedia", "absent"], "does not exist"),
    ]:
        assert cause in run(*flags).stderr
    assert not (tmp_path / "work").exists()
