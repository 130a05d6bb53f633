"""Files as web pages, word processors and spreadsheets leave them: the right value, or the cause."""

import gzip
import unicodedata
from collections import Counter

import pytest

from local.corpora.sources.table import read_source_table
from local.search.nist.formats import Excerpt, Lexeme
from local.search.nist.keywords import read_keywords
from local.search.nist.reference import Reference
from local.subwords.words.wordlists import word_on
from steps.acoustics.settings import FeatureSettings
from steps.lexicon.dictionary import read_dictionary
from steps.lm.sources.cleaning import clean_sentences
from steps.lm.sources.word_list import read_word_list
from steps.wer.error_counts import Aligned, read_alignments, write_alignments
from utils.errors import UserError
from utils.files import numbered_lines
from utils.language import language_from, load_language, read_settings
from utils.problems import Problems

CZECH = load_language("cs")
FEATURES = "rate = 16000\nbins = 40\nlow_hz = 20\nhigh_hz = 7600.0\n"


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "input").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "input"

    return save


def table(path):
    problems = Problems()
    rows = list(read_source_table(path, problems))
    problems.report(path)
    return rows


def dictionary(path):
    return read_dictionary(path, CZECH, Problems())


def counts(path):
    return dict(read_word_list(path))


def language(path):
    return language_from("xx", read_settings(path))


def lines(path):
    return list(numbered_lines(path))


@pytest.mark.parametrize(
    "text",
    [
        "<b>Dobrý</b> den&nbsp;pane",
        "<P>D<I>obrý</I><br/>den</P><P>pane</P>",
        '<font color="#fff">Dobrý</font> <a href="a b.html">den</a><BR>pane',
        "<v Jan Novák><c.loud>Dobr&yacute;</c> den pane</v>",
        "&lt;i&gt;Dobrý den&lt;/i&gt; pane",
    ],
)
def test_html_leaves_no_words(text):
    assert CZECH.normalise(text) == ["dobrý", "den", "pane"]
    assert list(clean_sentences([text], CZECH, Counter())) == ["dobrý den pane"]


def test_tags_in_square_brackets_may_touch_punctuation_and_carry_a_time():
    words = CZECH.normalise("ano [inaudible 00:01:22], ne [laughter]. [background noise]")
    assert words == ["ano", "<unk>", "ne", "<noise>", "<noise>"]


def test_other_brackets_keep_their_words():
    assert CZECH.normalise("a < b > c <laugh/> <a cough> R&D") == ["a", "b", "c", "<noise>", "<noise>", "r", "d"]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (lines, r"{\rtf1\ansi ano}", "is rich text"),
        (lines, b"PK\x03\x04\x14\0\xff", "is a workbook"),
        (lines, gzip.compress(b"ano"), "is gzipped"),
        (table, "audio,text\na.wav,#NAME?", "spreadsheet has replaced.*\n.*input:2: text #NAME"),
        (dictionary, 'ano\ta n o\nden\t"d e n\nd ɛ n"\n', "input:3: a cell has a line break"),
        (counts, 'word,count\nden,"12,345"', "input:2: .*no thousands separator"),
        (counts, "den;12\u00a0345\nano;3", "input:1: .*no thousands separator"),
        (counts, 'count,word\n"12,345",den', "input:2: .*no thousands separator"),
        (counts, "den;12.345\nano;17", "input:1: is 12.345 a fraction, or thousands"),
        (counts, "1\tano\n2\tne\n3\tden", r"input:1: column 1 \(1\) is a rank"),
        (counts, "word,rank\nano,7\nne,2", r"input:2: column 2 \(rank\) is a rank"),
        (counts, "ano\tyes\t7\nne\tno\t2", r"column 1 \(ano\) and column 2 \(yes\)"),
        (counts, "ano\tn/a\nne\t2\nden\t7", "input:1: expected a word and its count"),
        (counts, "word,count\nano,many\nne,2\nden,7", "input:2: expected a word and its count"),
        (counts, "ano,12,5\nne,0,75", r"column 2 \(12\) and column 3 \(5\)"),
        (dictionary, "ano 0.5 a n o\nne n e\nyma 1 m a", "input:3: is 1 a phone, or a probability"),
        (read_keywords, "zlato\t\nšperky\tjewels\nano", "input:2: .*the second holds 'jewels'"),
        (read_keywords, "zlato,\nšperky,jewels\nano,", "input:2: .*the second holds 'jewels'"),
        (read_keywords, "1. zlato\n2. šperky", "a number before the keyword"),
        (read_keywords, "zlato 35\nšperky 2", "a count after the keyword"),
        (read_keywords, "1\tdobrý den\n2\tkočka", "several columns"),
        (read_keywords, "KW-001 dobrý den\nKW-002 kočka", "several columns"),
        (read_keywords, "dobrý den;checked\nkočka;new", "several columns"),
        (language, "\nname = “Czech”", "line 2.*straight quotes"),
        (language, 'name =\u00a0"Czech"', r"line 1.*\\xa0"),
        (FeatureSettings.from_toml, FEATURES.replace("40", '"40"'), "bins is '40'"),
        (FeatureSettings.from_toml, FEATURES.replace("40", "40.5"), "bins is 40.5"),
        (FeatureSettings.from_toml, FEATURES.replace("bins = 40", ""), "bins is missing"),
    ],
)
def test_what_would_be_misread_is_named(saved, read, content, message):
    with pytest.raises(UserError, match=message):
        read(saved(content))


