import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from utils.errors import UserError
from utils.files import ROOT
from utils.language import TAGS, language_file, load_language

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
        ("xx", "a<UNK>b <noise>, <s> c+d cs:e #0", "a <unk> b <noise> s c d cs e 0"),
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
        ('inside_words = "+"', "cannot hold"),
        ('[replace]\n"a" = "aa"', "its own replacement"),
        ('[replace]\n"a" = "b"\nespeak = "cs"', "cs.toml:3: espeak must come before"),
    ],
)
def test_a_faulty_file_is_explained(own_file, content, message):
    own_file.write_text(content)
    with pytest.raises(UserError, match=message):
        load_language("cs")


def test_a_code_is_not_a_path():
    with pytest.raises(UserError, match="not a language code"):
        load_language("../cs")
