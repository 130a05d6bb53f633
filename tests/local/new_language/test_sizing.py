from pathlib import Path

import numpy as np
import pytest
import soundfile

from local.new_language.check import check_data
from local.new_language.size import choose_band, choose_epochs, choose_keyword_letters, choose_network, size
from utils.data.subset import subset
from utils.datadir import read_durations, read_table, write_table
from utils.errors import UserError
from utils.files import write_lines

OUT = Path("out")


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def data(name, sentences, seconds=6.0, rate=16000):
    """The lengths are only claimed, and each set has one file."""
    soundfile.write(f"{name}.wav", np.zeros(80), rate)
    texts = {f"{name}{number}": text for number, text in enumerate(sentences)}
    tables = {"text": texts, "utt2dur": dict.fromkeys(texts, seconds), "utt2spk": dict.fromkeys(texts, "s")}
    for table, rows in (tables | {"wav.scp": dict.fromkeys(texts, f"{name}.wav")}).items():
        write_table(Path(name, table), rows)
    return Path(name)


def sentences(count):
    return [f"common words and word{number}" for number in range(count)]


@pytest.mark.parametrize(
    ("hours", "use_gpu", "network"),
    [(0.2, True, "small"), (9, False, "small"), (40, True, "medium"), (400, False, "medium"), (400, True, "paper")],
)
def test_the_network_grows_with_the_data(hours, use_gpu, network):
    assert choose_network(hours, use_gpu).value == network


def test_less_data_gets_more_epochs_and_never_more_work():
    amounts = [1 / 30, 1 / 6, 0.5, 1, 5, 400]
    epochs = [float(choose_epochs(hours, 2.5).value) for hours in amounts]
    assert epochs == sorted(epochs, reverse=True) and epochs[0] > 4 * epochs[-1] and epochs[-1] == 2.5
    work = [hours * count for hours, count in zip(amounts, epochs, strict=True)]
    assert work == sorted(work)


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        ([44100, 16000], {"band": "wide"}),
        ([8000] * 19 + [48000], {"band": "narrow"}),
        ([8000, 16000], {"band": "wide", "telephone_share": 0.33}),
    ],
)
def test_the_band_follows_the_sample_rates(rates, expected):
    assert {name: value for name, value, _ in choose_band(rates)} == expected


def test_a_syllabary_gets_shorter_keywords():
    assert choose_keyword_letters({"학교", "선생님", "물", "사람"}).value == 3
    assert choose_keyword_letters({"school", "teacher", "to", "a"}).value == 5


@pytest.mark.parametrize(("said", "expected"), [("common words and word1 <unk>", ""), ("common unseen words", "xx")])
def test_subwords_are_tried_where_dev_has_many_new_words(said, expected):
    size(data("train", sentences(100), rate=8000), data("dev", [said]), OUT, lang="xx")
    settings = read_table(OUT / "settings")
    assert (settings["subword_langs"], settings["band"], settings["network"]) == (expected, "narrow", "small")


def test_a_source_model_keeps_its_network_and_band_even_when_it_is_too_small(capsys):
    train, dev = data("train", sentences(30), 3600), data("dev", ["word"])
    size(train, dev, OUT, lang="xx", network=Path("small"), transfer=True)
    assert not read_table(OUT / "settings").keys() & {"network", "band"}
    assert "try --network medium without --from" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("texts", "seconds", "found"),
    [(sentences(30), 2, "60 s of speech in 30 different"), (sentences(5) * 40, 6, "20 min of speech in 5 different")],
)
def test_too_little_data_is_told_how_much_is_needed(texts, seconds, found):
    with pytest.raises(UserError, match=f"{found} .* at least 2 minutes .* and 20 sentences"):
        check_data(data("train", texts, seconds), data("test", ["word"]), OUT, lang="xx")


def test_sets_that_would_fail_later_are_refused_now():
    train, test = data("train", sentences(30)), data("test", ["one two", "three"])
    with pytest.raises(UserError, match="no transcripts"):
        check_data(train, data("blind", [""]), OUT, lang="xx")
    with pytest.raises(UserError, match="3 transcribed words, and tuning needs at least 15"):
        check_data(train, test, OUT, lang="xx", dev=test)
    write_lines(keywords := Path("keywords"), ["two three", "four"])
    with pytest.raises(UserError, match="no keyword of keywords is said"):
        check_data(train, test, OUT, lang="xx", keywords=keywords)
    write_lines(keywords, ["One, two!", "four"])
    check_data(train, test, OUT, lang="xx", keywords=keywords)


def test_shared_audio_gets_a_warning(capsys):
    train = data("train", sentences(30))
    check_data(train, train, OUT, lang="xx")
    assert "train and test share" in capsys.readouterr().out


def test_a_smaller_draw_is_part_of_a_larger_one():
    whole = data("train", sentences(100))
    for minutes in (2, 5, 99):
        subset(whole, Path(str(minutes)), minutes=minutes)
    small, large, everything = (read_durations(Path(name)) for name in ("2", "5", "99"))
    assert (len(small), len(large), len(everything)) == (20, 50, 100) and small.keys() < large.keys()
