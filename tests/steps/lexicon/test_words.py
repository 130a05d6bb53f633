import shutil
from pathlib import Path

import pytest

from steps.lang.formats.symbols import read_lexicon
from steps.lexicon.pronouncer import load_pronouncer
from steps.lexicon.words import words
from tests.synthetic.words import WORDS
from utils.errors import UserError

OUT = Path("dict")
CLEAN = "ano a n o\nne n e\nne n é\nkůň k ú ň\n"


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(vocabulary, lang, **files):
    Path("words").write_text("".join(f"{word} 1\n" for word in vocabulary.split()))
    for name, content in files.items():
        Path(name).write_text(content)
    words(Path("words"), OUT, lang=lang, **{name: Path(name) for name in files})
    return {word: ", ".join(map(" ".join, variants)) for word, variants in read_lexicon(OUT / "lexicon.txt").items()}


@pytest.mark.parametrize(
    ("lang", "expected"),
    [
        ("cs", {"děti": "ɟ ɛ c ɪ", "tři": "t r̝ ɪ", "v": "v, f", "a": "a", "hloupý": "ɦ l oʊ p iː", "2": "d v a"}),
        ("cs", {"mlč": "m l̩ tʃ, ɛ m ɛ l tʃ ɛː", "tø": "t o"}),
        ("nl", {"huis": "ɦ œy s", "meer": "m eː r", "bus": "b ʏ s"}),
        ("hi", {"बच्चा": "b ə tʃ tʃ aː", "पढ़ा": "p ə ɽʰ aː", "त़ेज": "t eː dʒ"}),
        ("or", {"ଜଳ": "dʒ ɔ ɭ ɔ", "ଶ୍ୱାସ": "s w a s ɔ"}),
        ("ja", {"ガッコウ": "ɡ a k k oː", "コーヒー": "k oː ç iː"}),
        ("xx", {"it's": "i t s", "да": "д а", "ẹ́bà": "ẹ́ b à", "한": "ᄒ ᅡ ᆫ", "ሰላም": "s a l aa m e"}),
        ("xx", {"किताब": "क इ त आ ब अ", "इक्का": "इ क क आ", "അവൻ": "അ വ അ ന"}),
    ],
)
def test_pronunciations(lang, expected):
    assert run(" ".join(expected), lang) == expected


@pytest.mark.parametrize(("lang", "word"), [("cs", "москва"), ("ja", "日本"), ("xx", "mp3"), ("cs", "ba" * 200)])
def test_a_word_that_cannot_be_said_is_listed(lang, word):
    known = WORDS.get(lang, WORDS["cs"])[:2]
    assert run(f"{word} {' '.join(known)} <unk> <s> #0", lang).keys() == set(known)
    assert (OUT / "unpronounced.txt").read_text() == f"{word}\n"


def test_mostly_unpronounceable_words_stop_the_step():
    with pytest.raises(UserError, match="2 of 2 words"):
        run("москва река", "cs")


def test_given_phones_are_the_only_ones_used_also_later_and_elsewhere():
    table = "<eps> 0\nSIL 1\n" + "".join(f"{phone}_B 2\n" for phone in "atʃɛmrsuo") + "#0 9\n"
    assert run("čáru moře", "cs", phones=table) == {"čáru": "t ʃ a r u", "moře": "m o r ɛ"}
    shutil.move(OUT, "moved")
    assert load_pronouncer(Path("moved")).pronounce("douzu") == [("t", "o", "u", "s", "u")]


def test_a_rare_phone_joins_its_neighbour():
    common = " ".join(f"{a}a{b}u{c}o" for a in "ptkmnlrs" for b in "ptkmnlrs" for c in "ptkmnlrs")
    assert run(f"{common} móda", "cs")["móda"] == "m o t a"
    assert run(f"{common} móda", "xx")["móda"] == "m o t a"


@pytest.mark.parametrize(
    "dictionary",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n").replace(" ", "  "),
        ";;; comment\n!SIL SIL\n<UNK> SPN\n<s>\n#0 #0\n"
        "ANO a n o # yes\nNE n e\nNE(2) n é\nne. e n\nKŮŇ k ú ň\nano a n o\n",
        "ano\t0.99\t0.1\ta n o\nne 1.0 n e\nne\t1\tn é\nku\u030an\u030c\t/ˈk ú ň/\n",
        'My words,\nWord,Pronunciation\n"ano","a n o"\nne,n e,n é\n,\nkůň,k ú ň\n',
        "ano;a;n;o\nne;n;e;\nne;n;é;\nkůň;k;ú;ň\n",
        "Note\tIPA\tWord\nvery common\ta n o\tano\n\tn e\tne\n\tn é\tne\n\tk ú ň\tkůň\n",
        "ano\ta n o\t120\nne\tn e\tn é\tADV\nkůň\tk ú ň\t3\n",
        "ano a_B n_I o_E\nne n_B e_E\nne n_B é_E\nkůň k_B ú_I ň_E\n",
    ],
)
def test_a_dictionary_as_people_save_it(dictionary):
    assert run("ano ne kůň", "xx", dictionary=dictionary) == {"ano": "a n o", "ne": "n e, n é", "kůň": "k ú ň"}


@pytest.mark.parametrize(
    ("dictionary", "message"),
    [
        (CLEAN + "nic\nvše v #1\n", r"(?s)dictionary:5: nic.*dictionary:6: #1"),
        ("ano\tano\nkůň\tkuːɲ\n", "spaces between the phones"),
        ("<unk> SPN\n", "no pronunciations"),
    ],
)
def test_a_faulty_dictionary_is_named_with_its_lines(dictionary, message):
    with pytest.raises(UserError, match=message):
        run("ano", "xx", dictionary=dictionary)


def test_gaps_are_filled_in_the_dictionarys_own_phones():
    def said(word):
        return " ".join(f"P{ord(letter)}" for letter in word.replace("ch", "x").replace("ou", "w"))

    lexicon = run("ryba kostou", "cs", dictionary="".join(f"{word} {said(word)}\n" for word in WORDS["cs"]))
    assert lexicon["kostou"] == said("kostou")
    assert load_pronouncer(OUT).pronounce("bosá") == [tuple(said("bosa").split())]


def test_a_few_corrections_leave_the_rest_to_espeak():
    assert run("linux žába", "cs", dictionary="linux l aj n u k s\n") == {"linux": "l aj n u k s", "žába": "ʒ aː b a"}
