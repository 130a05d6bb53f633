"""Users' file names and terms in what the command prints."""

import os
import re
import sys
from pathlib import Path


def printable(text: str | Path) -> str:
    """As one field of a line of UTF-8."""
    text = os.fsencode(text).decode(errors="backslashreplace")
    return re.sub(r"[\x00-\x1f\x7f\x85\u2028\u2029]", lambda found: repr(found[0])[1:-1], text)


def note(message: str) -> None:
    print(f"polyspot: {printable(message)}", file=sys.stderr, flush=True)
