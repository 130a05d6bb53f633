"""What Slurm's clients are asked and what they answer, with stand-ins that print the real ones' words."""

import os
import subprocess

import pytest

from utils.files import ROOT
from utils.launch.schedulers import Slurm, State

# Printed by 22.05.8, and by 24.11.5 and 26.05.5. The source of that column is the same from 23.02 to 26.05.
BEFORE_23_02 = """1|COMPLETED|0|node1|None
2|FAILED|24832|node1|NonZeroExitCode
3|FAILED|9|node1|JobLaunchFailure
4|CANCELLED|15|node1|None
5|PENDING|0||JobHeldUser
6|RUNNING|0|node1|None
N/A|CANCELLED|0||JobHeldUser
"""
SINCE_23_02 = """1|COMPLETED|0:0|node1|None
2|FAILED|97:0|node1|NonZeroExitCode
3|FAILED|0:9|node1|RaisedSignal:9(Killed)
4|CANCELLED|0:15|node1|None
5|PENDING|0:0||JobHeldUser
6|RUNNING|0:0|node1|None
N/A|CANCELLED|0:0||JobHeldUser
"""


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name in ("SLURM_CLUSTERS", "SBATCH_CLUSTERS"):
        monkeypatch.delenv(name, raising=False)

    def write(**scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
            (tmp_path / name).chmod(0o755)

    return write


@pytest.mark.parametrize("answer", [BEFORE_23_02, SINCE_23_02, SINCE_23_02.replace("|0:0|", "||")])
def test_each_versions_exit_codes_are_read(stand_in, answer):
    stand_in(squeue=f"printf '{answer}'")
    assert Slurm().states("job") == {
        1: State("ended"),
        2: State("ended", "node1 does not see the work directory"),
        3: State("ended", "killed by signal 9 on node1"),
        4: State("ended", "CANCELLED on node1"),
        5: State("waiting", "JobHeldUser"),
        6: State("running"),
    }
    assert Slurm().last_state("job", 7) == State("ended", "CANCELLED")


@pytest.mark.parametrize(
    ("site_flags", "options", "variables"),
    [
        ("", "--clusters=far", {}),
        ("", "--cluster far", {"SLURM_CLUSTERS": "near"}),
        ("--clusters near", "-M far", {}),
        ("-Mfar --cluster-constraint=near", "", {}),
        ("", "", {"SBATCH_CLUSTERS": "far"}),
        ("", "", {"SBATCH_CLUSTERS": "near", "SLURM_CLUSTERS": "far"}),
    ],
)
def test_a_job_is_watched_and_cancelled_on_the_cluster_that_has_it(stand_in, tmp_path, site_flags, options, variables):
    """Task 1 has failed there, and task 2 runs until it is cancelled."""
    only_far = '[[ " $* " == *" --clusters=far "* ]] || exit 0'
    stand_in(
        sbatch='echo "${SLURM_CLUSTERS:-}" >>submitted',
        squeue=f"{only_far}; echo '1|TIMEOUT|0:0|node1|None'; [ -e cancelled ] || echo '2|RUNNING|0:0|node1|None'",
        scancel=f"{only_far}; touch cancelled",
    )
    (tmp_path / "site").write_text(f"flags = '{site_flags}'\nreruns = 0\npoll_seconds = 0.1\nfile_system_seconds = 1")
    command = [ROOT / "utils/slurm.py", "--config", "site", *options.split(), "JOB=1:2", "JOB.log", "true"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)
    assert "task 1 died: TIMEOUT on node1" in done.stderr
    assert (tmp_path / "cancelled").exists()
    assert (tmp_path / "submitted").read_text() == f"{variables.get('SLURM_CLUSTERS', '')}\n"
