"""A finished output, and whatever the user made, survive all that can happen to a step."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from local.import_corpus import import_corpus
from steps.features import features
from tests.synthetic.corpus import make_corpus
from utils.datadir import read_table
from utils.drafts import finish_swaps
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs
from utils.stamps import size_and_time
from utils.step import LOCAL, Output, scratch, step

runs = []


@step()
def train(data: Path, out: Output, *, epochs: int = 1) -> str:
    runs.append((f"train {epochs}", *(path.name for path in scratch().iterdir())))
    (scratch() / "checkpoint").touch()
    write_lines(out / "final.mdl", [data.read_text() * epochs])
    if os.environ.get("INTERRUPT"):
        raise KeyboardInterrupt
    write_lines(out / f"parts/{epochs}.ark", ["numbers"])
    write_lines(out / "parts.scp", [f"key {out}/parts/{epochs}.ark:4"])
    return f"see {out}/final.mdl"


@step()
def decode(model: Path, out: Output) -> None:
    runs.append(("decode",))
    shutil.copyfile(model / "final.mdl", out / "words")


@step(is_deliverable=True)
def export(lattices: Path, out: Output) -> None:
    shutil.copyfile(lattices / "words", out / "words")


DATA, MODEL, LATTICES = Path("data"), Path("model"), Path("lattices")


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs.clear()
    DATA.write_text("a")


def visible(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not {".stamps", "log"} & set(path.parts))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def interrupt(monkeypatch, **options):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setenv("INTERRUPT", "1")
        train(DATA, MODEL, **options)


@pytest.mark.parametrize("out", ["model", "a b/c", ".", "ABSOLUTE"])
def test_tables_and_summaries_name_the_final_paths(out, tmp_path):
    out = Path(out.replace("ABSOLUTE", str(tmp_path / "model")))
    assert train(DATA, out) == f"see {out / 'final.mdl'}"
    assert read_table(out / "parts.scp") == {"key": f"{out / 'parts/1.ark'}:4"}


def test_an_interrupted_redo_leaves_the_output_in_use_and_resumes_later(monkeypatch):
    train(DATA, MODEL)
    decode(MODEL, LATTICES)
    before = visible(MODEL)
    interrupt(monkeypatch, epochs=20)
    assert visible(MODEL) == before
    decode(MODEL, LATTICES)
    train(DATA, MODEL)
    decode(MODEL, LATTICES)
    train(DATA, MODEL, epochs=20)
    assert runs == [("train 1",), ("decode",), ("train 20",), ("train 20", "checkpoint")]
    assert visible(MODEL).keys() == {"final.mdl", "parts/20.ark", "parts.scp"}


def test_going_back_after_a_finished_redo_redoes_nothing():
    for epochs in (1, 2, 1, 2, 1):
        train(DATA, MODEL, epochs=epochs)
        decode(MODEL, LATTICES)
        assert (LATTICES / "words").read_text() == "a" * epochs + "\n"
    assert len(runs) == 4


def test_former_outputs_do_not_pile_up_but_a_costly_one_stays():
    train(DATA, MODEL, epochs=9)
    stamp = MODEL / ".stamps/train.json"
    stamp.write_text(json.dumps(json.loads(stamp.read_text()) | {"seconds": 36000}))
    for epochs in range(1, 5):
        train(DATA, MODEL, epochs=epochs)
    assert sorted(path.read_text() for path in MODEL.glob(".stamps/*/output/final.mdl")) == ["aaa\n", "a" * 9 + "\n"]


def test_a_deliverable_refuses_stale_inputs_and_hides_no_copy():
    for text in "ab":
        DATA.write_text(text)
        if text == "b":
            with pytest.raises(UserError, match="data has changed since model was made"):
                export(LATTICES, Path("product"))
        train(DATA, MODEL)
        decode(MODEL, LATTICES)
        export(LATTICES, Path("product"))
    assert [path.read_text() for path in Path("product").rglob("words")] == ["b\n"]


def test_an_input_from_another_work_directory_is_not_judged_by_this_ones_files(tmp_path, monkeypatch):
    train(DATA, MODEL)
    write_lines(Path("other") / DATA, ["another corpus"])
    monkeypatch.chdir("other")
    decode(tmp_path / MODEL, LATTICES)
    export(LATTICES, Path("product"))
    assert Path("product/words").read_text() == "a\n"


KILLED = """
import os, signal, sys
from pathlib import Path
left = int(sys.argv[1])
def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir"):
        left -= 1
        if left == 0:
            os.kill(os.getpid(), int(sys.argv[2]))
