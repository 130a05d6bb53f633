import json
from pathlib import Path

import pytest

from local.alphabet import alphabet
from local.import_corpus import import_corpus
from local.subwords.segmenters.folder import language_of
from local.subwords.train import train_segmenter
from steps.lang.formats.symbols import read_lexicon
from steps.lexicon.pronouncer import load_pronouncer
from steps.lexicon.words import words
from steps.lm.text import prepare_text
from steps.score import score
from tests.local.corpora.files import clip
from utils.datadir import read_table
from utils.files import write_lines

LEXICON, LEARNT = Path("data/xx/dict_closed"), Path("data/xx/alphabet")


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip("a.wav", 2)


def table(name, text):
    write_lines(path := Path(f"{name}.tsv"), ["audio\ttext", f"a.wav\t{text}"])
    return path


def imported(source):
    import_corpus(source, data := Path("data/xx", source.stem), lang="xx")
    return read_table(data / "text")["a"]


def wer(lang, reference, hypothesis):
    write_lines(Path("ref"), [f"u {reference}"])
    write_lines(Path("hyp"), [f"u {hypothesis}"])
    score(Path("ref"), Path("hyp"), Path("score"), lang=lang)
    return float(Path("score/wer").read_text().split()[1])


def test_only_the_training_transcripts_decide_and_a_change_redoes_the_rest(capsys):
    test = table("test", "pek+ ro:ti")
    alphabet(table("train", "T+ka, tka."), LEARNT, lang="xx")
    assert "removed: , 1  . 1" in capsys.readouterr().out
    assert imported(test) == "pek+ ro ti"
    alphabet(Path("train.tsv"), LEARNT, lang="xx")
    imported(test)
    assert capsys.readouterr().err.count("is up to date") == 2
    alphabet(table("train", "ka:ro"), LEARNT, lang="xx")
    assert imported(test) == "pek ro:ti"


def test_the_rule_travels_with_a_lexicon_and_a_segmenter(tmp_path, monkeypatch):
    alphabet(train := table("train", "#ka t+ka sa7ta pek+"), LEARNT, lang="xx")
    imported(train)
    words(Path("data/xx/train"), LEXICON, lang="xx")
    assert read_lexicon(LEXICON / "lexicon.txt")["#ka"] == [("＃", "k", "a")]
    write_lines(Path("list"), ["taka"])
    train_segmenter(Path("list"), Path("segmenter"), method="random", lang="xx")
    monkeypatch.chdir("segmenter")
    pronouncer = load_pronouncer(tmp_path / LEXICON)
    assert pronouncer.language.normalise("Ta7+!") == language_of(Path()).normalise("Ta7+!") == ["ta7+"]
    assert pronouncer.pronounce("ta7+") == [("t", "a", "7", "＋")]


def test_a_work_directory_of_the_first_rule_goes_on_by_it():
    saved = {"format": 1, "language": {"code": "xx", "inside_words": "'"}, "method": "spelling", "phones": None}
    write_lines(LEXICON / "pronouncer.json", [json.dumps(saved)])
    assert load_pronouncer(LEXICON).language.normalise("la˥ma") == ["la", "ma"]
    alphabet(train := table("train", "mo'a t+ka"), LEARNT, lang="xx")
    assert imported(train) == "mo'a t ka"
    words(Path("data/xx/train"), Path("data/xx/dict_open"), lang="xx")
    assert load_pronouncer(Path("data/xx/dict_open")).pronounce("mo'a") == [("m", "o", "a")]
    assert imported(table("test", "la˥ma")) == "la ma"


def test_outside_text_is_respelt_before_its_symbols_are_judged():
    write_lines(Path("conf/lang/xx.toml"), ['letters = ["+"]', "[replace]", '"7" = "ʔ"'])
    write_lines(Path("news"), ["Ti t+ka sa7ta 1970 5+5 ka$ [1] na nu"])
    prepare_text([Path("news")], Path("source"), lang="xx", format="text")
    assert Path("source/sentences.txt").read_text() == "ti t+ka saʔta <gap> na nu\n"


def test_scoring_counts_tones_and_no_annotations():
    assert wer("xx", "ta˥ ki˧ mo˩ ne˥", "ta˩ ki˥ mo˧ ne˥") == 75
    assert wer("xx", "'ulu pa'i", "ulu pai") == 100
    assert wer("cs", "[hluk v pozadí] ano {kašel} (laughs) ne <sil>", "ano [unk] ne ((...))") == 0
