"""The launchers against real daemons. A task notes each start in started.<task>."""

import os
import shutil
import signal
import subprocess
import sys
import time
from statistics import mean

import pytest

from tests.schedulers.sandbox import job_of, wait_for
from tests.steps.chain.generated import generate
from tests.steps.chain.test_train import curve
from utils.files import ROOT

pytestmark = pytest.mark.slow
NOTE = "echo >>started.JOB"
# Waits to be killed on its first start.
ONCE = f"{NOTE}; [ $(wc -l <started.JOB) -gt 1 ] || sleep 600"


class Work:
    def __init__(self, cluster, folder):
        self.cluster, self.folder = cluster, folder
        folder.mkdir(exist_ok=True)
        (folder / "path.sh").write_text(f". {ROOT / 'path.sh'}\nexport FROM_PATH_SH=yes\n")
        (folder / "utils").symlink_to(ROOT / "utils")

    def site(self, *replacements):
        text = (ROOT / f"conf/queue/{self.cluster.kind}.toml").read_text()
        for old, new in replacements:
            text = text.replace(old, new)
        (self.folder / "site.toml").write_text(text)
        return "--config site.toml"

    def start(self, *command):
        line = self.cluster.inside(self.folder, *command)
        # Tests that were started in the background would pass on their deafness to Ctrl-C.
        line = ["env", "--default-signal=INT", *line]
        return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, process_group=0)

    def launch(self, options, script):
        return self.start(self.cluster.launcher, *options.split(), "log/JOB.log", "bash", "-c", script)

    def starts(self, task):
        return len(path.read_text()) if (path := self.folder / f"started.{task}").exists() else 0

    def cancel(self, task, start=1):
        wait_for(lambda: self.starts(task) == start)
        self.cluster.cancel(job_of(self.folder / f"log/{task}.log"), task)


def finish(process, status=0):
    said = process.communicate(timeout=180)[0]
    assert process.returncode == status, said
    assert "Traceback" not in said
    return said


@pytest.fixture
def work(cluster, tmp_path):
    yield Work(cluster, tmp_path / "a work $folder %j")
    wait_for(cluster.is_idle, 30)


def test_options_and_flags_reach_the_scheduler_and_arguments_stay_text(work):
    if work.cluster.kind == "slurm":
        flag, asked = "--comment hello", "scontrol show job $SLURM_JOB_ID"
        expected = ["Comment=hello", "MinMemoryNode=3G", "CPUs/Task=2", "ArrayTaskThrottle=1"]
    else:
        flag, asked = "-A hello", "qstat -j $POLYSPOT_SUBMISSION"
        expected = [" hello", "mem_free=3072M", "smp range: 2"]
    text = "$(touch injected) it's 'JOB' \\ \"ř\""
    script = f'mkdir busy; sleep 0.3; rmdir busy; {asked}; echo "$FROM_PATH_SH $OMP_NUM_THREADS $1"'
    options = f"--mem 3G --num-threads 2 --max-jobs-run 1 {flag} JOB=2:3 log/JOB.log".split()
    finish(work.start(work.cluster.launcher, *options, "bash", "-ec", script, "-", text, "|", "cat", ">", "out.JOB"))
    output = (work.folder / "out.3").read_text()
    assert output.endswith(f"yes 2 {text.replace('JOB', '3')}\n")
    assert [part for part in expected if part not in output] == []
    assert sorted(path.name for path in (work.folder / "log").iterdir()) == ["2.log", "3.log"]


def test_an_error_is_shown_not_rerun_and_ends_the_other_tasks(work):
    script = f"{NOTE}; if [ JOB = 2 ]; then echo ERROR broken; exit 100; fi; sleep 600"
    said = finish(work.launch("JOB=1:3", script), 1)
    assert "ERROR broken" in said and "log/2.log" in said
    assert work.starts(2) == 1


def test_only_a_cancelled_task_is_rerun_until_the_limit(work):
    process = work.launch("JOB=1:3", f"if [ JOB = 2 ]; then {ONCE}; else {NOTE}; fi")
    work.cancel(2)
    reason = "CANCELLED on node" if work.cluster.kind == "slurm" else "failed 100"
    assert f"log/2.log: task 2 died: {reason}" in finish(process)
    assert [work.starts(task) for task in (1, 2, 3)] == [1, 2, 1]
    assert reason in (work.folder / "log/2.log.died1").read_text()

    process = work.launch(f"{work.site(('reruns = 3', 'reruns = 0'))} JOB=4", ONCE)
    work.cancel(4)
    assert f"ERROR: task 4 died: {reason}" in finish(process, 1)


