import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated

import pytest

from utils.errors import UserError
from utils.results import read_results, record
from utils.stamps import Reads
from utils.step import Cmd, Output, scratch, step

runs = []


@step()
def shout(source: Path, out: Output, *, times: int = 1, use_gpu: bool = False, cmd: Cmd = "") -> str:
    runs.append(sorted(path.name for path in scratch().iterdir()))
    if times < 1:
        raise UserError("--times must be at least 1")
    (scratch() / "checkpoint").touch()
    (out / f"loud.{times}").write_text("partial")
    if os.environ.get("FAIL"):
        raise UserError("told to fail")
    (out / f"loud.{times}").write_text(source.read_text().upper() * times if source.is_file() else "")
    record("asr", "shout", "cs", "dev", "wer", 12.5)
    return "a summary"


@step()
def reads_text(data: Annotated[Path, Reads("text")], out: Output) -> None:
    runs.append([])


@pytest.fixture
def source(tmp_path):
    runs.clear()
    (tmp_path / "source").write_text("a")
    return tmp_path / "source"


def test_a_rerun_does_no_work_but_reports_the_same(source, tmp_path, capsys, monkeypatch):
    shout(source, tmp_path / "out")
    os.utime(source, (1, 1))
    monkeypatch.setenv("POLYSPOT_STAGE_RESULTS", str(tmp_path / "stage01.tsv"))
    shout(source, tmp_path / "out", cmd="queue.pl")
    assert len(runs) == 1
    assert capsys.readouterr().out == "a summary\n" * 2
    assert [(row.system, row.metric) for row in read_results(tmp_path / "stage01.tsv")] == [
        ("shout", "wer"),
        ("stage01", "seconds"),
    ]


def test_a_finished_output_is_not_made_again_for_another_device(source, tmp_path):
    for use_gpu in (True, False):
        shout(source, tmp_path / "out", use_gpu=use_gpu)
    assert len(runs) == 1


def test_each_reason_to_redo_is_named(source, tmp_path, capsys):
    out = tmp_path / "out"
    shout(source, out)
    source.write_text("b")
    shout(source, out)
    shout(source, out, times=2)
    (out / "loud.2").unlink()
    shout(source, out, times=2)
    said = capsys.readouterr().err
    assert f"because {source} changed" in said
    assert "because times changed from 1 to 2" in said
    assert "loud.2 is missing" in said
    assert (out / "loud.2").read_text() == "BB"


def test_a_redo_removes_only_the_steps_own_files(source, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "before").write_text("the user's")
    shout(source, out)
    (out / "after").write_text("the user's")
    shout(source, out / "nested")
    shout(source, out, times=2)
    assert {path.name for path in out.iterdir()} == {".stamps", "log", "before", "after", "nested", "loud.2"}
    assert (out / "nested/loud.1").exists()


def test_a_step_whose_files_another_has_overwritten_is_redone(source, tmp_path):
    @step()
    def whisper(out: Output) -> None:
        (out / "loud.1").write_text("quiet")

    shout(source, tmp_path / "out")
    whisper(tmp_path / "out")
    shout(source, tmp_path / "out")
    assert (tmp_path / "out/loud.1").read_text() == "A"


def test_checkpoints_survive_a_failure_but_not_a_change(source, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIL", "1")
    for times in (1, 1, 2, 1):
        with pytest.raises(UserError):
            shout(source, tmp_path / "out", times=times)
    assert runs == [[], ["checkpoint"], [], ["checkpoint"]]


def test_unfinished_output_is_refused_as_an_input(source, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIL", "1")
    with pytest.raises(UserError, match="told to fail"):
        shout(source, tmp_path / "out")
    for partial in (tmp_path / "out", tmp_path / "out/loud.1"):
        with pytest.raises(UserError, match="unfinished"):
            shout(partial, tmp_path / "next")


def test_a_derived_input_counts_by_its_makers_stamp(source, tmp_path):
    for text in "aab":
        source.write_text(text)
        shout(source, tmp_path / "first")
        shout(tmp_path / "first", tmp_path / "second")
    assert len(runs) == 4


def test_a_step_ignores_the_files_that_it_does_not_read(source, tmp_path):
    data = tmp_path / "data"
    data.mkdir()
    for text, other in ("aa", "ab", "bb"):
        (data / "text").write_text(text)
        (data / "other").write_text(other)
        reads_text(data, tmp_path / "out")
    assert len(runs) == 2


def test_an_input_is_never_the_output(source, tmp_path):
    with pytest.raises(UserError, match="is an input too"):
        shout(tmp_path, tmp_path)


SLOW_STEP = '''
import time
from utils.jobs import Jobs
from utils.step import LOCAL, Output, step

@step()
def slow(out: Output, *, script: str) -> None:
    """Run a script."""
    Jobs(LOCAL, out).run("work", script)

slow.main()
'''


def start(tmp_path, script):
    command = [sys.executable, "-c", SLOW_STEP, "--script", script, "out"]
    return subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)


def test_started_twice_at_once_the_work_is_done_once(tmp_path):
    both = [start(tmp_path, "echo x >>count; sleep 0.5") for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert (tmp_path / "count").read_text() == "x\n"


def test_after_kill_9_no_job_lives_on_and_the_same_command_finishes(tmp_path):
    script = "if [ ! -e started ]; then touch started; sleep 600; fi; touch finished"
    first = start(tmp_path, script)
    while not (tmp_path / "started").exists():
        time.sleep(0.01)
    first.kill()
    # The rerun would wait for the lock that a surviving job held.
    assert start(tmp_path, script).wait(timeout=60) == 0
    assert (tmp_path / "finished").exists()


def test_a_failure_shows_the_first_cause_the_command_and_the_log(tmp_path):
    process = start(tmp_path, "copy-feats ark:absent.ark ark:- | cat")
    said = process.communicate()[1]
    assert process.returncode == 1
    assert "absent.ark" in said
    assert "command: bash out/log/work.sh 1" in said
    assert f"log: {tmp_path}/out/log/work.1.log" in said
    assert "Traceback" not in said


def test_a_refused_option_leaves_the_output_up_to_date(source, tmp_path):
    shout(source, tmp_path / "out")
    with pytest.raises(UserError, match="at least 1"):
        shout(source, tmp_path / "out", times=0)
    assert (tmp_path / "out/loud.1").read_text() == "A"
    shout(source, tmp_path / "out")
    assert len(runs) == 2


def test_a_refused_option_leaves_the_checkpoint_of_an_interrupted_run(source, tmp_path, monkeypatch):
    monkeypatch.setenv("FAIL", "1")
    for times in (1, 0):
        with pytest.raises(UserError):
            shout(source, tmp_path / "out", times=times)
    monkeypatch.delenv("FAIL")
    shout(source, tmp_path / "out")
    assert runs == [[], [], ["checkpoint"]]


def test_a_folder_that_another_step_has_rewritten_is_made_again(source, tmp_path):
    @step()
    def whole(out: Output) -> None:
        (out / "part").mkdir(exist_ok=True)
        (out / "part/loud.1").write_text("the whole's")

    whole(tmp_path / "out")
    shout(source, tmp_path / "out/part")
    whole(tmp_path / "out")
    assert (tmp_path / "out/part/loud.1").read_text() == "the whole's"
