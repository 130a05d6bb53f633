"""Settings, stages and stale figures, with a toy recipe in place of run.sh."""

import hashlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from utils.files import ROOT, write_lines, write_versioned
from utils.results import read_results
from utils.step import Output, step
from utils.workdir.released_encoder import move_encoder_system

RECIPE = """#!/usr/bin/env bash
# A toy.
set -euo pipefail
recipe=$(dirname "$0")
. "$root/conf/settings.sh"
corpus=  # PATH: the corpus
. "$root/utils/stages.sh"
read_flags "$@"
[ -f "$corpus" ] || fail "give --corpus"
enter_work_directory
toy() { python "$recipe/toy.py" "$@"; }
if stage 0 Import; then toy "$corpus" data/train; fi
if stage 6 Train; then toy --option "$epochs" --other "$seed" data/train exp/model; fi
if stage 7 Decode; then toy --option "$beam" exp/model exp/decode; fi
if stage 10 Index && $search; then toy exp/decode exp/index; fi
if stage 13 Export; then
  toy exp/decode model
  local/report/results.py --title toy exp/results . >/dev/null
  cat RESULTS.md results.tsv >reported
fi
finish_stages
local/report/results.py --title toy exp/results .
"""
TOY = """
import os, time
from pathlib import Path
from utils.errors import UserError
from utils.results import record
from utils.step import Output, final_path, step

@step()
def toy(source: Path, out: Output, *, option: float | None = None, other: int = 0) -> None:
    if option == 0:
        raise UserError("0 is too little")
    with open("ran", "a") as ran:
        print(final_path(out), file=ran)
    if option == 20 and os.environ.get("SLOW"):
        time.sleep(600)
    (out / "text").write_text(f"{(source / 'text' if source.is_dir() else source).read_text()} {option}")
    if final_path(out) != Path("model"):
        record("asr", final_path(out).name, "cs", "dev", "wer", option or 0)

toy.main()
"""


class Toy:
    def __init__(self, folder):
        self.work, self.corpus, self.script = folder / "a work $folder", folder / "corpus", folder / "toy/run.sh"
        self.script.parent.mkdir()
        self.script.write_text(RECIPE)
        self.script.with_name("toy.py").write_text(TOY)
        self.corpus.write_text("speech")

    def start(self, *flags, **variables):
        (self.work / "ran").unlink(missing_ok=True)
        command = ["bash", self.script, "--work", self.work, *map(str, flags)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "process_group": 0}
        return subprocess.Popen(command, env=os.environ | {"root": str(ROOT)} | variables, **options)

    def run(self, *flags, status=0):
        process = self.start(*flags)
        said = process.communicate()[0]
        assert process.returncode == status, said
        return said

    def ran(self):
        return (self.work / "ran").read_text().split() if (self.work / "ran").exists() else []

    def figures(self):
        return {row.system: row.value for row in read_results(self.work / "results.tsv") if row.task == "asr"}


@pytest.fixture
def toy(tmp_path):
    toy = Toy(tmp_path)
    toy.run("--corpus", toy.corpus, "--epochs", 2)
    return toy


def test_flags_are_remembered_until_they_are_changed_or_taken_back(toy):
    assert f"--corpus {toy.corpus} --epochs 2" in toy.run()
    assert toy.ran() == []
    assert "until now: --epochs 2" in toy.run("--epochs", "default", "--stage", 6, "--stop-stage", 6)
    assert toy.ran() == ["exp/model"]
    toy.run()
    assert toy.ran() == ["exp/decode", "exp/index", "model"]
    assert (toy.work / "model/text").read_text() == "speech None None 12.0 None"


def test_a_refused_run_spoils_no_setting(toy):
    for flags in (["--epochs", 0], ["--corpus", "absent"], ["--seed", "x"], ["--stage", 7, "--epochs", 5]):
        toy.run(*flags, status=1)
    assert "--epochs 2\n" in toy.run()
    assert toy.ran() == []


def test_a_setting_that_a_stage_refuses_on_its_first_run_is_not_remembered(tmp_path):
    toy = Toy(tmp_path)
    toy.run("--corpus", toy.corpus, "--seed", 5, "--stage", 6, status=1)
    assert "--seed" not in toy.run("--corpus", toy.corpus, "--epochs", 2, "--stop-stage", 0).splitlines()[0]
    toy.run("--epochs", 0, status=1)
    toy.run()
    assert "2.0" in (toy.work / "exp/model/text").read_text()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_after_an_interrupted_retraining_the_first_flags_cost_nothing(toy, how):
    process = toy.start("--stage", 6, "--epochs", 20, SLOW="1")
    while not toy.ran():
        time.sleep(0.05)
    os.killpg(process.pid, how)
    process.communicate()
    assert (toy.work / "exp/model/text").read_text() == "speech None 2.0"
    assert "finished no stage with --epochs 20" in toy.run("--stage", 13)
    toy.run()
    assert toy.ran() == [] and toy.figures()["decode"] == 12


