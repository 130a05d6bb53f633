import pytest
from hypothesis import given
from hypothesis import strategies as st

from utils.data.hold_out import hold_out, split_by_sentence
from utils.datadir import read_table, write_table
from utils.errors import UserError


def corpus(repeats):
    texts = {
        f"u{s}-{n}": f"sentence {s}" + " <noise>" * (n % 2) for s, count in enumerate(repeats) for n in range(count)
    }
    return texts, dict.fromkeys(texts, 4.0)


@given(st.lists(st.integers(1, 200), min_size=10, max_size=40))
def test_no_sentence_is_on_both_sides(repeats):
    texts, durations = corpus(repeats)
    parts = split_by_sentence(texts, durations, 1e9)
    train, dev = ({texts[utterance].split()[1] for utterance in parts[name]} for name in ("train", "dev"))
    assert train and dev and not train & dev
    assert sorted(parts["train"] + parts["dev"]) == sorted(texts)
    assert len(parts["dev"]) <= 0.15 * len(texts)


def test_heavy_repeats_still_give_a_short_and_varied_dev():
    texts, durations = corpus([70] * 820)
    parts = split_by_sentence(texts, durations, 1800)
    assert len(parts["dev"]) == 450
    assert len({texts[utterance].split()[1] for utterance in parts["dev"]}) == 41
    assert len(parts["train"]) == 70 * (820 - 41)


def test_too_few_sentences_are_refused():
    with pytest.raises(UserError, match="needs 10 different sentences, and there are 3"):
        split_by_sentence(*corpus([50] * 3), 1800)


def test_the_two_parts_make_up_the_directory(tmp_path):
    texts, durations = corpus([1] * 50)
    for name, table in {
        "text": texts,
        "utt2dur": durations,
        "utt2spk": dict.fromkeys(texts, "s"),
        "wav.scp": texts,
    }.items():
        write_table(tmp_path / "all" / name, table)
    for part in ("train", "dev"):
        hold_out(tmp_path / "all", tmp_path / part, part=part)
    train, dev = (read_table(tmp_path / part / "text") for part in ("train", "dev"))
    assert (len(train), len(dev), train | dev) == (45, 5, texts)
