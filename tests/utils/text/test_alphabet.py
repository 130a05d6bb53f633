import json
import tomllib

import pytest

from steps.lexicon.spelling import spell
from utils.language import language_files, learnt_file, load_language
from utils.text.alphabet import describe, language_of_text, learn, write_settings


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "conf/lang").mkdir(parents=True)


def spelt(text):
    language = language_of_text("xx", text.split("\n"))
    return "\n".join(" ".join(language.normalise(line)) for line in text.split("\n"))


# Made-up words, in the ways of real orthographies.
OWN_SPELLINGS = [
    "'ulu ulu pa'i pai ne' ne",
    "ʻulu ulu paʻi pai",
    "’ulu ulu pa’i pai",
    "se' se ke' ke\nwa' wa",
    "k'aru karu p'una puna t'ika tika",
    "oʻt ot maʼno mano",
    "t+ka tka +ma ma pek+ pek",
    "pek+ pek tam+ tam",
    "sa7ta sata nu7 nu 7em em",
    "7aw aw 7im im",
    "ta1 ta2 ta35 si1ko4 si4ko1 m4",
    "ta⁵⁵ ta²¹ ta",
    "ti˥ ti˩ ti˧˥ ti",
    "!naru naru ǂaru ǁaru ka!na",
    "!aru #aru /aru //aru aru",
    "ro:ti roti wa: wa ka:'o ka'o",
    "wa: wa ko: ko",
    "ma?u mau ?in in te? te",
    "pa·ti pati pa· pa",
    "ka~ ka so~ so",
    "ta+ ta",
    "'ulu\nulu\nne'\nne",
    "ke' ke",
    "tu7 tu",
    "-gba gba -ku ku -li li",
    "²ŋa ¹ŋa ³mi ¹mi",
    "ta` ta´ ko` ko´",
    'ka"ni kani mi"ko se"pa ta" ta',
    "ka;ni kani mi;ko se;pa",
    "pe+ ro:ti sa7ta",
    "taTa tata kaNa kana Sila sila",
]


@pytest.mark.parametrize("text", OWN_SPELLINGS)
def test_a_sign_that_spells_words_stays_and_has_a_phone(text):
    assert spelt(text) == text
    language = language_of_text("xx", text.split("\n"))
    assert len({spell(word, language.signs)[0] for word in text.split()}) == len(text.split())
    assert all(map(language.in_script, text.split()))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ka !naru tsa! ¡Ka, !gomi!", "ka !naru tsa ka !gomi"),
        ('Pek+ tame: "t+ka ma?"', "pek+ tame t+ka ma"),
        ("Ro:ti wa:, ne.", "ro:ti wa: ne"),
        ("paʻi paʻi pa'i pa’i paʼi ‘ulu ʻulu", "paʻi paʻi paʻi paʻi paʻi ʻulu ʻulu"),
        ("ʻUlu: ‘paʻi nui,’ ka ‘mea’.", "ʻulu paʻi nui ka mea"),
        ("K'aru nin: 'mana p'unachu.'\nT'ika 'sumaq' kan", "k'aru nin mana p'unachu\nt'ika sumaq kan"),
        ("ni=ka ta-mo=ne, sa - lu", "ni=ka ta-mo=ne sa lu"),
        ("ˈba.na ko.lo, ʔa.ˈmi tʰaː.", "ˈba.na ko.lo ʔa.ˈmi tʰaː"),
        ("Ինչպե՞ս ես։ Բա՛րև", "ինչպես ես բարև"),
        ("ג׳ירפה ג׳ל צ'יפס", "ג׳ירפה ג׳ל צ׳יפס"),
        ("ko <L2>water</L2> mi <lang:en>tea pot</lang:en>", "ko water mi tea pot"),
        ("我们今天去北京。你好吗？", "我 们 今 天 去 北 京 你 好 吗"),
        ("我们 今天 去 北京", "我们 今天 去 北京"),
        ("วันนี้อากาศดีมาก", "วั น นี้ อ า ก า ศ ดี ม า ก"),
    ],
)
def test_punctuation_goes_beside_such_letters(text, words):
    assert spelt(text) == words