def test_nothing_is_exported_or_reported_from_an_earlier_training(toy):
    assert "Stage 7 is out of date" in toy.run("--stage", 6, "--stop-stage", 6, "--epochs", 0.03)
    assert "decode" not in toy.figures() and "Stage 7 is out of date" in (toy.work / "RESULTS.md").read_text()
    assert "Run with --stage 7" in toy.run("--stage", 13, status=1)
    toy.run("--epochs", 2)
    assert toy.ran() == [] and toy.figures()["decode"] == 12


def test_a_changed_file_makes_all_that_came_from_it_stale_and_a_missing_one_does_not(toy):
    toy.corpus.write_text("other speech")
    assert f"{toy.corpus} has changed since data/train was made" in toy.run("--stage", 13, status=1)
    toy.run("--stage", 7, "--stop-stage", 7)
    assert toy.figures() == {}
    toy.corpus.unlink()
    subprocess.run([ROOT / "local/report/results.py", "--title=t", "exp/results", "."], cwd=toy.work, check=True)
    assert toy.figures()["decode"] == 12


def test_a_corpus_that_has_moved_needs_no_earlier_stage(toy):
    (toy.corpus.parent / "archive").mkdir()
    moved = toy.corpus.move_into(toy.corpus.parent / "archive")
    assert f"--corpus {toy.corpus}" in toy.run(status=1)
    toy.run("--stage", 7, "--corpus", moved)
    assert toy.ran() == [] and toy.figures()["decode"] == 12


def test_a_work_directory_of_version_0_1_keeps_the_settings_that_its_stamps_tell(tmp_path):
    toy = Toy(tmp_path)
    toy.script.write_text(
        RECIPE.replace("toy() {", 'echo "with $langs, $band, $network, $epochs, $vectors, $fusion"\ntoy() {')
    )
    training = {"network": "medium", "epochs": "3.0", "speaker-vectors": "exp/speaker/ivector/multi/train_sp"}
    for path, options, inputs in [
        ("data/multi/train/.stamps/pool.json", {"langs": "cs nl"}, {}),
        ("data/multi/train_sp/.stamps/features.json", {"config": "/old/conf/features/narrow.toml"}, {}),
        ("exp/chain/multi/.stamps/train.json", training, {"exp/tree": hashlib.sha1(b"a tree\n").hexdigest()}),
        ("exp/lid/dev/cs/.stamps/best_words.json", {"lattices": "exp/decode/multi/dev_for_cs/fused/open"}, {}),
    ]:
        recipe = {"version": 1, "options": options, "inputs": inputs}
        write_versioned(toy.work / path, 1, {"recipe": recipe, "files": {}})
    write_lines(toy.work / "exp/tree", ["a tree"])
    write_lines(toy.work / "exp/results/stage06.tsv", ["asr\told\tcs\tdev\tall\twer\t47"])
    write_lines(toy.work / "path.sh", ["# Written by run.sh, for the jobs and for you."])
    flags = ["--corpus", toy.corpus, "--stage", 8, "--stop-stage", 8]
    for more in ([], ["--epochs", 3]):
        assert "with cs nl, narrow, medium, 3, ivector, true" in toy.run(*flags, *more)
    assert toy.figures() == {"old": 47}
    assert "it ran with --epochs 3, which is now 4" in toy.run(*flags, "--epochs", 4, status=1)
    write_lines(toy.work / "exp/tree", ["another tree"])
    assert "Stage 6 is out of date" in toy.run(*flags)
    assert toy.figures() == {}


def test_a_step_that_was_run_by_hand_is_noticed(toy):
    command = [sys.executable, toy.script.with_name("toy.py"), "--option", "9", "data/train", "exp/model"]
    subprocess.run(command, cwd=toy.work, check=True)
    assert "exp/model has been made anew" in toy.run("--stage", 13, status=1)


def test_a_default_that_changes_redoes_nothing_until_it_is_asked_for(toy):
    toy.script.write_text(RECIPE.replace("corpus=  #", "seed=7\ncorpus=  #"))
    assert "since changed: --seed 0" in toy.run()
    assert toy.ran() == []
    toy.run("--seed", "default")
    assert toy.ran()[0] == "exp/model"


def test_the_report_is_not_told_of_its_own_last_run(toy):
    first = (toy.work / "reported").read_text()
    assert "earlier run" not in toy.run()
    assert (toy.work / "reported").read_text() == first
    toy.run("--stage", 7, "--beam", 9)
    assert "out of date" not in (toy.work / "reported").read_text()


