"""Reading users' text files, and writing files that are never seen half-written."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
lazy import shutil
lazy import tempfile
lazy import tomllib

from utils.errors import UserError

ROOT = Path(__file__).resolve().parent.parent
MAX_LINE_CHARACTERS = 1_000_000
NEARLY_FULL_BYTES = 10 << 20
FULL = "the disk has no space left"
MAX_TOML_BYTES = 10 << 20
# How files begin that people take for text. Rich text would even be read, as words.
NOT_TEXT = {"{\\rtf": "rich text", "PK\x03\x04": "a workbook, a document or a zip archive", "\x1f\udc8b": "gzipped"}


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 file that are not blank, with their numbers and without BOM or line ending."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
            line = line.rstrip("\n")
            if number == 1 and (kinds := [kind for start, kind in NOT_TEXT.items() if line.startswith(start)]):
                raise UserError(f"{path} is {kinds[0]}: save it as plain text or CSV, in UTF-8")
            if len(line) > MAX_LINE_CHARACTERS:
                raise UserError(f"{path}:{number}: the line is longer than {MAX_LINE_CHARACTERS:,} characters")
            try:
                line.encode()
            except UnicodeEncodeError:
                raise UserError(f"{path}:{number}: the text is not UTF-8; save the file as UTF-8") from None
            if "\0" in line:
                raise UserError(f"{path}:{number}: NUL bytes, as in UTF-16 or a binary file; save the file as UTF-8")
            # Files joined with cat have a BOM wherever one of them began.
            line = line.removeprefix("\ufeff")
            if line.strip():
                yield number, line


def read_toml(path: Path, version: int) -> dict[str, Any]:
    """A settings file that a user may have written, without its `format` line, which is optional."""
    if path.stat().st_size > MAX_TOML_BYTES:
        raise UserError(f"{path} is larger than {MAX_TOML_BYTES >> 20} MiB, and so no settings file")
    lines = dict(numbered_lines(path))
    try:
        content = tomllib.loads("\n".join(lines.get(number + 1, "") for number in range(max(lines, default=0))))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = lines.get(int(place[1]) if place else max(lines), "")
        # repr shows a no-break space.
        hint = '; use straight quotes (")' if re.search("[“”„‘’]", line) else ""
        raise UserError(f"{path}: {error}: {line[:80]!r}{hint}") from None
    if str(found := content.pop("format", version)) != str(version):
        raise UserError(f"{path} has format {found}, and this polyspot reads format {version}")
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not from the name, which may be as long as a name can be.
    temporary = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        note_full_disks(error, [path.parent])
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_lines(path: Path, lines: Iterable[object]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def write_versioned(path: Path, version: int, content: dict[str, Any]) -> None:
    """Write one of polyspot's own JSON formats."""
    write_lines(path, [json.dumps({"format": version} | content, indent=1)])


def read_versioned(path: Path, version: int, oldest: int | None = None) -> dict[str, Any]:
    """Read what `write_versioned` wrote, and refuse a version that this polyspot doesn't know."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from None
    if (found := content.pop("format", None)) not in range(oldest or version, version + 1):
        raise UserError(f"{path} has format {found}, and this polyspot reads format {version}: upgrade polyspot")
    return content


def all_files(folder: Path) -> list[Path]:
    """Hidden ones too. A link counts as a file."""
    return sorted(parent / name for parent, _, names in folder.walk() for name in names)


def note_full_disks(error: Exception, places: Iterable[Path]) -> None:
    """Kaldi's programs say only that a write failed. Call this before removing what filled the disk."""
    for place in places:
        with suppress(OSError):
            folder = next(path for path in (place.absolute(), *place.absolute().parents) if path.is_dir())
            disk = os.statvfs(folder)
            is_full = disk.f_bavail * disk.f_frsize < NEARLY_FULL_BYTES or (disk.f_files and not disk.f_favail)
            is_writable = disk.f_blocks and not disk.f_flag & os.ST_RDONLY
            if is_full and is_writable and not any(FULL in note for note in getattr(error, "__notes__", [])):
                is_temporary = folder == temporary_root().absolute()
                advice = "free some or set TMPDIR to another folder" if is_temporary else "free some"
                error.add_note(f"  {FULL} in {folder}: {advice}, and run this again")


def temporary_root() -> Path:
    return Path(os.environ.get("TMPDIR") or "/tmp")


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A folder in TMPDIR. If that fills up, the error says so."""
    with tempfile.TemporaryDirectory(prefix="polyspot.") as name:
        try:
            yield Path(name)
        except Exception as error:
            note_full_disks(error, [Path(name).parent])
            raise


def require_space(folder: Path, size: float, purpose: str) -> None:
    """Refuse to start what would fill the disk."""
    if (free := shutil.disk_usage(folder).free) < size:
        raise UserError(f"{purpose} would take {size / 1e9:.2g} GB in {folder}, where {free / 1e9:.2g} GB are free")