@pytest.mark.parametrize(
    "text",
    [
        "She said: 'I don't know,' and left!\nIt's the dogs' well-known 'home', isn't it?",
        "‘Hello,’ he said. ‘We’re goin’ at 10:30 on the 1st.’\nAn mp3 and/or H2O: 5% off at R&D (really)!",
        "L'eau qu'il boit, c'est « bon » ! Aujourd'hui : d'accord ?",
        "¿Qué? ¡Hola! Dijo: 'no' y 'tal vez', *claro*.",
        "Er sagte: „Geht's?“ – ‚Ja‘, E-Mail an a@b.de!",
        "वह आया| क्या हुआ? उसने कहा: ‘ठीक है’|",
        "Ngihlala eThekwini manje.\nSibona uThemba kusasa.",
    ],
)
def test_ordinary_punctuation_is_no_letter(text):
    assert learn("xx", text.split("\n")) == {}


@pytest.mark.parametrize("sentences", [20, 300])
def test_a_forgotten_space_makes_no_letter(sentences):
    assert learn("xx", ["To je ono a co nic."] * sentences + ["to je!ono a:co nic?a b+c"]) == {}


def test_the_file_wins_and_leaves_the_rest_to_be_learnt(tmp_path):
    (tmp_path / "conf/lang/xx.toml").write_text('name = "X"\n[replace]\n"7" = "ʔ"')
    assert spelt("t+ka sa7ta ni=ka") == "t+ka saʔta ni=ka"
    (tmp_path / "conf/lang/xx.toml").write_text("letters = []")
    assert spelt("t+ka ni=ka") == "t ka ni=ka"
    assert learn("cs", ["t+ka"]) is None


def test_what_training_has_shown_serves_every_other_text():
    write_settings(learnt_file("xx"), {})
    assert spelt("t+ka") == "t ka" and not language_files("xx")
    write_settings(learnt_file("xx"), learn("xx", ["t+ka paʻi ‘nui’ ka\u200cno"]))
    assert spelt("+ma sa!ta 'ulu ka\u200cno") == "+ma sa ta ʻulu ka\u200cno"
    assert list(language_files("xx").values()) == [learnt_file("xx")]


@pytest.mark.parametrize("code", ["xx", "cs-CZ"])
def test_a_work_directory_of_the_first_rule_keeps_it_and_its_stamps(tmp_path, code):
    write_settings(learnt_file(code), {"letters": ["+"]})
    (lexicon := tmp_path / "data" / code / "dict_closed").mkdir()
    (lexicon / "pronouncer.json").write_text(json.dumps({"format": 1, "language": {"code": code}}))
    assert language_of_text(code, ["t+ka la˥"]).normalise("t+ka la˥") == ["t", "ka", "la"]
    assert not language_files(code) and not load_language(code).espeak


def test_the_report_counts_what_goes_and_its_lines_keep_it(tmp_path):
    lines = ["Pek+, t+ka (sa) [lu mo]."] * 60 + ["ma/ne, +"]
    told = "\n".join(describe(language_of_text("xx", lines), lines))
    assert "alphabet of xx: + a e k m n p s t\n" in told
    assert "removed: , 61  ( 60  ) 60  . 60  / 1\n" in told and "[lu mo] 60" in told and "(sa) 60" in told
    for start, words in [("to make one", "ma/ne sa <unk>"), ("if they were said", "ma ne sa lu")]:
        line = next(line for line in told.split("\n") if line.startswith(start)).split(": ", 1)[1]
        assert len(tomllib.loads(line)) == 1
        (tmp_path / "conf/lang/xx.toml").write_text(line)
        assert " ".join(language_of_text("xx", lines).normalise("ma/ne (sa) [lu]")) == words


@pytest.mark.parametrize(
    ("code", "line", "message"),
    [("ja", "きょうはとてもいいてんきですね", "unspaced = true"), ("xx", "ab" * 20, "words average 40 characters")],
)
def test_text_without_spaces_is_named(code, line, message):
    assert message in "\n".join(describe(language_of_text(code, [line]), [line]))
