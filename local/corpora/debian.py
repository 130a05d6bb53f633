"""Fetches and opens Debian packages, without installing them and without root."""

import io
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path

from utils.errors import UserError
from utils.step import say

AR_MAGIC = b"!<arch>\n"
AR_HEADER_BYTES = 60


def download_packages(packages: Sequence[str], folder: Path) -> None:
    """Use the machine's package lists or, where they are empty or stale, lists of our own inside `folder`."""
    if not shutil.which("apt-get"):
        raise UserError("this machine has no apt-get")

    def apt(*arguments: str) -> list[str]:
        """Returns its errors."""
        done = subprocess.run(["apt-get", "-q", *arguments], cwd=folder, capture_output=True, errors="replace")
        errors = [line for line in done.stderr.splitlines() if line.startswith(("E:", "W: Failed"))]
        return errors or ([f"exit status {done.returncode}"] if done.returncode else [])

    say(f"downloading {', '.join(packages)}")
    if not apt("download", *packages):
        return
    state = folder.absolute() / "apt"
    (state / "partial").mkdir(parents=True, exist_ok=True)
    # The machine's hooks tidy the machine's own caches, which are not ours to touch.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (folder / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    private = ["-c", "apt.conf", "-o", f"Dir::State::Lists={state}", "-o", f"Dir::Cache={state}"]
    # One dead source among several fails the update, and need not fail the download.
    update_errors = apt(*private, "-o", "Acquire::Languages=none", "update")
    if errors := apt(*private, "download", *packages):
        raise UserError(f"apt-get failed: {'; '.join([*update_errors[:1], errors[0]])}")


def unpack_package(package: Path, destination: Callable[[str], Path | None]) -> None:
    """Write those of a .deb's files for which `destination` gives a path."""
    try:
        with package.open("rb") as stream:
            _seek_data(stream)
            with tarfile.open(fileobj=stream, mode="r|*", bufsize=1 << 16) as archive:
                for member in archive:
                    if member.isfile() and (path := destination(member.name)):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes((archive.extractfile(member) or io.BytesIO()).read())
    except (tarfile.TarError, ValueError, EOFError) as error:
        raise UserError(f"{package} can't be unpacked ({error}): fetch it again, or unpack it with dpkg -x") from None


def _seek_data(stream: io.BufferedReader) -> None:
    """A .deb is an ar archive, and its files are in the member data.tar."""
    if stream.read(len(AR_MAGIC)) != AR_MAGIC:
        raise ValueError("not a Debian package")
    while not (header := stream.read(AR_HEADER_BYTES)).startswith(b"data.tar"):
        size = int(header[48:58])
        stream.seek(size + size % 2, io.SEEK_CUR)
