"""`polyspot doctor`: finds what would stop a recipe, before it has run for hours."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

from utils.cli import run_command
from utils.errors import UserError
from utils.files import ROOT, write_lines
from utils.jobs import Jobs, is_local, output_of, q
from utils.programs import CHECKED, FAULT, check_machine

MOST_LINES = 12
ADVICE = "`polyspot install` fetches the programs; a node must see them, Python and this folder at the same paths"


def _launchers() -> list[str]:
    settings = Path("cmd.sh") if Path("cmd.sh").exists() else ROOT / "cmd.sh"
    names = output_of(f'set +u; . {q(settings.absolute())} >&2; printf "%s\\n" "$train_cmd" "$decode_cmd"').splitlines()
    if not all(names):
        raise UserError(f"{settings} must set train_cmd and decode_cmd")
    return list(dict.fromkeys(names))


def _check_folder(folder: Path) -> list[str]:
    try:
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
        (folder / "link").symlink_to("lock")
        os.mkfifo(folder / "pipe")
    except OSError as error:
        return [f"{FAULT}locks, links or named pipes in {folder.parent}: {error.strerror}"]
    return [f"{CHECKED}locks, links and named pipes in {folder.parent}; {shutil.disk_usage(folder).free >> 30} GB free"]


def _lay_out_work_directory(folder: Path) -> None:
    names = ("KALDI_ROOT", "POLYSPOT_TOOLS", "POLYSPOT_PYTHON")
    settings = (f"export {name}={q(os.environ.get(name, ''))}" for name in names)
    write_lines(folder / "path.sh", [*settings, f". {q(ROOT / 'path.sh')}"])
    (folder / "utils").symlink_to(ROOT / "utils")


def _check_node(cmd: str, folder: Path, use_gpu: bool) -> list[str]:
    """In a work directory, the job starts there, since its cmd.sh may name files of its own."""
    is_work_directory = Path("path.sh").exists() and Path("utils").exists()
    with contextlib.chdir("." if is_work_directory else folder):
        jobs = Jobs(cmd, Path(os.path.relpath(folder)))
        try:
            jobs.run("doctor", f"python -m utils.programs --use-gpu {use_gpu}", gpus=int(use_gpu), quiet=True)
        except (UserError, OSError) as error:
            return [f"{FAULT}a job through {cmd}: {error}"]
        return [line for line in jobs.logs("doctor").splitlines() if line.startswith((FAULT, CHECKED))]


def _show(lines: list[str]) -> int:
    faults = [line for line in lines if line.startswith(FAULT)]
    more = [f"and {len(faults) - MOST_LINES} more"] if len(faults) > MOST_LINES else []
    for line in [*faults[:MOST_LINES], *more, *lines[len(faults) :]]:
        print(f"  {line}", flush=True)
    return len(faults)


def doctor(*, cmd: str | None = None, use_gpu: bool = False) -> None:
    """Start each program and library, here and on a compute node, and say what is missing.

    Run it in the folder where you will work: the nodes must see that too.

    cmd: the launcher to try, if not those in cmd.sh
    use_gpu: also try a GPU, where the jobs run
    """
    remote = [launcher for launcher in ([cmd] if cmd else _launchers()) if not is_local(launcher)]
    with tempfile.TemporaryDirectory(prefix=".doctor", dir=Path.cwd()) as name:
        folder = Path(name)
        print("This machine", flush=True)
        faults = _show(check_machine(use_gpu and not remote)) + _show(_check_folder(folder))
        for launcher in remote:
            if launcher == remote[0]:
                _lay_out_work_directory(folder)
            print(f"A compute node, through {launcher}", flush=True)
            faults += _show(_check_node(launcher, folder, use_gpu and launcher == remote[0]))
    if faults:
        raise UserError(f"{faults} thing(s) missing. {ADVICE}")
    print("Nothing is missing.")


if __name__ == "__main__":
    run_command(doctor)
