import gzip
import json
import re
from pathlib import Path

import pytest

from local.alphabet import alphabet
from tests.local.corpora.files import problems
from utils.datadir import read_table
from utils.errors import UserError
from utils.stamps import Stamp

CUT = [("a.wav", 0.5, 2.5, "eva", "dobrý den")]
WHOLE = [("a.wav", 0, 3, "eva", "dobrý den")]
SAID = {"speaker": "eva", "text": "Dobrý den"}
RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "a.wav"}], "duration": 3}
SUPERVISION = {"id": "u", "recording_id": "r", "start": 0.5, "duration": 2, "channel": 0} | SAID
LHOTSE_CUT = {"id": "c", "start": 0.25, "duration": 2.5, "recording": RECORDING, "type": "MonoCut"}
LHOTSE_CUT["supervisions"] = [SUPERVISION | {"start": 0.25}]


def lines(*entries):
    return "".join(f"{json.dumps(entry)}\n" for entry in entries)


@pytest.mark.parametrize("is_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "content", "right"),
    [
        ("nemo.json", lines({"audio_filepath": "a.wav", "offset": 0.5, "duration": 2.0} | SAID), CUT),
        ("nemo.json", lines({"audio_filepath": "a.wav", "offset": None, "duration": 2.98} | SAID), WHOLE),
        ("metadata.jsonl", lines({"file_name": "a.wav"} | SAID).encode("utf-16"), WHOLE),
        ("list.json", json.dumps([{"audio": {"path": "a.wav"}, "tags": []} | SAID], indent=1), WHOLE),
        ("by_id.json", json.dumps({"u": {"wav": "a.wav", "length": 3} | SAID}, indent=1), WHOLE),
        ("cuts.jsonl.gz", gzip.compress(lines(LHOTSE_CUT).encode(), mtime=0), CUT),
        ("metadata.csv", "file_name,speaker,transcription\na.wav,eva,dobrý den", WHOLE),
        ("t.csv", "wav_filename,wav_filesize,speaker,transcript\na.wav,48044,eva,dobrý den", WHOLE),
    ],
)
def test_a_manifest_or_the_folder_that_holds_it(imported, name, content, right, is_folder):
    assert imported({"a.wav": 3, name: content}, "" if is_folder else name) == right


