import unicodedata
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from local.subwords.score import common_morphs, measure
from local.subwords.segmenters.syllables import learn_syllables
from local.subwords.words.letters import cut, letters
from local.subwords.words.vowels import guess_vowels
from local.subwords.words.wordlists import gold_morph_length, normalise_analyses, read_analyses, read_counts
from utils.errors import UserError
from utils.language import load_language

CZECH = load_language("cs")
morph_lists = st.lists(st.sampled_from("abc"), max_size=6).map(tuple)


@given(st.text("ae\u0301\u030cകഷാ്ംကါ", min_size=1), st.data())
def test_no_cut_parts_a_letter_from_its_marks(word, data):
    pieces = cut(word, data.draw(st.sets(st.integers(0, len(word)))))
    assert "".join(pieces) == word == "".join(letters(word))
    assert not any(unicodedata.category(piece[0]).startswith("M") for piece in pieces[1:])


@pytest.mark.parametrize(
    "content",
    ["pes 3\nkočka 5\n", "\ufeffPes\t3\r\n\r\nkoc\u030cka\t5\r\n", "pes,3\nkočka;5\n<unk> 9\n", "  3 pes\n  5 kočka\n"],
)
def test_word_lists_as_people_save_them(tmp_path, content):
    (tmp_path / "words").write_text(content, newline="")
    assert list(read_counts(tmp_path / "words", CZECH).items()) == [("kočka", 5), ("pes", 3)]


@pytest.mark.parametrize("content", ["pes,3\nkočka,5,000\n", "pes\t3\tnoun\nkočka\t5\tnoun\n"])
def test_counts_that_could_be_misread_are_refused(tmp_path, content):
    (tmp_path / "words").write_text(content)
    with pytest.raises(UserError, match=r"words:[12]: expected a word and its count"):
        read_counts(tmp_path / "words", CZECH)


def test_both_gold_formats_read_alike(tmp_path):
    (tmp_path / "sigmorphon").write_text("adresátů\tadres @@át @@ů\t110\npes\tpes\npes\tpe @@s\n")
    (tmp_path / "challenge").write_text("adresátů\tadres:adresa_N át:at_s ů:+GEN ~:+PL\npes\tpes:pes_N, pe:a s:b\n")
    for name in ("sigmorphon", "challenge"):
        assert read_analyses(tmp_path / name) == {"adresátů": [("adres", "át", "ů")], "pes": [("pes",), ("pe", "s")]}
        assert gold_morph_length(tmp_path / name) == 11 / 4


@pytest.mark.parametrize("line", ["kočka", "kočka\t12", "x" * 400 + "\tx"])
def test_a_line_that_is_not_gold_is_named(tmp_path, line):
    (tmp_path / "gold").write_text(f"pes\tpes\n{line}\n")
    with pytest.raises(UserError, match="gold:2"):
        read_analyses(tmp_path / "gold")


def test_gold_cuts_survive_normalisation():
    gold = {"Koc\u030cky": [("Koc\u030c", "k", "y")], "státi (se)": [("stá", "ti", "(se)")], "psi": [("pes", "i")]}
    expected = {"kočky": [("koč", "k", "y")], "státi": [("stá", "ti")], "se": [("se",)]}
    assert normalise_analyses(gold, CZECH) == (expected, ["psi\tpes i"])


@given(morph_lists, morph_lists)
def test_common_morphs_against_the_recursive_definition(guess, gold):
    @cache
    def longest(a, b):
        if not a or not b:
            return 0
        return 1 + longest(a[1:], b[1:]) if a[0] == b[0] else max(longest(a[1:], b), longest(a, b[1:]))

    assert common_morphs(guess, gold) == longest(guess, gold)


def test_morph_f_is_pooled_over_words():
    result = measure([(("ab", "c"), [("a", "b", "c")]), (("x", "y"), [("xy",), ("x", "y")])])
    assert (result.words, result.right_words) == (2, 1)
    assert result.f == pytest.approx(100 * 2 * (3 / 4) * (3 / 5) / (3 / 4 + 3 / 5))


def test_syllables_take_the_longest_onset_unless_they_are_marked():
    words = [list("strana"), list("pas"), list("ana"), list("oko")]
    rules = learn_syllables(words, {"p a s t r a": [0, 4]})
    assert rules.starts(list("sestra")) == [0, 2]
    assert rules.starts(list("kantor")) == [0, 3]
    assert rules.starts(list("pastra")) == [0, 4]
    assert rules.starts(["v", "l\u0329", "n", "a"]) == [0, 2]
    assert rules.starts(["a", "u\u032f", "t", "o"]) == [0, 2]
    assert rules.starts(list("pst")) == [0]


def test_vowels_of_letters_that_are_not_ipa():
    words = ["мама", "молоко", "корова", "ворона", "канал", "лампа", "парк", "нора", "повар"]
    assert guess_vowels(words) == set("ао")
    assert learn_syllables(words, {}).starts("колонка") == [0, 2, 5]
