"""The files of version 0.1.0, and the command run as a user would."""

import csv
import subprocess
from pathlib import Path

from utils.files import ROOT


def unpack(folder):
    """Python's tarfile would round the times, by which stamps know audio."""
    subprocess.run(
        ["tar", "--no-same-owner", "-C", folder, "-xf", Path(__file__).with_name("0.1.0.tar.xz")], check=True
    )
    return folder


def polyspot(*arguments, status=0):
    done = subprocess.run([ROOT / "bin/polyspot", *arguments], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def hits_of(*arguments):
    return list(csv.DictReader(polyspot("search", *arguments).stdout.splitlines(), delimiter="\t"))
