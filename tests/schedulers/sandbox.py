"""Real Slurm and Grid Engine daemons, in namespaces of their own: nothing outside can reach them, and none is left."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

DAEMONS = {"slurm": ["munged", "slurmctld", "slurmd", "sbatch"], "gridengine": ["sge_qmaster", "sge_execd", "qsub"]}
NAMESPACES = ["--user", "--net", "--uts", "--mount"]
UNSHARE = ["unshare", *NAMESPACES, "--map-user=1000", "--map-group=1000", "--keep-caps"]
UNSHARE += ["--pid", "--fork", "--kill-child"]


@dataclass
class Sandbox:
    kind: str
    home: Path
    pid: int = 0

    @property
    def launcher(self):
        return f"utils/{self.kind}.py"

    @property
    def variables(self):
        """Together with the private network, these keep the clients from any real scheduler of this machine."""
        settings = {"SLURM_CONF": self.home / "slurm.conf", "SGE_ROOT": self.home / "sge", "SGE_CELL": "default"}
        settings |= {"SGE_QMASTER_PORT": 6444, "SGE_EXECD_PORT": 6445, "USER": "tester", "LOGNAME": "tester"}
        # Debian's wrappers around Grid Engine's clients take longer than the clients do.
        settings["PATH"] = f"{os.environ['PATH']}:/usr/sbin".replace(":/usr/bin:", ":/usr/lib/gridengine:/usr/bin:", 1)
        return [f"{name}={value}" for name, value in settings.items()]

    def inside(self, folder, *command):
        """A command line that runs on the cluster's login node."""
        enter = ["nsenter", *NAMESPACES, "--preserve-credentials", f"--target={self.pid}"]
        return [*enter, "env", f"--chdir={folder}", *self.variables, *map(str, command)]

    def output(self, *command):
        return subprocess.run(self.inside(self.home, *command), capture_output=True, text=True, check=True).stdout

    def cancel(self, job, task):
        self.output(*(["scancel", f"{job}_{task}"] if self.kind == "slurm" else ["qdel", job, "-t", task]))

    def is_idle(self):
        return not self.output(*(["squeue", "--noheader"] if self.kind == "slurm" else ["qstat"]))


@contextmanager
def started(kind):
    path = f"{os.environ['PATH']}:/usr/sbin"
    if missing := [program for program in [*DAEMONS[kind], "ip"] if not shutil.which(program, path=path)]:
        pytest.skip(f"{kind} can't start without {', '.join(missing)}; .ci/run names Debian's packages")
    if refusal := subprocess.run([*UNSHARE, "true"], capture_output=True, text=True).stderr:
        pytest.skip(f"{kind} needs user namespaces here: {refusal}")
    # pytest's own folders have names too long for the daemons' sockets.
    with tempfile.TemporaryDirectory(prefix=kind) as home, (Path(home) / "start.log").open("w+") as log:
        sandbox = Sandbox(kind, Path(home))
        script = Path(__file__).with_name("daemons.sh")
        command = ["env", *sandbox.variables, *UNSHARE, script, kind, home]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log) as daemons:
            assert daemons.stdout.readline() == b"ready\n", Path(log.name).read_text()
            sandbox.pid = daemons.pid
            yield sandbox


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


def job_of(log):
    """The scheduler's number for the job that is writing a log, once it has started."""
    found = log.exists() and re.search(r"^# Started .* of job (\d+)$", log.read_text(), re.MULTILINE)
    return found and found[1]
