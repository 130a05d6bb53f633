import numpy as np

from local.corpora.importing.channels import choose_channels
from local.corpora.importing.checks import check_corpus
from local.corpora.sources.utterance import Utterance
from tests.synthetic.media import bursts, write
from utils.language import load_language
from utils.problems import Problems

RATE = 8000
TURNS = [("ana", 0, 4), ("bo", 4.5, 9), ("ana", 7, 8.5), ("ana", 10, 13), ("bo", 14, 16)]


def interview(path, mixed=False):
    times, sides = np.arange(16 * RATE) / RATE, np.zeros((16 * RATE, 2))
    for seed, (speaker, start, end) in enumerate(TURNS):
        sides[:, int(speaker == "bo")] += bursts(RATE, 16, seed) * ((start <= times) & (times < end))
    write(path, sides @ np.full((2, 2), 0.5) if mixed else sides, RATE)
    return [
        Utterance(f"u{n}", path, "a", speaker, start=start, end=end) for n, (speaker, start, end) in enumerate(TURNS)
    ]


def channels(utterances, choice=None):
    return [utterance.channel for utterance in choose_channels(utterances, choice, Problems())]


def test_each_speaker_is_read_from_their_own_channel_if_they_have_one(tmp_path):
    assert channels(interview(tmp_path / "a.wav")) == list("12112")
    assert channels(interview(tmp_path / "a.wav", mixed=True)) == 5 * [""]


def test_the_user_can_choose(tmp_path):
    utterances = interview(tmp_path / "a.wav")[:2]
    assert [channels(utterances, choice) for choice in ("B", "mix", "each")] == [["2", "2"], ["", ""], list("1212")]
    assert len({utterance.id for utterance in choose_channels(utterances, "each", Problems())}) == 4


def test_the_importer_tells_of_a_missing_channel_and_of_an_early_end(tmp_path):
    interview(path := tmp_path / "a.wav")
    path.write_bytes(path.read_bytes()[: 44 + 4 * 10 * RATE])
    check_corpus([Utterance("u", path, "a", channel="3")], load_language("cs"), False, problems := Problems())
    assert list(problems.notes.values()) == [[f"{path}: it ends early, at 10.00 s"]]
    assert "has 2" in str(problems.refusals)