sys.addaudithook(count)
rewrite(Path("out"), version="new")
"""
REWRITE = """
from utils.step import Output, step
@step()
def rewrite(out: Output, *, version: str) -> None:
    for name in ("a", "b", version):
        (out / name).write_text(version)
"""


@pytest.mark.parametrize("signal", [9, 2])
def test_a_kill_at_any_rename_leaves_the_old_output_or_the_new(signal):
    script, scope, out = REWRITE + KILLED, {}, Path("out")
    exec(REWRITE, scope)
    wholes = [dict.fromkeys(["a", "b", version], version.encode()) for version in ("old", "new")]
    for moment in itertools.count(1):
        shutil.rmtree(out, ignore_errors=True)
        scope["rewrite"](out, version="old")
        stamp = (out / ".stamps/rewrite.json").read_bytes()
        done = subprocess.run([sys.executable, "-c", script, str(moment), str(signal)], capture_output=True)
        if signal == 9:
            finish_swaps(out)
        assert visible(out) in wholes
        scope["rewrite"](out, version="old")
        assert visible(out) == wholes[0] and (out / ".stamps/rewrite.json").read_bytes() == stamp
        if not done.returncode:
            break
    assert moment > 8


def test_a_users_file_is_never_replaced_even_in_a_folder_of_ours():
    train(DATA, MODEL)
    (MODEL / "parts/2.ark").write_text("mine")
    before = visible(MODEL)
    with pytest.raises(UserError, match=r"did not write.*parts/2\.ark"):
        train(DATA, MODEL, epochs=2)
    assert visible(MODEL) == before
    (MODEL / "parts/2.ark").unlink()
    train(DATA, MODEL, epochs=2)
    assert len(runs) == 2


def test_a_file_of_ours_can_become_a_folder_and_back():
    @step()
    def lay_out(out: Output, *, name: str) -> None:
        write_lines(out / name, ["ours"])

    for name in ("lm", "lm/vocab", "lm", "lm/vocab"):
        lay_out(MODEL, name=name)
        assert visible(MODEL).keys() == {name}
    write_lines(MODEL / "lm/notes", ["mine"])
    with pytest.raises(UserError, match="did not write"):
        lay_out(MODEL, name="lm")


def test_a_users_logs_are_left_alone():
    @step()
    def echo(out: Output) -> None:
        Jobs(LOCAL, out).run("decode", "echo ours")

    write_lines(MODEL / "log/decode.1.log", ["mine"])
    echo(MODEL)
    assert [path.read_text() for path in (MODEL / "log").iterdir()] == ["mine\n"]


def test_an_edit_by_hand_is_kept_when_its_file_is_replaced(capsys):
    train(DATA, MODEL)
    (MODEL / "final.mdl").write_text("mended")
    for epochs in (2, 3, 4):
        train(DATA, MODEL, epochs=epochs)
    (copy,) = MODEL.glob(".backup/*/*")
    assert copy.read_text() == "mended" and str(copy) in capsys.readouterr().err


def test_an_edit_by_hand_makes_later_outputs_stale_and_a_touch_does_not():
    train(DATA, MODEL)
    decode(MODEL, LATTICES)
    os.utime(MODEL / "final.mdl", (1, 1))
    export(LATTICES, Path("product"))
    (MODEL / "final.mdl").write_text("b\n")
    with pytest.raises(UserError, match="model has changed since lattices was made"):
        export(LATTICES, Path("product"))
    train(DATA, MODEL)
    decode(MODEL, LATTICES)
    assert (LATTICES / "words").read_text() == "b\n"


def test_a_copied_folder_is_still_ours_and_unedited():
    train(DATA, MODEL)
    shutil.copytree(MODEL, "copy", copy_function=shutil.copyfile)
    train(DATA, Path("copy"), epochs=2)
    assert visible(Path("copy")).keys() == {"final.mdl", "parts/2.ark", "parts.scp"}


def test_a_step_within_a_step_is_a_part_of_its_output(monkeypatch):
    @step()
    def both(out: Output, *, epochs: int) -> None:
        train(DATA, out / "model", epochs=epochs)
        decode(out / "model", out / "lattices")

    # As version 0.1 left it, with a stamp for each part.
    train(DATA, Path("both/model"), epochs=3)
    both(Path("both"), epochs=1)
    before = visible(Path("both"))
    assert before.keys() == {"model/final.mdl", "model/parts.scp", "model/parts/1.ark", "lattices/words"}
    monkeypatch.setenv("INTERRUPT", "1")
    with pytest.raises(KeyboardInterrupt):
        both(Path("both"), epochs=2)
    assert visible(Path("both")) == before and not Path("both/model/.stamps").exists()


def test_a_training_that_version_0_1_left_unfinished_resumes():
    train(DATA, MODEL)
    done = MODEL / ".stamps/train.json"
    recipe = json.loads(done.read_text())["recipe"]
    done.unlink()
    done.with_suffix(".started").write_text(json.dumps({"format": 1, "recipe": recipe, "files": {}}))
    write_lines(done.with_suffix(".scratch") / "checkpoint", [])
    with pytest.raises(UserError, match="unfinished"):
        decode(MODEL, LATTICES)
    train(DATA, MODEL)
    assert runs[-1] == ("train 1", "checkpoint")
    assert {path.name for path in done.parent.iterdir()} == {"lock", "train.json"}


def test_a_settings_file_counts_by_content_wherever_polyspot_lies(tmp_path):
    for checkout in ("old", "new"):
        write_lines(tmp_path / checkout / "conf/wide.toml", ["rate = 16000"])
        train(tmp_path / checkout / "conf/wide.toml", MODEL)
    assert len(runs) == 1


def test_a_name_may_be_as_long_as_the_file_system_allows():
    write_lines(path := Path("ž" * 125 + "x.txt"), ["whole"])
    assert path.read_text() == "whole\n"


@pytest.fixture
def corpus(tmp_path):
    make_corpus(tmp_path / "corpus", lang="cs", train=2, dev=1, test=2)
    return Path("corpus")


def test_the_importer_leaves_a_users_kaldi_directory_as_it_was(corpus):
    for name in ("text", "segments", "wav.scp"):
        write_lines(Path("mine", name), ["by hand"])
    before = {path: size_and_time(path) for path in Path("mine").iterdir()}
    with pytest.raises(UserError, match="mine holds files that polyspot did not write"):
        import_corpus(corpus / "test.tsv", Path("mine"), lang="cs")
    assert {path: size_and_time(path) for path in Path("mine").iterdir()} == before


def test_a_refused_table_leaves_the_good_data_directory(corpus):
    table, out = corpus / "test.tsv", Path("imported")
    import_corpus(table, out, lang="cs")
    before, good = visible(out), table.read_text()
    table.write_text(good.replace(".wav", ".gone"))
    with pytest.raises(UserError, match="cannot be used") as refusal:
        import_corpus(table, out, lang="cs")
    assert ".gone" in Path(str(refusal.value).split("the whole list: ")[1]).read_text()
    assert visible(out).items() >= before.items()
    table.write_text(good)
    import_corpus(table, out, lang="cs")
    assert visible(out) == before


def test_features_are_added_to_a_users_directory_unless_it_has_its_own(corpus):
    import_corpus(corpus / "test.tsv", Path("imported"), lang="cs")
    mine = Path(shutil.copytree("imported", "mine", ignore=shutil.ignore_patterns(".stamps", "log")))
    write_lines(mine / "cmvn.scp", ["by hand"])
    with pytest.raises(UserError, match=r"cmvn\.scp"):
        features(mine, nj=1)
    assert (mine / "cmvn.scp").read_text() == "by hand\n"
    (mine / "cmvn.scp").unlink()
    features(mine, nj=1)
    assert subprocess.check_output(["feat-to-dim", "scp:mine/feats.scp", "-"], text=True) == "40\n"
