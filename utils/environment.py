"""The environment of the programs that we start. A Python program that imports polyspot keeps its own."""

import functools
import os
import subprocess
import sys
from pathlib import Path

from utils.errors import UserError
from utils.files import ROOT


def outside_path_sh() -> dict[str, str]:
    """What path.sh has to be told: this Python has the packages, and an installed tree may be read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "polyspot")
    is_checkout = (ROOT / "polyspot.py").exists()
    tools = os.environ.get("POLYSPOT_TOOLS") or (ROOT / "tools" if is_checkout else cache)
    return os.environ | {"POLYSPOT_TOOLS": str(Path(tools).absolute()), "POLYSPOT_PYTHON": sys.executable}


@functools.cache
def _from_path_sh() -> dict[str, str]:
    """This installs Kaldi on first use."""
    command = ["bash", str(ROOT / "bin/polyspot"), "--print-environment"]
    done = subprocess.run(command, env=outside_path_sh(), stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise UserError("Kaldi could not be installed: `polyspot install` says why")
    return dict(line.split("=", 1) for line in os.fsdecode(done.stdout).split("\0") if line)


def program_environment() -> dict[str, str]:
    return dict(os.environ if os.environ.get("POLYSPOT_ROOT") == str(ROOT) else _from_path_sh())