@pytest.mark.parametrize(
    ("names", "cells", "right"),
    [
        ("offset,duration", "0.5,2", CUT),
        ("start,dur", "0:00.5,2", CUT),
        ("start,end,duration", "0.5,2.5,2000", CUT),
        ("Start (ms),End (ms)", "500,2500", CUT),
        ("startTime,duration_ms", "0.5,2000", CUT),
        ("Begin Time - msec,End Time - msec", "500,2500", CUT),
        ("onset,offset", "0.5,2.5", CUT),
        ("from,to", "0.5,2.5", CUT),
        ("tmin,tmax", "0.5,2.5", CUT),
        ("from,to", "cs,en", WHOLE),
        ("start_date,duration", "2020,3000", WHOLE),
    ],
)
def test_columns_of_times_are_understood(imported, names, cells, right):
    assert imported({"a.wav": 3, "t": f"audio,speaker,text,{names}\na.wav,eva,dobrý den,{cells}"}, "t") == right


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "audio,text,start_sample,end_sample\na.wav,ano,0,8000", "t.csv:1: the column start_sample"),
        ("t.csv", "audio,text,start,offset\na.wav,ano,0,1", "t.csv:1: a start and an offset"),
        ("t.csv", "audio,text,duration\na.wav,ano,2", "a duration shorter.*\n.*t.csv:2: 2 s of 3.00 s"),
        ("t.csv", "audio,translation\na.wav,yes", "no column is named text; rename or remove: translation"),
        ("t.json", lines({"audio": "a.wav"}) + '\n{"audio": a.wav}', "t.json:3: not JSON"),
        ("t.json", lines({"audio": "a.wav", "text": ["ano"]}), "neither text nor a number.*\n.*t.json:1: text"),
        ("t.json", lines({"clip": "a.wav"}), "no key is named audio.*there are clip"),
        ("t.json", "[" * 100_000, "t.json:1: "),
        ("t.jsonl.gz", gzip.compress(b"{}", mtime=0)[:-4], "t.jsonl.gz: Compressed file ended"),
        ("supervisions.jsonl", lines(SUPERVISION), "needs their recordings"),
        ("recordings.jsonl", lines(RECORDING), "give the supervisions"),
        ("cuts.jsonl", lines({"id": "m", "tracks": [], "type": "MixedCut"}), "mixed or padded"),
        ("cuts.jsonl", lines(LHOTSE_CUT | {"recording": RECORDING | {"transforms": [{"name": "Speed"}]}}), "by Speed"),
        ("t.parquet", b"PAR1\xff", "is Parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_would_be_misread_is_refused(imported, name, content, message):
    with pytest.raises(UserError, match=message):
        imported({"a.wav": 3, name: content}, name)


def test_lhotses_channels_count_from_zero_across_a_recordings_files(imported):
    sources = [{"type": "file", "channels": [0], "source": "b.wav"}, RECORDING["sources"][0] | {"channels": [1, 2]}]
    files = {"a.wav": 3, "b.wav": 3, "x_recordings_dev.jsonl": lines(RECORDING | {"sources": sources})}
    files["x_supervisions_dev.jsonl"] = lines(SUPERVISION | {"channel": 1})
    assert imported(files, "x_supervisions_dev.jsonl") == imported(files) == CUT
    assert read_table(Path("data/reco2file_and_channel")) == {"r-1": "r-1 A"}


def test_common_voice_as_released(imported):
    header = "client_id\tpath\tsentence_id\tsentence\tup_votes\tsegment\n"
    table = f'{header}eva\ta.mp3\t1\t"Dobrý den\t2\t\njan\tb.mp3\t2\tNe," řekl.\t2\t\n'
    files = {"clips/a.mp3": 1, "clips/b.mp3": 2, "train.tsv": table, "test.tsv": table}
    assert imported(files, "test.tsv") == [("a.mp3", 0, 1, "eva", "dobrý den"), ("b.mp3", 0, 2, "jan", "ne řekl")]
    with pytest.raises(UserError, match=r"several sets: give one of in/test.tsv, in/train.tsv"):
        imported({})


def test_an_audiofolders_sets_are_never_mixed(imported):
    table = "file_name,text\na.wav,ano"
    files = {
        f"train/{part}/{name}": content for part in "xy" for name, content in [("a.wav", 1), ("metadata.csv", table)]
    }
    assert len(imported(files | {"train/x/stray.wav": 1, "train/x/a.lab": "ne"})) == 2
    assert "stray.wav" in problems()
    with pytest.raises(UserError, match="several sets"):
        imported({"test/a.wav": 1, "test/metadata.csv": table})


def test_unknown_speakers_are_said_to_be_and_can_come_from_names(imported, capsys):
    files = {f"{name}.wav": 1 for name in ("eva_1_a", "eva_2_a", "jan_1_a")}
    imported(files)
    assert re.search("speakers unknown.*\n.*--speaker-pattern", capsys.readouterr().out)
    assert [row[3] for row in imported({}, speaker_pattern="{speaker}_*")] == ["eva", "eva", "jan"]
    assert "2 speakers" in capsys.readouterr().out
    assert [row[3] for row in imported({}, speaker_pattern="in/*_{speaker}_a.wav")] == ["1", "2", "1"]
    with pytest.raises(UserError, match="names unlike --speaker-pattern"):
        imported({}, speaker_pattern="{speaker}-*")


CLIPS = {"wavs/a-1.wav": 1, "wavs/b-2.wav": 2}


@pytest.mark.parametrize("is_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("metadata.csv", 'a-1|"Mám 2 psy|"Mám dva psy\nb-2||Ne\n'),
        ("line_index.tsv", "Session one\na-1\tMám dva psy\t\nb-2\tNe\t\n"),
        ("list.csv", 'wavs/a-1.wav,"Mám, dva psy"\nwavs/b-2.wav,Ne\n'),
        ("wavs/1.trans.txt", "a-1 MÁM DVA PSY\nb-2 NE\n"),
        ("t.csv", "file,utterance\na-1,Mám dva psy\nb-2,Ne\n"),
    ],
)
def test_a_list_needs_no_header_and_its_names_no_suffix(imported, name, content, is_folder):
    found = imported(CLIPS | {name: content}, "" if is_folder else name)
    assert [(row[0], row[4]) for row in found] == [("a-1.wav", "mám dva psy"), ("b-2.wav", "ne")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a-1|ano|eva\nb-2|ne|jan", "add one, such as audio,text"),
        ('a-1,ano\nb-2,"ne\nnic"', "not a recording and its text.*\n.*t.csv:3"),
        ("a-1,1.0\nb-2,2.0", "add one, such as audio,text"),
        ("a-1,ano\nb-2,ne\nb-2,ano, ne", "more cells.*\n.*t.csv:3"),
        ("audio,text,language\na-1,ano,cs\nb-2,yes,en", "the column language.*\n.*cs, en"),
        ("audio,text,tier\na-1,ano,tx\nb-2,yes,ft", "the column tier"),
        ("audio,text,start,end\na-1,ano,0,900\nb-2,ne,500,1500", "name milliseconds start_ms"),
    ],
)
def test_a_table_that_may_mean_something_else_is_refused(imported, content, message):
    with pytest.raises(UserError, match=message):
        imported(CLIPS | {"t.csv": content}, "t.csv")