def test_a_pre_empted_or_overtime_task_is_reported_as_such(work):
    if work.cluster.kind == "slurm":
        process = work.launch("JOB=1", ONCE)
        wait_for(lambda: work.starts(1))
        work.cluster.output("sbatch", "-p", "urgent", "-N2", "--exclusive", "-o", "/dev/null", "--wrap", "true")
        assert "task 1 died: PREEMPTED" in finish(process)
    else:
        assert "enforced h_rt" in finish(work.launch("-l h_rt=2 JOB=1", ONCE))


def test_a_failure_of_the_node_is_reported_as_such(work):
    if work.cluster.kind == "slurm":
        process = work.launch("JOB=1", f"echo $SLURMD_NODENAME >node; {ONCE}")
        wait_for(lambda: work.starts(1))
        node = (work.folder / "node").read_text().strip()
        work.cluster.output("scontrol", "update", f"NodeName={node}", "State=down", "Reason=test")
        assert f"task 1 died: NODE_FAIL on {node}" in finish(process)
        work.cluster.output("scontrol", "update", f"NodeName={node}", "State=resume")
    else:
        process = work.launch(f"{work.site(('reruns = 3', 'reruns = 0'))} -wd /nowhere JOB=1", "true")
        assert "task 1 died: Eqw, error: can't chdir to /nowhere" in finish(process, 1)


def test_a_task_that_runs_out_of_memory_gets_twice_as_much(work):
    """This Slurm has no cgroups, so its task sets the limit that it was granted."""
    limit = "ulimit -v $((1024 * SLURM_MEM_PER_NODE)); " if work.cluster.kind == "slurm" else ""
    site = work.site(("mem_free={value}", "h_vmem={per_thread}"))
    said = finish(work.launch(f"{site} --mem 200M JOB=1", f"{limit}python -c 'bytes(250 << 20)'"))
    assert "ran out of memory; running it again with --mem 400M" in said


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_our_jobs_end_with_the_launcher(work, ending):
    process = work.launch("--max-jobs-run 1 JOB=1:3", ONCE)
    wait_for(lambda: work.starts(1))
    os.killpg(process.pid, ending)
    finish(process, 130 if ending == signal.SIGINT else -ending)
    assert work.cluster.is_idle()
    assert work.starts(3) == 0


def test_a_refusal_names_the_site_file(work):
    said = finish(work.launch("-p nowhere JOB=1" if work.cluster.kind == "slurm" else "-q nowhere JOB=1", "true"), 1)
    assert "nowhere" in said and f"conf/queue/{work.cluster.kind}.toml" in said


def test_files_that_appear_late_on_the_other_machine_are_waited_for(cluster):
    here, there = cluster.home / "slow", cluster.home / "slow_on_node"
    process = Work(cluster, here).launch("JOB=1", "echo $FROM_PATH_SH >result")
    wait_for(lambda: list(here.glob("log/.*/task.sh")) and not cluster.is_idle())
    time.sleep(3)
    shutil.copy(here / "path.sh", there)
    shutil.copytree(here / "log", there / "log")
    wait_for(cluster.is_idle)
    time.sleep(4)
    (status,) = there.glob("log/.*/1.0")
    shutil.copy(status, here / status.relative_to(there))
    time.sleep(1)
    assert process.poll() is None
    shutil.copy(there / "log/1.log", here / "log")
    assert finish(process) == ""
    assert (there / "result").read_text() == "yes\n"


def test_a_rerun_task_gets_back_the_input_that_it_overwrote(work):
    (work.folder / "model").write_text("start\n")
    script = f"echo update >>model; {ONCE.replace('JOB', '$JOB')}"
    call = f"Jobs({work.cluster.launcher!r}, Path()).run('update', {script!r}, changes=['model'])"
    process = work.start(sys.executable, "-c", f"from pathlib import Path; from utils.jobs import Jobs; {call}")
    wait_for(lambda: work.starts(1))
    work.cluster.cancel(job_of(work.folder / "log/update.1.log"), 1)
    finish(process)
    assert (work.folder / "model").read_text() == "start\nupdate\n"


ONE_NODE, TWO_NODES = "workers_per_node = 4", "workers_per_node = 1"
LAYOUTS = [("gridengine", ONE_NODE), ("slurm", ONE_NODE), ("slurm", TWO_NODES)]
MEET = "touch $POLYSPOT_SUBMISSION.JOB; until [ -e $POLYSPOT_SUBMISSION.$((3 - JOB)) ]; do sleep 0.1; done"


