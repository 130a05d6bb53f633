import subprocess
import sys

import pytest

COMMAND = """
from pathlib import Path
from utils.cli import run_command
from utils.files import temporary_folder, write_lines

def fill(where: str) -> None:
    if where == "output":
        write_lines(Path("disk/words.txt"), ["word" * 250] * 40_000)
    with temporary_folder() as folder:
        try:
            (folder / "audio").write_bytes(bytes(40 << 20))
        except OSError:
            raise RuntimeError("System error") from None

run_command(fill)
"""


@pytest.mark.parametrize(("where", "cause"), [("temporary", "set TMPDIR"), ("output", "disk/words.txt: No space")])
def test_a_full_disk_is_named_though_cleaning_up_has_emptied_it(tmp_path, where, cause):
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=20m disk disk && echo ready && TMPDIR=$PWD/disk "$@"'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", sys.executable, "-c", COMMAND, where]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if done.stdout != "ready\n":
        pytest.skip("a disk that can be filled needs user namespaces here")
    assert done.returncode == 1 and cause in done.stderr
    assert f"the disk has no space left in {tmp_path}/disk" in done.stderr