@pytest.mark.parametrize(
    "files",
    [
        {"t.csv": "audio,text,split\nx/a.wav,ano,train\nx/b.wav,n+e,Test", "x/a.wav": 1, "x/b.wav": 1},
        {"train/a.wav": 1, "train/a.txt": "ano", "test/b.wav": 1, "test/b.txt": "n+e"},
        {"train/a.wav": 1, "test/b.wav": 1}
        | {"train/metadata.csv": "file_name,text\na.wav,ano", "test/metadata.csv": "file_name,text\nb.wav,n+e"},
    ],
)
def test_the_sets_of_one_source_stay_apart(imported, files):
    def texts(**options):
        return [row[4] for row in imported(files, **options)]

    assert texts(role="train") == ["ano"] and "test (1)" in problems()
    assert texts(data=Path("test")) == texts(split="test") == ["n e"]
    assert texts(split="train,test") == texts(split="all") == ["ano", "n e"]
    for options in ({}, {"split": "dev"}):
        with pytest.raises(UserError, match=r"several sets.*train \(1\).*--split"):
            texts(**options)
    assert "+" not in alphabet(Path("in"), Path("alphabet"), lang="xx")


@pytest.mark.parametrize(
    ("names", "cells", "was_wrong"),
    [("offset,duration", "0.5,2", True), ("start,duration", "0.5,2", True), ("start,end", "0.5,2.5", False)],
)
def test_an_import_that_the_release_misread_is_redone(imported, capsys, names, cells, was_wrong):
    imported({"a.wav": 3, "t.csv": f"audio,text,{names}\na.wav,ano,{cells}"}, "t.csv")
    stamp = Stamp.load(path := Path("data/.stamps/import_corpus.json"))
    stamp.recipe.inputs = {name: value for name, value in stamp.recipe.inputs.items() if "column" not in name}
    stamp.save(path)
    capsys.readouterr()
    imported({}, "t.csv")
    assert ("up to date" not in capsys.readouterr().err) == was_wrong
