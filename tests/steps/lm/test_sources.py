import bz2
import gzip
from collections import Counter
from xml.sax.saxutils import escape

import mwparserfromhell
import pytest

from steps.lm.frequent_words import frequent_words
from steps.lm.sources.cleaning import clean_sentences, split_sentences
from steps.lm.sources.folder import GAP, Source, write_word_list
from steps.lm.sources.wikipedia import _articles, dump_paragraphs, paragraphs
from steps.lm.text import prepare_text
from steps.lm.to_units import to_units
from steps.lm.train import train_lm
from tests.steps.lm.plain import Arpa, make_source
from utils.errors import UserError
from utils.language import load_language
from utils.words import to_words


def prepared(tmp_path, content, lang="cs", **options):
    (tmp_path / "input").write_bytes(content.encode() if isinstance(content, str) else content)
    prepare_text([tmp_path / "input"], tmp_path / "source", lang=lang, **options)
    return Source.load(tmp_path / "source")


def cleaned(lines, lang="cs"):
    return list(clean_sentences(lines, load_language(lang), Counter()))


def test_transcripts_lose_their_duplicates_unless_asked(tmp_path, capsys):
    text = "\ufeffa Dobrý den\r\n\r\nb\tdobrý\u00a0den.\r\nc <noise> ano\r\nd\r\n"
    assert list(prepared(tmp_path, text).sentences()) == ["dobrý den", "<noise> ano"]
    assert "1 duplicate sentences, 1 empty transcripts" in capsys.readouterr().out
    assert prepared(tmp_path, text, keep_duplicates=True).counts() == {"den": 2, "dobrý": 2, "<noise>": 1, "ano": 1}


@pytest.mark.parametrize(
    "sentences",
    [
        ["Přišel J. K. Tyl tzv. zadem 5. května.", "Řekl: „Ahoj!“", "Bylo 3.5 stupně?", "Ano"],
        ["वह आया।", "माँ हँस दीं।", "क्यों?", "ठीक है"],
    ],
)
def test_sentences_are_split_at_their_ends_only(sentences):
    assert [sentence.strip() for sentence in split_sentences(" ".join(sentences))] == sentences


def test_digits_symbols_and_other_scripts_leave_gaps():
    lines = ["Stálo to 20 % z ceny, řekl Иван Петров na www.idnes.cz včera.", "1 2 3 a", "Je to <s> #0 B2B a tak – dál"]
    assert cleaned(lines) == [
        f"stálo to {GAP} z ceny řekl {GAP} na {GAP} včera",
        f"je to {GAP} a tak dál",
    ]
    assert cleaned(["भारत में १९४७ से India आज़ाद है।"], "hi")[0].split()[:5] == ["भारत", "में", GAP, "से", GAP]


def test_no_ngram_joins_the_words_around_a_gap(tmp_path):
    source = prepared(tmp_path, "bylo nás 5 malých kluků", format="text")
    train_lm([source.folder], tmp_path / "lm")
    bigrams = {" ".join(ngram) for ngram in Arpa(tmp_path / "lm/lm.arpa.gz").prob if len(ngram) == 2}
    assert bigrams == {"<s> bylo", "bylo nás", "malých kluků", "kluků </s>"}


@pytest.mark.parametrize(
    "content",
    [
        "to 30\nje 20\nTo 5\n2x 9\nмир 3\n",
        '\ufeffWord,Count\r\n"to","35"\r\nje,20,\r\n',
        "slovo;počet\nto;35\nje;20\n",
        "     35 to\n     20 je\n",
        "to\t35.0\nje\t2e1\n",
    ],
)
def test_word_lists_as_people_save_them(tmp_path, content):
    assert prepared(tmp_path, content, format="counts").counts() == {"to": 35, "je": 20}


@pytest.mark.parametrize(
    "content, options, message",
    [
        ("to 3\nje\n", {"format": "counts"}, "input:2: expected a word and its count"),
        ("to 3\nje -1\n", {"format": "counts"}, "input:2: expected a word and its count"),
        ("to 3\nje 1,234\n", {"format": "counts"}, "input:2: is 1,234 a fraction, or thousands"),
        ("ano\nkůň\n".encode("cp1250"), {"format": "text"}, "input:2: the text is not UTF-8"),
        ("Только по-русски", {"format": "text"}, "no words of language cs"),
        ("<html></html>", {"format": "wikipedia"}, "not a MediaWiki dump"),
        (bz2.compress(b"<mediawiki></mediawiki>")[:-9], {"format": "wikipedia"}, "not a complete MediaWiki"),
    ],
)
def test_bad_input_is_named(tmp_path, content, options, message):
    with pytest.raises(UserError, match=message):
        prepared(tmp_path, content, **options)


