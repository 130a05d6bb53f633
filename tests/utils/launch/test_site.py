import shlex
import subprocess

import pytest

from utils.errors import UserError
from utils.files import ROOT
from utils.jobs import Jobs, job_count
from utils.launch.cluster import run_on_cluster
from utils.launch.request import parse_request
from utils.launch.site import Site


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flags(scheduler, options):
    request = parse_request([*shlex.split(options), "JOB=1:8", "log.JOB", "true"])
    site = Site.load(scheduler, request)
    request.options = site.with_defaults(request.options)
    return " ".join(site.flags_for(request, request.tasks))


@pytest.mark.parametrize(
    ("scheduler", "options", "expected"),
    [
        ("slurm", "", "--mem=2048M"),
        ("slurm", "--mem 6G --gpu 2 --mem 500M", "--gres=gpu:2 --mem=6144M"),
        ("slurm", "--num-threads 4 --max-jobs-run 3", "--mem=2048M --cpus-per-task=4 --array=1-8%3"),
        ("slurm", "--max-jobs-run 3 --together true", "--mem=2048M"),
        ("slurm", "-p a --time 1:00 --contiguous --qos=b", "--mem=2048M --time=1:00 --contiguous --qos=b -p a"),
        (
            "gridengine",
            "--num-threads 1 -l a=1 -p -5 -pe mpi 2 -cwd",
            "-V -l mem_free=2048M -l a=1 -p -5 -pe mpi 2 -cwd",
        ),
    ],
)
def test_options_become_flags(scheduler, options, expected):
    assert flags(scheduler, options) == expected


def test_a_site_file_saved_on_windows_maps_values_and_options_of_its_own(tmp_path):
    text = """[options]
        gpu = { 0 = "-q cpu.q", "*" = "-q gpu.q" }
        mem = "-l h_vmem={per_thread}"
        num-threads = "-pe smp {value}"
        time = "-l h_rt={value}"
        [defaults]
        gpu = 0"""
    (tmp_path / "site").write_text(text, encoding="utf-8-sig", newline="\r\n")
    found = flags("gridengine", "--config site --mem 8G --num-threads 4 --time 60")
    assert found == "-q cpu.q -l h_vmem=2048M -pe smp 4 -l h_rt=60"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("command qsub -v PATH", "line 1.*command qsub"),
        ("flag = ''", "no setting flag"),
        ("jobs = '8'", "jobs = '8' is no int"),
        ("jobs = 0", "too small"),
        ("format = 2", "format 2"),
        ("", "no flags for --mem"),
        ("options.mem = '{size}'", "{size}, which is none of"),
        ("flags = '\"a'", "No closing quotation"),
    ],
)
def test_a_bad_site_file_is_named_with_the_cause(tmp_path, text, cause):
    (tmp_path / "site").write_text(text)
    with pytest.raises(UserError, match=f"^site.*{cause}"):
        flags("slurm", "--config site --mem 1G")


@pytest.mark.parametrize(("scheduler", "program"), [("slurm", "sbatch"), ("gridengine", "qsub")])
def test_a_dry_run_prints_the_command_and_writes_nothing(tmp_path, scheduler, program):
    command = [ROOT / f"utils/{scheduler}.py", "--dry-run", "true", "JOB=1:2", "log/a.JOB.log", "touch", "out.JOB"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.startswith(program) and "'touch out.2'" in said
    assert not list(tmp_path.iterdir())
    with pytest.raises(UserError, match="dry run"):
        Jobs(f"utils/{scheduler}.py --dry-run true", tmp_path).run("work", "true")


def test_the_default_job_count_under_a_scheduler_is_the_sites(tmp_path, monkeypatch):
    (tmp_path / "site").write_text("jobs = 77")
    monkeypatch.setenv("train_cmd", "utils/slurm.py --config site -p main")
    assert [job_count(None, 1000), job_count(None, 5), job_count(3, 1000)] == [77, 5, 3]


@pytest.mark.parametrize(
    ("scheduler", "options", "expected"),
    [
        ("slurm", "--gpu 1 JOB=1:4", "--gres=gpu:4 --mem=8192M --cpus-per-task=4 /"),
        ("slurm", "--gpu 1 JOB=1:6", "--gres=gpu:3 --mem=6144M --cpus-per-task=3 --nodes=2 --ntasks=2"),
        ("gridengine", "--gpu 1 JOB=1:6", "-V -l gpu=6 -l mem_free=12288M /"),
        ("gridengine", "--num-threads 2 JOB=1:3", "-V -l mem_free=6144M -pe smp 6 /"),
    ],
)
def test_tasks_that_work_together_ask_for_one_allocation(capsys, scheduler, options, expected):
    run_on_cluster(scheduler, parse_request(["--dry-run", "--together", *options.split(), "log.JOB", "true"]))
    command = capsys.readouterr().out.splitlines()[0]
    assert expected in command and "1-1 " in command
