import subprocess
import sys
from pathlib import Path

import pytest

from local.import_corpus import import_corpus
from tests.local.corpora.files import clip
from utils.audio import utterance_audio
from utils.datadir import read_durations, read_table
from utils.errors import UserError
from utils.files import ROOT

DATA = Path("data")
CLEAN = "id\taudio\tspeaker\ttext\n1_2\ta.wav\tzoe\tAno, ne\n13_1\tb.wav\tadam\tkůň\n"


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    clip("in/a.wav")
    clip("in/b.wav", 2)


def run(table, **options):
    Path("in/t.tsv").write_bytes(table if isinstance(table, bytes) else table.encode())
    import_corpus(Path("in/t.tsv"), DATA, lang="cs", **options)


def kaldi_directory(**tables):
    Path("kaldi").mkdir()
    for name, content in tables.items():
        Path("kaldi", name.replace("_scp", ".scp")).write_text(content)
    return Path("kaldi")


@pytest.mark.parametrize(
    "table",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\t", ";") + ";;;\n",
        CLEAN + CLEAN.partition("\n")[0],
        CLEAN.replace("Ano, ne", '"Ano\u00a0ne').replace("kůň", 'ků\u200bň"'),
        CLEAN.replace("Ano, ne", '"Ano," ne'),
        CLEAN.replace("Ano, ne", "&quot;Ano&nbsp;ne"),
        'Audio\nMy audio, 2020,,\n"Text", ID ,Speaker,Audio File,notes\n'
        '"Ano,\n""ne""",1_2,zoe,.\\a.wav\nkůň,13_1,adam,b.wav,x',
    ],
)
def test_a_table_as_people_save_it(table):
    run(table)
    assert (DATA / "text").read_text() == "13_1 kůň\n1_2 ano ne\n"
    assert (DATA / "spk2utt").read_text() == "adam 13_1\nzoe 1_2\n"
    assert read_durations(DATA) == {"1_2": 1.0, "13_1": 2.0}
    assert read_table(DATA / "wav.scp")["1_2"] == str(Path("in/a.wav").absolute())


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.encode("cp1250"), "t.tsv:3: the text is not UTF-8"),
        (CLEAN + "1_2\tb.wav\tx\ty\n", "t.tsv:4: 1_2, also at in/t.tsv:2"),
        (CLEAN.replace("\t", ","), "more cells than the header.*\n.*t.tsv:2"),
        (CLEAN.replace("text", "words"), "no column is named text; rename or remove: words"),
        (CLEAN.replace("speaker", "text"), "two columns named text"),
        ("a.wav\teva\tano\n", "no header row"),
        ("audio\ttext\n", "holds no utterances"),
        ("audio\ttext\nc.wav\tano\n", "no audio can be read"),
        ("audio,start,end,text\na.wav,soon,1,ano\n", "t.tsv:2: 'soon'"),
    ],
)
def test_a_table_that_is_refused(table, message):
    with pytest.raises(UserError, match=message):
        run(table)
    assert not (DATA / "wav.scp").exists()


def test_one_report_has_every_problem():
    with pytest.raises(UserError) as error:
        run(CLEAN + "1_2\tb.wav\tx\ty\nu\tgone.wav\tx\ty\nv\ta.wav\tx\tmp3 [hum]\nw\ta.wav\tx\ty\tz\n")
    for report in (str(error.value), (DATA / "problems.txt").read_text()):
        assert all(part in report for part in ("occur twice", "gone.wav: No such file", "mp3", "more cells"))


def test_segments_are_resolved_or_clipped_or_named():
    run("audio;start;end;text\nb.wav;0,5;-1;a\nb.wav;0:01.5;2.004;b\na.wav;;;c\na.wav;0.25;9;d\n")
    assert read_table(DATA / "segments") == {
        "b-00000500": "b 0.5000 2.0000",
        "b-00001500": "b 1.5000 2.0000",
        "a": "a 0.0000 1.0000",
        "a-00000250": "a 0.2500 1.0000",
    }
    assert (DATA / "problems.txt").read_text().count("t.tsv") == 1
    assert "t.tsv:5: a-00000250 (0.25 to 9 s of 1.00 s)" in (DATA / "problems.txt").read_text()


def test_train_drops_bad_audio_and_test_keeps_it():
    clip("in/short.wav", 0.01)
    Path("in/broken.wav").write_text("RIFF")
    bad = ["short", "broken", "gone"]
    table = (
        "id,audio,text\n" + "".join(f"u{n},a.wav,ano\n" for n in range(20)) + "".join(f"{b},{b}.wav,ne\n" for b in bad)
    )
    run(table)
    assert [len(samples) for _, samples in utterance_audio(DATA, 8000, bad)] == [80, 0, 0]
    assert len(read_table(DATA / "text")) == 23
    run(table, role="train")
    assert len(read_table(DATA / "text")) == len(read_table(DATA / "wav.scp")) == 20
    assert all(name in (DATA / "problems.txt").read_text() for name in bad)
    with pytest.raises(UserError, match="3 of 23 dropped"):
        run(table, role="train", max_loss=10)


def test_a_file_name_stays_a_file_name():
    names = ["$(touch x) 'a'.wav", "touch x |", "~no one.wav"]
    for name in names:
        clip(f"in/{name}")
    run("id\taudio\ttext\n" + "".join(f"{n}\t{name}\tano\n" for n, name in enumerate(names)))
    assert [len(samples) for _, samples in utterance_audio(DATA, 8000, "012")] == [8000] * 3
    assert not list(Path().rglob("x"))


