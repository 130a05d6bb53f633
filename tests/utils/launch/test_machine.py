import os
import subprocess

import pytest

from utils.errors import UserError
from utils.files import ROOT
from utils.jobs import Jobs, q
from utils.launch import gpus, machine
from utils.launch.logs import JobError, has_succeeded
from utils.launch.machine import run_here
from utils.launch.request import parse_request


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_kaldis_command_line_works_and_arguments_stay_text(tmp_path):
    words = ["printf", "%s,", "task JOB", "$(touch injected)", "it's", "|", "tr", "t", "T", ">", "out.JOB"]
    subprocess.run([ROOT / "utils/run.py", "--mem", "4G", "JOB=2:3", "log/a.JOB.log", *words], check=True)
    assert (tmp_path / "out.3").read_text() == "Task 3,$(Touch injecTed),iT's,"
    assert not (tmp_path / "injected").exists()
    assert (tmp_path / "log/a.2.log").read_text().startswith("# printf")
    assert has_succeeded(tmp_path / "log/a.2.log")


def test_a_folder_may_be_named_like_the_tasks_variable(tmp_path):
    Jobs("utils/run.py", tmp_path / "JOB_7").run("count", "echo task $JOB", 2)
    assert "task 2" in (tmp_path / "JOB_7/log/count.2.log").read_text()


def test_the_first_failure_ends_the_other_tasks(tmp_path):
    script = "if [ JOB = 2 ]; then echo ERROR broken; exit 3; fi; sleep 600"
    with pytest.raises(JobError, match="ERROR broken"):
        run_here(parse_request(["--max-jobs-run", "2", "JOB=1:3", "log.JOB", "bash", "-c", script]))
    assert not (tmp_path / "log.3").exists()


def test_no_two_tasks_share_a_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "test-4,test-7")
    script = "mkdir busy$CUDA_VISIBLE_DEVICES && sleep 0.05 && rmdir busy$CUDA_VISIBLE_DEVICES"
    run_here(
        parse_request(["--gpu", "1", "JOB=1:6", "log.JOB", "bash", "-c", f"{script} && echo $CUDA_VISIBLE_DEVICES"])
    )
    assert {(tmp_path / f"log.{task}").read_text().splitlines()[2] for task in range(1, 7)} == {"test-4", "test-7"}


def test_launchers_share_the_gpus_and_a_group_takes_its_own_all_at_once(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "test-a,test-b,test-c")
    hold = "mkdir $CUDA_VISIBLE_DEVICES && {} && sleep 0.1 && rmdir $CUDA_VISIBLE_DEVICES"
    meet = "touch $0.JOB && until [ -e $0.$((3 - JOB)) ]; do sleep 0.01; done"
    group, singles = (["--together", "true", "JOB=1:2"], hold.format(meet)), (["JOB=1:4"], hold.format("true"))
    launchers = [
        subprocess.Popen([ROOT / "utils/run.py", "--gpu", "1", *options, f"{name}.JOB.log", "bash", "-c", script, name])
        for name, (options, script) in zip("wxyz", [group, singles, group, group], strict=True)
    ]
    assert [launcher.wait(60) for launcher in launchers] == [0] * 4


def test_a_launcher_inside_a_task_hands_out_that_tasks_gpus(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "test-a,test-b")
    inner = [str(ROOT / "utils/run.py"), "--gpu", "1", "inner.log", "printenv", "CUDA_VISIBLE_DEVICES"]
    run_here(parse_request(["--gpu", "2", "outer.log", "timeout", "60", *inner]))
    assert "\ntest-a\n" in (tmp_path / "inner.log").read_text()