def test_wordfreq_is_never_allowed_to_substitute_a_language(tmp_path):
    for lang in ("mr", "ml"):
        with pytest.raises(UserError, match=f"no list for {lang}"):
            frequent_words(tmp_path / lang, lang=lang)
    import wordfreq

    frequent_words(tmp_path / "hi", lang="hi", words=300)
    counts, expected = Source.load(tmp_path / "hi").counts(), wordfreq.get_frequency_dict("hi")
    assert counts["में"] / counts["और"] == pytest.approx(expected["में"] / expected["और"], rel=1e-4)
    assert all(map(load_language("hi").in_script, counts))


WIKITEXT = """{{Infobox|a={{b|[[c]]}}|d={{{e|}}}
|}}
'''Praha''' je [[Hlavní město|hlavní město]] u [[Vltava|řeky]]<ref name="a">Zdroj {{x}}</ref> a [[hrad]]u.<ref name=a/>
== Dějiny ==
[[Soubor:Most.jpg|náhled|Popis s [[odkaz]]em]]
Žije tu {{Počet}} lidí&nbsp;a <!-- skryto -->platí <math>x^{2}}</math> podle [https://a.cz úřadu].{{Fakt}} Je to tak.
{| class="wikitable"
|-
| buňka
pokračuje
|}
* bod seznamu
Konec [[nedokončen
[[Kategorie:Města| ]]
[[en:Prague]]"""
PROSE = [
    "praha je hlavní město u řeky a hradu",
    f"žije tu {GAP} lidí a platí {GAP} podle úřadu",
    "je to tak",
    "konec nedokončen",
]


def test_markup_goes_and_prose_stays():
    assert cleaned(paragraphs(WIKITEXT)) == PROSE


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda xml: bz2.compress(xml[:200]) + bz2.compress(xml[200:])])
def test_a_dump_gives_the_latest_text_of_its_articles(tmp_path, pack):
    def page(namespace, *texts, extra=""):
        revisions = "".join(f"<revision><text>{escape(text)}</text></revision>" for text in texts)
        return f"<page><ns>{namespace}</ns>{extra}{revisions}</page>"

    pages = page(1, "Diskuse") + page(0, "Jinam", extra="<redirect/>") + page(0, "") + page(0, "Staré", WIKITEXT)
    dump = f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">{pages}</mediawiki>'
    assert list(prepared(tmp_path, pack(dump.encode()), format="wikipedia").sentences()) == PROSE


@pytest.mark.parametrize("lang", ["cs", "hi", "mr", "or", "ta", "te"])
def test_real_pages_agree_with_a_full_parser(shared, lang):
    dump = shared / "mediawiki" / f"{lang}.xml.bz2"
    theirs = set()
    for wikitext in _articles(dump):
        theirs.update(" ".join(cleaned(mwparserfromhell.parse(wikitext).strip_code().split(), lang)).split())
    ours = [word for word in " ".join(cleaned(dump_paragraphs(dump), lang)).split() if word != GAP]
    assert len(ours) >= 3
    assert sum(word in theirs for word in ours) > 0.98 * len(ours)


def spelled(word):
    return "+ ".join(word)


def test_units_join_back_into_the_words(tmp_path):
    (tmp_path / "table").write_text(f"ano\t{spelled('ano')}\nne\tne\nne\t{spelled('ne')}\n")
    source = make_source(tmp_path / "words", ["ano <noise> ne", "ne snad ano"])
    to_units(tmp_path / "table", source, tmp_path / "units")
    sentences = list(Source.load(tmp_path / "units").sentences())
    assert sentences == ["a+ n+ o <noise> ne", f"ne {GAP} a+ n+ o"]
    assert to_words(sentences[0].split()) == ["ano", "ne"]


def test_a_word_list_teaches_the_units_ngrams_with_tempered_counts(tmp_path):
    counts = {"kolo": 1600, "pes": 400, "les": 100}
    write_word_list(tmp_path / "list", counts)
    (tmp_path / "table").write_text("".join(f"{word} {spelled(word)}\n" for word in counts))
    to_units(tmp_path / "table", tmp_path / "list", tmp_path / "units")
    words = Counter(to_words(" ".join(Source.load(tmp_path / "units").sentences()).split()))
    assert words == {"kolo": 4, "pes": 2, "les": 1}
    train_lm([tmp_path / "units"], tmp_path / "lm", order=4)
    arpa = Arpa(tmp_path / "lm/lm.arpa.gz")
    assert arpa(("k+", "o+", "l+"), "o") > 0.7
