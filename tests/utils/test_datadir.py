import pytest
from hypothesis import given
from hypothesis import strategies as st

from utils.ctm import Placements, TimedWord, join_units, write_ctm
from utils.data.perturb import perturb
from utils.data.pool import pool
from utils.data.subset import subset
from utils.datadir import read_table, split_evenly, write_tables
from utils.errors import UserError


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=40), st.integers(1, 40))
def test_a_split_keeps_the_order_and_leaves_no_job_empty(sizes, parts):
    table = {f"u{index:02}": size for index, size in enumerate(sizes)}
    runs = split_evenly(table, min(parts, len(table)))
    assert [key for run in runs for key in run] == sorted(table)
    assert len(runs) == min(parts, len(table))
    assert all(runs)


def test_a_split_is_balanced():
    assert [len(run) for run in split_evenly({f"u{index:03}": 5 for index in range(100)}, 4)] == [25] * 4


def test_a_table_saved_on_windows_reads_like_a_clean_one(tmp_path):
    (tmp_path / "text").write_bytes("\ufeffa\tjedna dvě \r\n\r\nb\r\n".encode())
    assert read_table(tmp_path / "text") == {"a": "jedna dvě", "b": ""}


@pytest.mark.parametrize(
    ("content", "cause"), [(b"a x\na y\n", "text:2: the id a"), (b"a x\nb \xe8\n", "text:2: .*UTF-8")]
)
def test_a_bad_table_is_refused_with_its_line(tmp_path, content, cause):
    (tmp_path / "text").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_table(tmp_path / "text")


def test_languages_with_the_same_ids_pool_perturb_and_part_again(tmp_path):
    common = {"utt2spk": {"1": "s"}, "utt2dur": {"1": "1.8"}, "text": {"1": "to <unk>"}}
    write_tables(tmp_path / "cs", common | {"wav.scp": {"1": "a.wav"}})
    write_tables(tmp_path / "nl", common | {"wav.scp": {"r": "b.wav"}, "segments": {"1": "r 2 3.8"}})
    pool([tmp_path / "cs", tmp_path / "nl"], tmp_path / "multi", langs="cs nl")
    assert read_table(tmp_path / "multi/segments") == {"cs-1": "cs-1 0 1.8", "nl-1": "nl-r 2 3.8"}
    perturb(tmp_path / "multi", tmp_path / "copies", speeds="0.9 1")
    subset(tmp_path / "copies", tmp_path / "part", lang="nl")
    assert read_table(tmp_path / "part/text") == {"nl-1": "nl:to <unk>", "sp0.9-nl-1": "nl:to <unk>"}
    assert read_table(tmp_path / "part/utt2dur") == {"nl-1": "1.800", "sp0.9-nl-1": "2.000"}
    assert read_table(tmp_path / "part/wav.scp") == {"nl-r": "b.wav"}


def test_units_become_words_at_their_time_in_the_recording(tmp_path):
    (tmp_path / "segments").write_text("u call-B 10.5 20\n")
    (tmp_path / "reco2file_and_channel").write_text("call-B call B\n")
    tokens = [TimedWord("cs:ad+", 1, 1.2, 0.9), TimedWord("cs:res", 1.2, 1.5, 0.6), TimedWord("<unk>", 2, 3)]
    write_ctm(tmp_path / "ctm", {"u": join_units(tokens)}, Placements(tmp_path))
    assert (tmp_path / "ctm").read_text() == "call 2 11.50 0.50 adres 0.6000\n"