def test_a_folder_takes_speakers_from_its_subfolders():
    for name, text in {"eva/1 a": "\ufeffAno\r\nne", "jan/1 a": "kůň", "jan/two\nlines": "ne"}.items():
        clip(f"folder/{name}.WAV")
        Path(f"folder/{name}.txt").write_text(text)
    Path("folder/jan/._1.wav").write_text("")
    import_corpus(Path("folder"), DATA, lang="cs")
    assert read_table(DATA / "text") == {"eva-1_a": "ano ne", "jan-1_a": "kůň", "jan-two_lines": "ne"}
    assert read_table(DATA / "spk2utt").keys() == {"eva", "jan"}
    assert len(next(utterance_audio(DATA, 8000, ["jan-two_lines"]))[1]) == 8000
    Path("folder/eva/1 a.txt").unlink()
    with pytest.raises(UserError, match="no transcript to score against"):
        import_corpus(Path("folder"), DATA, lang="cs")


def test_a_blind_set_has_no_text_and_is_no_training_set():
    import_corpus(Path("in"), DATA, lang="cs")
    assert read_durations(DATA) == {"a": 1.0, "b": 2.0}
    assert not (DATA / "text").exists()
    with pytest.raises(UserError, match="needs transcripts"):
        import_corpus(Path("in"), DATA, lang="cs", role="train")


def test_a_kaldi_directory_keeps_its_ids_and_suits_kaldi():
    source = kaldi_directory(
        wav_scp="r2 cat in/b.wav |\nr1\tin/a.wav\n",
        segments="1_2 r2 0.5 -1\n13_1 r1 0 0.5\n",
        text="1_2 ANO [laughter] <sil> (())\n13_1 kůň <UNK>\n",
        utt2spk="1_2 1\n13_1 13\n",
        reco2file_and_channel="r1 call A\nr2 call B\n",
    )
    import_corpus(source, DATA, lang="cs")
    assert read_table(DATA / "text") == {"1_2": "ano <noise> <unk>", "13_1": "kůň <unk>"}
    assert read_table(DATA / "reco2file_and_channel") == {"r1": "call A", "r2": "call B"}
    script = "extract-segments scp:data/wav.scp data/segments ark:- | "
    script += "wav-to-duration --read-entire-file ark:- ark,t:durations"
    subprocess.run(script, shell=True, check=True, capture_output=True)
    assert {key: float(value) for key, value in read_table(Path("durations")).items()} == read_durations(DATA)
    import_corpus(DATA, Path("again"), lang="cs")
    assert all(path.read_text() == Path("again", path.name).read_text() for path in DATA.iterdir() if path.is_file())


def test_relative_paths_start_where_the_recipe_was_called(monkeypatch):
    clip("it's home/c d.wav", 3)
    clip("it's home/e.wav", 4)
    monkeypatch.setenv("POLYSPOT_STARTED_IN", str(Path("it's home").absolute()))
    run("audio\ttext\nc d.wav\tano\n")
    assert read_durations(DATA) == {"c_d": 3}
    source = kaldi_directory(wav_scp="c cat 'c d.wav' |\ne e.wav\n", text="c ano\ne ne\n")
    import_corpus(source, DATA, lang="cs")
    assert {name: len(samples) for name, samples in utterance_audio(DATA, 8000, "ce")} == {"c": 24000, "e": 32000}
    clip("it's home/c d.wav", 5)
    import_corpus(source, DATA, lang="cs")
    assert read_durations(DATA) == {"c": 5, "e": 4}


def test_a_transcript_with_no_audio_is_still_scored():
    import_corpus(kaldi_directory(wav_scp="a in/a.wav\n", text="a ano\nb ne\n"), DATA, lang="cs")
    assert read_durations(DATA) == {"a": 1.0, "b": 0.0}


def test_a_rerun_sees_changed_audio_and_loads_no_numpy():
    Path("in/t.tsv").write_text(CLEAN)
    command = [sys.executable, "-X", "importtime", ROOT / "local/import_corpus.py", "--lang", "cs", "in/t.tsv", DATA]
    subprocess.run(command, check=True, capture_output=True)
    again = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "up to date" in again and "numpy" not in again
    clip("in/a.wav", 3)
    import_corpus(Path("in/t.tsv"), DATA, lang="cs")
    assert read_durations(DATA)["1_2"] == 3


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize("names", [("text", "segments", "wav.scp", "spk2gender"), ("segments",)])
def test_a_users_own_kaldi_directory_is_not_written_into(names):
    DATA.mkdir()
    for name in names:
        (DATA / name).write_text("mine r 0 1\n")
    with pytest.raises(UserError, match=r"did not write.*segments"):
        run(CLEAN)
    assert contents(DATA) == dict.fromkeys(names, b"mine r 0 1\n")


def test_a_refused_table_leaves_the_good_directory_whole(capsys):
    run(CLEAN)
    good = contents(DATA)
    with pytest.raises(UserError, match="occur twice"):
        run(CLEAN + "1_2\tb.wav\tx\ty\n")
    assert contents(DATA).items() >= good.items()
    import_corpus(DATA, Path("again"), lang="cs")
    run(CLEAN)
    assert "data is up to date" in capsys.readouterr().err
    assert contents(DATA) == good


def test_its_own_segments_go_when_the_table_has_none():
    run("audio,start,end,text\na.wav,0,0.5,ano\n")
    run(CLEAN)
    assert not (DATA / "segments").exists()


def test_a_pipeline_may_stop_reading_early():
    clip("in/long.wav", 60)
    import_corpus(kaldi_directory(wav_scp="a cat in/long.wav | head -c 32044 |\n", feats_scp=""), DATA, lang="cs")
    assert read_durations(DATA) == {"a": 2.0}
    assert "files that are not used (1)\n  kaldi/feats.scp" in (DATA / "problems.txt").read_text()
