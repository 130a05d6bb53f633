import unicodedata
from dataclasses import asdict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from utils.errors import UserError
from utils.files import ROOT
from utils.language import TAGS, Language, language_file, load_language
from utils.words import CONTINUES, as_token, tag, to_words

CODES = sorted(path.stem for path in (ROOT / "conf/lang").glob("*.toml"))
LANGUAGES = {code: load_language(code) for code in [*CODES, "xx"]}
AWKWARD = [*"Iİıiß'’-+:#<> Σς\u0307\u0301\u200b\u200c\u200d\u00ad\u00a0\ufeffﬁＡｶﾞअाेैक़रന്ൻത্তกา", "<unk>", "<NOISE>"]
texts = st.lists(st.sampled_from(AWKWARD) | st.characters(exclude_categories=["Cs"]), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("code", "text", "words"),
    [
        ("cs", "\ufeffŽluťoučký\u00a0kůň,\t(ano)—ne!\r", "žluťoučký kůň ano ne"),
        ("cs", "ku\u030an\u030c po\u200bma\u00adlu", "kůň pomalu"),
        ("nl", "’t Zo’n 'auto's' zee-egel ĲS", "t zo'n auto's zee egel ijs"),
        ("tr", "IŞIK İSTANBUL’da I\u0307Z", "ışık istanbul'da iz"),
        ("xx", "İZ IZ", "iz iz"),
        ("hi", "\u095bरा ज\u093cरा। किताबें क्\u200dष अाम", "ज\u093cरा ज\u093cरा किताबें क्ष आम"),
        ("mr", "दुसर्\u200dया दुसऱ्या", "दुसऱ्या दुसऱ्या"),
        ("ml", "അവന്\u200d അവൻ അവന്\u200c", "അവൻ അവൻ അവന്"),
        ("ta", "க\u0bc6\u0bbeடு", "க\u0bcaடு"),
        ("ja", "ｺｰﾋｰ、ﾃﾞｽ。", "コーヒー デス"),
        ("xx", "น้ำ\u200bดี", "น้ำ ดี"),
        ("xx", "a<UNK>b <noise>, <s> c+d cs:e #0", "a <unk> b <noise> c d cs e 0"),
        ("nl", "zoʼn zoʻn zo′n zoꞌn zo＇n ʼt", "zo'n zo'n zo'n zo'n zo'n t"),
        (
            "hi",
            "ज\u093f\u093cद गाड\u0940\u0902\u093c ह\u0902\u0948",
            "ज\u093c\u093fद गाड\u093c\u0940\u0902 ह\u0948\u0902",
        ),
        ("xx", "ท\u0e48\u0e35 น\u0e4d\u0e49\u0e32 น\u0e33\u0e49", "ท\u0e35\u0e48 น\u0e49\u0e33 น\u0e49\u0e33"),
        ("xx", "tie\u0301\u0302ng a\u0301\u0303", "tiếng ã\u0301"),
        ("xx", "Mi˧do˩, la˥˩!", "mi˧do˩ la˥˩"),
    ],
)
def test_spellings(code, text, words):
    assert LANGUAGES[code].normalise(text) == words.split()


@settings(max_examples=1000)
@given(st.sampled_from(sorted(LANGUAGES)), texts)
def test_words_are_plain_and_stay_as_they_are(code, text):
    normalise = LANGUAGES[code].normalise
    words = normalise(text)
    assert normalise(" ".join(words)) == words
    assert normalise(unicodedata.normalize("NFD", text)) == words
    assert all(word in TAGS or (word.split() == [word] and not set(word) & set("+:#<")) for word in words)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a [noise] b [background noise] {breath} <SPOKEN_NOISE> <sil>", "a <noise> b <noise> <noise> <unk>"),
        ("a [smích], b {jméno} ((asi ne)) <dítě pláče>", "a <noise> b <unk> <unk> <unk>"),
        ("a (laughs) b (inaudible 00:12) (.) (0.5) (???) *coughs* （笑）", "a <noise> b <unk> <unk> <noise> <noise>"),
        ("a (tedy ne) slov[o] žák(yně) (to [noise] ne) a[noise]", "a tedy ne slov o žák yně to <noise> ne a <noise>"),
        ("a < b > c <se˩> [lo˧ ʝi˧]", "a b c se˩ lo˧ ʝi˧"),
    ],
)
def test_annotations_are_not_words(text, words):
    assert LANGUAGES["cs"].normalise(text) == words.split()


