"""Hands out a machine's GPUs among all of its launchers, whoever started them.

python -m utils.launch.gpus COUNT COMMAND...    waits for GPUs, and runs the command on them
"""

import errno
import functools
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from typing import NamedTuple

# Set for a task, so that a launcher inside it hands out the task's own GPUs and doesn't wait for them.
HOLDER = "POLYSPOT_GPU_HOLDER"
GRANTED = re.compile(r"SGE_HGR_(n?gpus?|gpu_card|cuda)", re.IGNORECASE)


class Claim(NamedTuple):
    gpu: str
    lock: socket.socket


def try_lock(name: str) -> socket.socket | None:
    """A machine-wide lock. An abstract socket's name needs no file or permission, and goes with its last process."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0polyspot-{name}")
    except OSError as error:
        lock.close()
        if error.errno != errno.EADDRINUSE:
            raise
        return None
    return lock


@functools.cache
def _uuids() -> dict[str, str]:
    if not shutil.which("nvidia-smi"):
        return {}
    done = subprocess.run(["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True)
    return {} if done.returncode else {str(index): uuid for index, uuid in enumerate(done.stdout.split())}


def _granted_by_grid_engine() -> list[str]:
    """A site names its GPUs as it likes: 0, gpu0, /dev/nvidia0, or a UUID. A mere amount, such as 1.000, names none."""
    names = " ".join(value for variable, value in os.environ.items() if GRANTED.fullmatch(variable)).split()
    found = (re.fullmatch(r"((?:GPU|MIG)-[0-9a-f]{8}\S*)|\D*(\d+)", name) for name in names)
    return list(dict.fromkeys(name[1] or str(int(name[2])) for name in found if name))


def visible_gpus() -> list[str]:
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in chosen.replace(",", " ").split() if gpu not in ("-1", "NoDevFiles")]
    granted = _granted_by_grid_engine()
    # A device cgroup shows only the job's own, and numbers them anew.
    if granted and len(granted) != len(_uuids()):
        return [_uuids().get(gpu, gpu) for gpu in granted]
    return list(_uuids().values())


def claim_gpus(count: int) -> list[Claim] | None:
    """All of them or, if too few are free, none."""
    claims: list[Claim] = []
    for gpu in visible_gpus() if count else []:
        if len(claims) < count and (lock := try_lock(f"gpu-{os.environ.get(HOLDER, '')}-{_uuids().get(gpu, gpu)}")):
            claims.append(Claim(gpu, lock))
    if len(claims) == count:
        return claims
    release(claims)
    return None


def release(claims: list[Claim]) -> None:
    for claim in claims:
        claim.lock.close()


def gpu_variables(claims: list[Claim]) -> dict[str, str]:
    names = ",".join(claim.gpu for claim in claims)
    return {"CUDA_VISIBLE_DEVICES": names, HOLDER: os.urandom(6).hex()} if claims else {}


def _run_on_gpus(count: int, command: list[str]) -> None:
    if (shown := len(visible_gpus())) < count:
        sys.exit(f"ERROR: the job needs {count} GPU(s) and {socket.gethostname()} shows {shown}: check the site file")
    while (claims := claim_gpus(count)) is None:
        time.sleep(1)
    for claim in claims:
        claim.lock.set_inheritable(True)
    os.execvpe(command[0], command, os.environ | gpu_variables(claims))


if __name__ == "__main__":
    _run_on_gpus(int(sys.argv[1]), sys.argv[2:])
