import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steps.decoding.lattices import Weights
from steps.wer.edit_distance import edit_distance
from steps.wer.error_counts import Aligned, bootstrap_interval
from steps.wer.sclite import edit_operations
from utils.errors import UserError
from utils.files import ROOT, write_lines
from utils.jobs import output_of, q

sentences = st.lists(st.sampled_from(["a", "A", "{", "/", "(b)", "}", "@", "č", "Č", "*"]), max_size=8)


@settings(max_examples=20)
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=10))
def test_sclite_takes_markup_and_case_as_plain_words(pairs):
    for (reference, hypothesis), edits in zip(pairs, edit_operations(*zip(*pairs, strict=True)), strict=True):
        wanted, given = iter(reference), iter(hypothesis)
        aligned = [(next(wanted) if e != "I" else None, next(given) if e != "D" else None) for e in edits]
        assert [left == right for left, right in aligned] == [edit == "C" for edit in edits]
        assert [*wanted, *given] == []


@settings(max_examples=10)
@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=10))
def test_edit_distance_equals_kaldis(tmp_path, pairs):
    pairs = [*pairs, (["a"], [])]
    for side in (0, 1):
        write_lines(tmp_path / str(side), (f"u{index} {' '.join(pair[side])}" for index, pair in enumerate(pairs)))
    kaldi = output_of(f"compute-wer --text ark:{q(tmp_path)}/0 ark:{q(tmp_path)}/1")
    assert sum(edit_distance(*pair) for pair in pairs) == int(kaldi.split()[3])


def score(folder, reference, hypothesis):
    (folder / "ref").write_bytes(reference.encode())
    (folder / "hyp").write_bytes(hypothesis.encode())
    command = [ROOT / "steps/score.py", "--lang", "tr", "ref", "hyp", "out"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def test_both_sides_are_normalised_and_a_missing_utterance_counts_as_empty(tmp_path):
    done = score(tmp_path, "\ufeffb\tIŞIK, İyi! <noise>\r\na bir iki\r\nc üç\r\n", "b ışık iyi\na bir on iki\n")
    assert done.stdout == "%WER 40.00 [ 2 / 5, 1 ins, 1 del, 0 sub ]\n"
    assert "such as c" in done.stderr


def test_a_hypothesis_with_no_reference_is_refused(tmp_path):
    done = score(tmp_path, "a bir\n", "z bir\n")
    assert done.returncode == 1
    assert "such as z" in done.stderr


def test_readings_of_one_sentence_are_resampled_together():
    rows = [Aligned(f"u{index}", f"s{index}", "", "CS"[index % 2]) for index in range(400)]
    assert bootstrap_interval(rows) == pytest.approx((45.1, 54.9), abs=0.6)
    low, high = bootstrap_interval([row._replace(reference=f"s{index % 10}") for index, row in enumerate(rows)])
    assert high - low > 50
    assert bootstrap_interval(rows, rows) == (0, 0)


def test_weights_that_are_not_numbers_never_reach_a_command(tmp_path):
    Weights("10$(false)").save(tmp_path)
    with pytest.raises(UserError, match="other than numbers"):
        Weights.load(tmp_path)
