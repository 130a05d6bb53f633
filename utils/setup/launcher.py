"""What pip installs as `polyspot`. The wheel has the whole tree under that one name, and so none of it on sys.path."""

import os
import sys

from utils.environment import outside_path_sh
from utils.files import ROOT


def main() -> None:
    """Hand over to bin/polyspot, with this Python."""
    os.execvpe("bash", ["bash", str(ROOT / "bin/polyspot"), *sys.argv[1:]], outside_path_sh())
