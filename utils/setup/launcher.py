"""What pip installs as `polyspot`. The wheel has the whole tree under that one name, and so none of it on sys.path."""

import os
import sys
from pathlib import Path


def main() -> None:
    """Hand over to bin/polyspot, with this Python, and with tools outside a tree that may be read-only."""
    tools = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "polyspot")
    os.environ["POLYSPOT_TOOLS"] = str(Path(os.environ.get("POLYSPOT_TOOLS") or tools).absolute())
    os.environ["POLYSPOT_PYTHON"] = sys.executable
    os.execvp("bash", ["bash", str(Path(__file__).resolve().parents[2] / "bin/polyspot"), *sys.argv[1:]])