SIGNS = Language("xx", letters=["+", "!a", "a:", "a/a", "#", "<", "ʻ", "7"], inside_words="'=")


def test_a_sign_is_a_letter_in_its_places():
    text = "Ik+, +ya + !Gau! :ka: /a/b/ #khoa <ab ‘ala mo'a ni=ka= me7a 10:30 #0 <unk>"
    assert " ".join(SIGNS.normalise(text)) == "ik+ +ya + !gau ka: a/b #khoa <ab ʻala moʻa ni=ka me7a 10 30 0 <unk>"
    assert all(map(SIGNS.in_script, ["ik+", "+", "me7a", "7aw", "ni=ka"]))
    assert not any(map(SIGNS.in_script, ["7", "me8a", "<unk>"]))


@settings(max_examples=500, derandomize=True)
@given(st.lists(st.sampled_from([*"ab+!:/#<>ʻ'=70 ＋", "<unk>", "eps"]), max_size=10).map("".join))
def test_words_with_signs_come_back_from_tokens_and_units(text):
    words = SIGNS.normalise(text)
    assert SIGNS.normalise(" ".join(words)) == words
    words = [word for word in words if word not in TAGS]
    units = [as_token(letter) + CONTINUES * (n < len(w)) for w in words for n, letter in enumerate(w, 1)]
    whole = list(map(as_token, words))
    assert to_words(whole) == to_words([tag("xx", token) for token in whole]) == to_words(units) == words
    assert not any(token[0] in "#<" for token in whole)


def test_a_saved_language_keeps_its_rule():
    assert Language.from_saved(asdict(SIGNS)) == SIGNS
    first = Language.from_saved({"code": "xx", "inside_words": "'", "replace": {}})
    text = "la˥do ज\u093f\u093cद moʼa mo’a {cough} [noise]"
    assert first.normalise(text) == ["la", "do", "ज\u093f\u093cद", "moʼa", "mo'a", "cough", "<noise>"]


@pytest.mark.parametrize(
    ("code", "own", "foreign"),
    [
        ("cs", "kůň it's", "mp3 москва <unk> 7"),
        ("hi", "किताबें", "book १२ ા ा"),
        ("ja", "コーヒー の", "日本"),
        ("xx", "да a", "a1"),
    ],
)
def test_in_script(code, own, foreign):
    assert all(map(LANGUAGES[code].in_script, own.split()))
    assert not any(map(LANGUAGES[code].in_script, foreign.split()))


@pytest.fixture
def own_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conf/lang").mkdir(parents=True)
    return tmp_path / "conf/lang/cs.toml"


def test_the_users_own_file_wins(own_file):
    own_file.write_bytes('\ufeffkeep_case = true\r\n\r\ninside_words = "-"\r\n[replace]\r\n"w" = "v"\r\n'.encode())
    assert load_language("cs").normalise("Ewa's je-li") == ["Eva", "s", "je-li"]
    assert language_file("nl") == ROOT / "conf/lang/nl.toml"
    assert language_file("xx") is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('\n\nscript = ["Latin"]', "cs.toml:3: script is not a setting"),
        ('scripts = "Latin"', "must be a list"),
        ('scripts = ["Klingon"]', "not a Unicode script"),
        ("\nname = Czech", "line 2"),
        ("format = 2", "format 2"),
        ('inside_words = "- "', "cannot hold"),
        ('letters = ["+7"]', "cs.toml:1: '.7' is not one sign"),
        ('brackets = ["("]', "not a pair of brackets"),
        ('[replace]\n"a" = "aa"', "its own replacement"),
        ('[replace]\n"a" = "b"\nespeak = "cs"', "cs.toml:3: espeak must come before"),
    ],
)
def test_a_faulty_file_is_explained(own_file, content, message):
    own_file.write_text(content)
    with pytest.raises(UserError, match=message):
        load_language("cs")


def test_a_code_with_a_region_falls_back_on_its_language(own_file):
    assert [load_language(code).espeak for code in ("tr-TR", "tr_CY", "tr-150", "hi-Latn")] == ["tr", "tr", "tr", ""]
    own_file.with_name("tr-CY.toml").write_text('name = "Cypriot"')
    assert load_language("tr-CY").name == "Cypriot"


def test_a_code_is_not_a_path():
    with pytest.raises(UserError, match="not a language code"):
        load_language("../cs")