def test_harmless_variants_give_the_right_value(saved):
    assert [(row.start, row.end) for row in table(saved("audio;start;end\na.wav;5,0E-01;1,5E+00"))] == [(0.5, 1.5)]
    assert counts(saved("sep=;\nword;count\nden;12.345\n;\nano;0.5\nne;2\n")) == {"den": 12.345, "ano": 0.5, "ne": 2}
    assert dictionary(saved('ano\t" a n o\nne\tn e_"\n')) == {"ano": [('"', "a", "n", "o")], "ne": [("n", 'e_"')]}
    assert FeatureSettings.from_toml(saved(f'\ufeffformat = "1"\r\n{FEATURES}')) == FeatureSettings(16000, 40, 20, 7600)
    settings = language(saved(unicodedata.normalize("NFD", '[espeak_words]\n"Čaj" = "a"\n[espeak_letters]\n"ů" = "u"')))
    assert (settings.espeak_words, settings.espeak_letters) == ({"čaj": "a"}, {"ů": "u"})


@pytest.mark.parametrize(
    "content",
    [
        "1\tano\t35\n2\tne\t12.5",
        "101\tano\tano\t35\n104\tne\tne\t12.5",
        "slovo;ipm\nano;35\nne;12,5",
        "ano 35\nne 12,5",
        "# Exported: 2020\nMy words\t\nano\t35\nne\t12.5\nTotal\t47.5",
        'My list 2020,,\nRank,Gloss,Word,Frequency,Zipf\n1,yes,ano,35,4.5\n2,"no, not",ne,"12,5",4',
    ],
)
def test_counts_are_found_among_other_columns(saved, content):
    assert counts(saved(content)) == {"ano": 35, "ne": 12.5}


@pytest.mark.parametrize(
    "content",
    [
        "yma\t1 m a\ny\t1\nmany\tm a n 1",
        "yma 1.0 1 m a\ny 1 1\nmany 0.5 m a n 1",
        "yma 1 1 m a\ny 1 1\nmany 1 m a n 1",
        "yma\t1\t0.5\t1\t1 m a\ny\t1\nmany\tm a n 1",
        "yma;1;m;a\ny;1;;\nmany;m;a;n;1",
        "yma\t1 m a\ta big house\ny\t1\ta\nmany\tm a n 1\tpure gold",
        "yma\tn\t1 m a\ny\ta\t1\nmany\tn\tm a n 1",
        "1\tyma\t1 m a\n2\ty\t1\n3\tmany\tm a n 1",
        "1 m a\tyma\n1\ty\nm a n 1\tmany",
        "slovo\tvýslovnost\nyma\t1 m a\ny\t1\nmany\tm a n 1",
    ],
)
def test_pronunciations_are_found_among_other_columns_and_1_is_a_phone(saved, content):
    assert dictionary(saved(content)) == {"yma": [("1", "m", "a")], "y": [("1",)], "many": [("m", "a", "n", "1")]}


@pytest.mark.parametrize(
    "content",
    [
        "zlato;\nano, pane;\n;",
        'id, keyword\n1, zlato\n2, "ano, pane"',
        'Keywords\nzlato\n"ano, pane"',
        'My list,\ngloss,Keyword\ngold,zlato\nnone,\n"yes, sir","ano, pane"',
    ],
)
def test_keywords_are_found_in_a_spreadsheet(saved, content):
    assert [keyword.text for keyword in read_keywords(saved(content)).keywords] == ["zlato", "ano, pane"]


@pytest.mark.parametrize("line", ["1\tden\t12", '"den","12"', "den;12;", "12,den", '"12";"den"'])
def test_a_spreadsheets_line_gives_its_word(line):
    assert word_on(line, "") == "den"


def test_a_reference_with_decomposed_accents_holds_the_keyword(saved):
    words = unicodedata.normalize("NFD", "dobrý večer").split()
    lexemes = [Lexeme("a", 1, at, at + 1, word) for at, word in enumerate(words)]
    reference = Reference([Excerpt("a", 1, 0, 9)], lexemes, read_keywords(saved("dobrý večer\nano, pane")))
    assert reference.counts == {"dobrý večer": 1}


def test_the_longest_utterance_can_be_read_back(tmp_path):
    words = " ".join(["ശരീരഭാഗങ്ങളിലേക്ക്"] * 10_000)
    write_alignments(tmp_path, rows := [Aligned("a", words, words, "C" * 10_000)])
    assert read_alignments(tmp_path) == rows


@pytest.mark.parametrize(
    "content", ["a\t/p e s/, /l e s/\nb\t/m a/", "a\tp e s; l e s\nb\tm a", "a [A] p e s\na [A] l e s\nb [] m a"]
)
def test_variants_in_one_cell_and_htks_printed_form_are_no_phones(saved, content):
    right = {"a": [("p", "e", "s"), ("l", "e", "s")], "b": [("m", "a")]}
    assert read_dictionary(saved(content), CZECH, Problems()) == right


@pytest.mark.parametrize("entry", ["{word} p e s (dog)", "{word} = p e s", "{word} -0.{n} p e s", "{word} p e s 1{n}"])
def test_a_column_that_only_spaces_set_off_is_refused(saved, entry):
    content = "\n".join(entry.format(word="a" * n, n=n) for n in range(1, 30))
    with pytest.raises(UserError, match=r":1: \S+ is no phone"):
        read_dictionary(saved(content), CZECH, Problems())


@pytest.mark.parametrize("content", ["pes - dog\nles - wood", "pes (dog)\nles (wood)", "pes ‘dog’\nles ‘wood’"])
def test_keywords_with_glosses_are_refused(saved, content):
    with pytest.raises(UserError, match="a gloss"):
        read_keywords(saved(content))


def test_antconcs_word_list(saved):
    content = "#Word Types: 2\n#Word Tokens: 19\n#Search Hits: 0\n1\t12\tpes\n2\t7\tles\n"
    assert list(read_word_list(saved(content))) == [("pes", 12), ("les", 7)]