@pytest.mark.parametrize(("cluster", "layout"), LAYOUTS, indirect=["cluster"])
def test_tasks_that_work_together_share_one_job_and_get_their_own_gpus(work, layout):
    """No GPU is used. Each of Slurm's nodes has two devices, and Grid Engine's is told of two by name."""
    if work.cluster.kind == "gridengine":
        (work.folder / "nvidia-smi").write_text("#!/bin/sh\necho GPU-a; echo GPU-b\n")
        (work.folder / "nvidia-smi").chmod(0o755)
        with (work.folder / "path.sh").open("a") as stream:
            stream.write("PATH=$PWD:$PATH\n")
    report = "env | grep -E '^(SLURM_)?J.B_ID=' >job.JOB; echo $SLURMD_NODENAME $CUDA_VISIBLE_DEVICES >gpu.JOB"
    script = f"{report}; {NOTE}; {MEET}; case JOB.$(wc -l <started.JOB) in 2.2) kill -9 $$;; ?.[12]) sleep 600;; esac"
    options = f"{work.site((ONE_NODE, layout))} --gpu 1 --max-jobs-run 1 --together true JOB=1:2"
    process = work.launch(options, script)
    wait_for(lambda: work.starts(1) and work.starts(2))
    work.cluster.cancel(job_of(work.folder / "log/all.log"), 1)
    assert "worker 2 was killed; running it again" in finish(process)
    assert (work.starts(1), work.starts(2)) == (3, 3)
    assert (work.folder / "job.1").read_text() == (work.folder / "job.2").read_text() != ""
    gpus = {(work.folder / f"gpu.{task}").read_text().strip() for task in (1, 2)}
    on_slurm = {"node1 0", "node2 0"} if layout == TWO_NODES else {"node1 0", "node1 1"}
    assert gpus == (on_slurm if work.cluster.kind == "slurm" else {"GPU-a", "GPU-b"})

    said = finish(work.launch(options, f"{NOTE}; {MEET}; [ JOB = 2 ] || sleep 600; echo ERROR broken; exit 3"), 1)
    assert "slurm.py: ERROR: ERROR broken" in said.replace("gridengine", "slurm") and work.starts(2) == 4


@pytest.mark.parametrize("cluster", ["slurm"], indirect=True)
def test_two_ranks_in_one_allocation_give_the_objective_of_one(work, tmp_path):
    corpus = generate(tmp_path / "generated", 100)
    # A worker cuts its frames into 16 lanes or more, and in short lanes the denominator reads lower.
    network = tmp_path / "network.toml"
    network.write_text((ROOT / "conf/nnet/test.toml").read_text().replace("batch_frames = 1024", "batch_frames = 4096"))

    def objectives(name, workers, cmd):
        options = ["--network", network, "--epochs", 12, "--workers", workers, "--cmd", cmd]
        finish(work.start(ROOT / "steps/chain/train.py", *options, corpus.data, corpus.lats, corpus.tree, name))
        return curve(work.folder / name)

    alone = objectives("alone", 1, "utils/run.py")
    one_node = objectives("one_node", 2, "utils/slurm.py")
    two_nodes = objectives("two_nodes", 2, f"utils/slurm.py {work.site((ONE_NODE, TWO_NODES))}")
    assert job_of(work.folder / "two_nodes/log/train.all.log") and two_nodes == one_node
    # Two ranks pack their batches differently, and draw other masks.
    assert mean(one_node[-10:]) == pytest.approx(mean(alone[-10:]), abs=0.01)
    assert mean(alone[-10:]) > alone[0] + 0.5


@pytest.mark.parametrize("cluster", ["slurm"], indirect=True)
def test_the_doctor_finds_what_only_the_node_lacks(work):
    (work.folder / "cmd.sh").write_text(f"export train_cmd={work.cluster.launcher}\nexport decode_cmd=$train_cmd\n")
    (work.folder / "gmm-est").write_text("#!/bin/sh\necho libopenblas.so.0: cannot open >&2; exit 127\n")
    (work.folder / "gmm-est").chmod(0o755)
    with (work.folder / "path.sh").open("a") as stream:
        stream.write("PATH=$PWD:$PATH\n")
    here, there = finish(work.start(sys.executable, "-m", "utils.doctor"), 1).split("A compute node")
    assert "MISSING" not in here and "checked" in here
    assert there.count("MISSING") == 1 and "MISSING gmm-est: libopenblas.so.0" in there
