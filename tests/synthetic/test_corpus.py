import numpy as np
import pytest

from tests.synthetic.corpus import make_corpus, unseen_words
from tests.synthetic.speech import speak
from tests.synthetic.words import WORDS
from utils.ctm import read_ctm
from utils.language import load_language


def loudness(samples, start, end):
    return np.sqrt(np.mean(samples[round(8000 * start) : round(8000 * end)] ** 2))


@pytest.mark.parametrize("code", WORDS)
def test_words_are_normalised_and_sound_where_their_times_say(code):
    assert load_language(code).normalise(" ".join(WORDS[code])) == WORDS[code]
    samples, times = speak(" ".join(WORDS[code][:3]), code, 1, rate=8000, padding=0.5)
    assert len({start for _, start, _ in times}) == 3
    assert all(loudness(samples, start, end) > 0.02 for _, start, end in times)
    assert max(loudness(samples, 0, times[0][1]), loudness(samples, times[-1][2], 99)) < 0.002


def test_a_reverberant_tail_follows_the_last_word():
    samples, [(_, _, end)] = speak("tafel", "nl", rate=8000, padding=0, reverb=1.0)
    assert len(samples) / 8000 == pytest.approx(end + 1)
    assert loudness(samples, end, end + 0.3) > 0.004


def test_the_seed_decides_the_text_and_unseen_words_stay_out_of_train(tmp_path):
    tables = [make_corpus(tmp_path / name, lang="cs", train=15, dev=0, test=16, unseen=3) for name in "ab"]
    assert tables[0]["test"].read_text() == tables[1]["test"].read_text()
    said = {
        name: {timed.word for words in read_ctm([tmp_path / f"a/{name}.ctm"]).values() for timed in words}
        for name in tables[0]
    }
    assert said["test"] - said["train"] == set(unseen_words("cs", 3))


def test_sentences_from_a_file(tmp_path):
    (tmp_path / "text").write_text("Dit is een zin.\nEr zijn 3 vissen.\nNog een zin!\nkort\n")
    table = make_corpus(tmp_path, lang="nl", train=2, dev=0, test=0, sentences=tmp_path / "text")["train"]
    assert {line.split("\t")[-1] for line in table.read_text().splitlines()[1:]} == {"dit is een zin", "nog een zin"}