def test_a_model_of_an_earlier_state_is_pointed_out(toy):
    toy.corpus.write_text("other speech")
    assert "model is left from an earlier run" in toy.run("--stop-stage", 12)
    write_lines(toy.work / "pretrained/model/model.json", [])
    said = toy.run("--stage", 13).splitlines()
    assert [line.split()[0] for line in said if "left from an earlier run" in line] == ["pretrained/model"]


def test_the_search_can_be_turned_off_at_any_stage_but_on_only_before_its_own(toy):
    toy.run("--stage", 13, "--search", "false")
    toy.run("--stage", 7)
    assert "Run with --stage 10" in toy.run("--stage", 13, "--search", "true", status=1)


def test_a_file_that_is_added_to_a_flags_folder_is_noticed(toy, tmp_path):
    write_lines(tmp_path / "texts/cs.txt", ["ano"])
    toy.run("--langs", "cs", "--outside-text", tmp_path / "texts")
    for name in ("README", "de.txt", "cs.txt~"):
        write_lines(tmp_path / "texts" / name, ["ne"])
    toy.run("--stage", 13)
    write_lines(tmp_path / "texts/cs_news.txt", ["ne"])
    assert "cs_news.txt has come into" in toy.run("--stage", 13, status=1)


def test_a_corpus_in_data_moves_with_the_work(tmp_path):
    toy = Toy(tmp_path)
    write_lines(toy.work / "data/corpus", ["speech"])
    toy.run("--corpus", toy.work / "data/corpus")
    toy.work = toy.work.rename(tmp_path / "moved")
    assert f"--corpus {toy.work}/data/corpus" in toy.run()
    assert toy.ran() == []


def test_exp_may_be_linked_to_another_disk_and_path_sh_added_to(tmp_path):
    toy = Toy(tmp_path)
    for folder in (toy.work, tmp_path / "disk"):
        folder.mkdir()
    (toy.work / "exp").symlink_to(tmp_path / "disk")
    toy.run("--corpus", toy.corpus)
    edited = (toy.work / "path.sh").read_text() + "export MINE=1\n"
    (toy.work / "path.sh").write_text(edited)
    toy.run("--stage", 13)
    assert (toy.work / "path.sh").read_text() == edited


def test_the_encoder_system_of_version_0_1_moves_and_stays_up_to_date(tmp_path, monkeypatch, capsys):
    @step()
    def train(out: Output, *, init: Path | None = None) -> None:
        write_lines(out / "final.mdl", [init])

    write_lines(tmp_path / "pretrained/model/model.json", ["exported"])
    monkeypatch.chdir(tmp_path / "pretrained")
    chain = Path("exp/chain")
    for out, init in [("exp/encoder", None), (chain / "multi", None), (chain / "finetuned_cs", chain / "multi")]:
        train(Path(out), init=init)
    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        move_encoder_system()
    train(Path("exp/encoder"))
    train(chain / "pretrained_multi")
    train(chain / "pretrained_finetuned_cs", init=chain / "pretrained_multi")
    assert capsys.readouterr().err.count("is up to date") == 3
    assert Path("pretrained/model/model.json").read_text() == "exported\n"


def test_another_recipe_is_noticed(toy):
    toy.script = toy.script.parent.rename(toy.script.parent.with_name("other")) / "run.sh"
    assert "belongs to the recipe toy" in toy.run("--corpus", toy.corpus, status=1)
    assert "--epochs" not in toy.run("--corpus", toy.corpus, "--switch-recipe", "true").splitlines()[0]


@pytest.mark.parametrize("name", ["steps", "path.sh", "data/text", "exp/lock", "model/final.mdl", "RESULTS.md"])
def test_someones_own_folder_is_refused_untouched(tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    path.symlink_to("../wsj/steps") if name == "steps" else path.write_text("mine")
    before = {path: path.lstat().st_mtime_ns for path in [tmp_path, *tmp_path.rglob("*")]}
    done = subprocess.run([ROOT / "run.sh", "--work", "."], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and f"holds {name.split('/')[0]}, which polyspot did not write" in done.stderr
    assert {path: path.lstat().st_mtime_ns for path in [tmp_path, *tmp_path.rglob("*")]} == before


def test_help_needs_no_python_and_shows_each_flag_once_with_the_required_first():
    variables = os.environ | {"PYTHON": "/absent", "POLYSPOT_TOOLS": "/absent"}
    said = subprocess.check_output([ROOT / "egs/new_language/run.sh", "--help"], env=variables, text=True)
    flags = [line.split()[0] for line in said.splitlines() if line.startswith("  --")]
    assert flags[:3] == ["--lang", "--train", "--test"] and len(flags) == len(set(flags))
    places = [said.index(text) for text in ("Everyday", "  --epochs", "Stage 7: ", "  --beam", "Stage 8: ")]
    assert places == sorted(places)