def test_a_gpu_job_is_refused_where_there_is_none(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(UserError, match="needs 1 GPU"):
        run_here(parse_request(["--gpu", "1", "log", "true"]))


@pytest.mark.parametrize("arguments", [["JOB=1:2", "log", "true"], ["JOB=3:2", "log.JOB", "true"], ["log"]])
def test_a_bad_request_is_refused(arguments):
    with pytest.raises(UserError):
        parse_request(arguments)


def test_another_launcher_gets_the_same_jobs_and_its_failed_task_is_found(tmp_path):
    jobs = Jobs(f"{q(ROOT / 'utils/run.py')} --max-jobs-run 1", tmp_path / "a folder")
    with pytest.raises(JobError, match="ERROR in 2") as failure:
        jobs.run("work", "touch done.$JOB; [ $JOB = 1 ] || { echo ERROR in $JOB; exit 1; }", 2)
    assert (tmp_path / "done.1").exists()
    assert "work.2.log" in failure.value.__notes__[0]


def test_another_launcher_gets_one_job_for_tasks_that_work_together(tmp_path):
    (tmp_path / "queue.pl").write_text(f'#!/bin/sh\necho "$@" >asked\nexec {q(ROOT / "utils/run.py")} "$@"\n')
    (tmp_path / "queue.pl").chmod(0o755)
    meet = "touch $JOB; timeout 60 sh -c 'until [ -e 1 -a -e 2 ]; do sleep 0.01; done'"
    Jobs("./queue.pl", tmp_path / "a folder").run("work", meet, 2, threads=2, mem="1G", together=True)
    assert (tmp_path / "asked").read_text().startswith("--num-threads 4 --mem 2048M /")


@pytest.mark.parametrize(
    ("granted", "shown", "expected"),
    [
        ({"SGE_HGR_gpu": "2"}, "a b c", ["c"]),
        ({"SGE_HGR_GPU": "gpu0 gpu2", "SGE_HGR_gpu_mem": "1"}, "a b c", ["a", "c"]),
        ({"SGE_HGR_gpu_card": "GPU-0123abcd-7"}, "a b", ["GPU-0123abcd-7"]),
        ({"SGE_HGR_gpu": "/dev/nvidia1"}, "", ["1"]),
        ({"SGE_HGR_gpu": "3"}, "renumbered", ["renumbered"]),
        ({"SGE_HGR_gpu": "1.000000"}, "a b c", ["a", "b", "c"]),
        ({"SGE_HGR_gpu": "2", "CUDA_VISIBLE_DEVICES": "0"}, "a b c", ["0"]),
    ],
)
def test_only_the_gpus_that_grid_engine_granted_are_taken(monkeypatch, granted, shown, expected):
    monkeypatch.setattr(os, "environ", granted)
    monkeypatch.setattr(gpus, "_uuids", lambda: {str(index): uuid for index, uuid in enumerate(shown.split())})
    assert gpus.visible_gpus() == expected


@pytest.mark.parametrize(
    ("group", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/user/a:b", {"user/cpu.max": "250000 100000", "user/a:b/cpu.max": "800000 100000"}, 3),
        ("2:cpu,cpuacct:/host/box", {"cpu,cpuacct/cpu.cfs_quota_us": 2000, "cpu,cpuacct/cpu.cfs_period_us": 1000}, 2),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}, 64),
    ],
)
def test_a_cgroups_quota_limits_the_core_count(tmp_path, monkeypatch, group, files, cores):
    for name, text in (files | {"cgroup": f"5:memory:/other\n{group}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    monkeypatch.setattr(machine._cgroup_quotas, "__defaults__", (tmp_path / "cgroup", tmp_path))
    assert machine.core_count.__wrapped__() == cores


def test_a_log_is_found_where_its_name_stays_missing_until_the_folder_is_opened(tmp_path, monkeypatch):
    """As on NFS, whose client checks its cached lookups against the folder when that is opened."""
    (tmp_path / "on_server").write_text("# Finished at noon with status 0\n")
    scandir = os.scandir
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", lambda folder: (folder / "on_server").rename(folder / "log") and scandir(folder))
        assert has_succeeded(tmp_path / "log")
