"""Formats that are parsed in one piece, and may be in UTF-16."""

import gzip
import json
import zlib
from pathlib import Path

from utils.errors import UserError

MAX_BYTES = 256 << 20


def read_whole(path: Path) -> bytes:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as stream:
            content: bytes = stream.read(MAX_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{path}: {error}") from None
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MiB: split it")
    return content


def read_unicode(path: Path) -> str:
    content = read_whole(path)
    try:
        return content.decode(json.detect_encoding(content)).replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: the text is not UTF-8; save the file as UTF-8") from None
