import gzip
from itertools import product

import pytest

from steps.lm.import_arpa import import_arpa
from steps.lm.train import train_lm
from tests.steps.lm.plain import Arpa, make_source, zipf_sentences
from utils.errors import UserError

# The trigram has neither its prefix nor its suffix.
CLEAN = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-0.5\ta\t-0.2
-0.6\tb\t-0.1
-99\t<s>\t-0.3
-0.7\t</s>
-2\t<unk>

\\2-grams:
-0.2\t<s> a\t-0.4
-0.3\tb </s>

\\3-grams:
-0.1\ta b a

\\end\\
"""
ODD = "\ufeffmade elsewhere\r\n" + (
    CLEAN.replace("ngram 1=5", "ngram  1 =  6")
    .replace("2=2", "2=3")
    .replace("<unk>", "<unk>\n-3 <UNK>")
    .replace("b </s>", "b </s>\n-1 <s> <s>")
    .replace("\t", "  ")
    .replace("\n", " \r\n")
)


def imported(tmp_path, text):
    (tmp_path / "in.arpa").write_bytes(text.encode())
    import_arpa(tmp_path / "in.arpa", tmp_path / "lm")
    return Arpa(tmp_path / "lm/lm.arpa.gz")


@pytest.mark.parametrize("text", [CLEAN, ODD, CLEAN.replace("\n", "\r")])
def test_harmless_variants_score_as_the_original_does(tmp_path, text):
    (tmp_path / "clean.gz").write_bytes(gzip.compress(CLEAN.encode()))
    original, ours = Arpa(tmp_path / "clean.gz"), imported(tmp_path, text)
    for sentence in map(" ".join, product(["a", "b", "<unk>"], repeat=4)):
        assert ours.sentence(sentence) == pytest.approx(original.sentence(sentence), rel=1e-4)


def test_rounding_above_zero_is_zero_and_an_endless_backoff_is_the_least(tmp_path):
    ours = imported(tmp_path, CLEAN.replace("-0.3\tb", "3.1e-08\tb").replace("b\t-0.1", "b\t-inf"))
    assert ours.prob["b", "</s>"] == imported(tmp_path, CLEAN.replace("-0.3\tb", "0\tb")).prob["b", "</s>"]


def test_our_own_arpa_comes_back_unchanged(tmp_path):
    train_lm([make_source(tmp_path / "text", zipf_sentences(0, 100))], tmp_path / "ours", order=4)
    import_arpa(tmp_path / "ours/lm.arpa.gz", tmp_path / "again")
    assert (tmp_path / "again/lm.arpa.gz").read_bytes() == (tmp_path / "ours/lm.arpa.gz").read_bytes()


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("-0.6\tb", "-0.6\t#0", "arpa:8: #0 is reserved"),
        ("a b a", "a b c", "arpa:18: c has no unigram"),
        ("-0.1\ta b a", "-0.1\ta b", "arpa:18: expected a log probability, 3 word"),
        ("-0.5", "0.5", "arpa:7: the log probability 0.5 is above 0"),
        ("-0.5", "nan", "arpa:7: expected"),
        ("2=2", "2=7", "declares 7 2-grams, and has 2"),
        ("\\end\\", "", "not a complete ARPA file"),
    ],
)
def test_faults_are_named_with_their_line(tmp_path, old, new, message):
    with pytest.raises(UserError, match=message):
        imported(tmp_path, CLEAN.replace(old, new))
