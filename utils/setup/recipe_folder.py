"""Copies the tree to a folder of the user's own, for `polyspot new`."""

import os
import re
import shlex
import shutil
from pathlib import Path

from utils.errors import UserError
from utils.files import ROOT

# The wheel has the same, from pyproject.toml.
FOLDERS = ("bin", "conf", "docs", "egs", "local", "steps", "utils")
TREE = ("LICENSE", "README.md", "cmd.sh", "path.sh", "polyspot.py", "pyproject.toml", "run.sh", *FOLDERS)
LEFT_OUT = ("__pycache__", "work")
SETTINGS = ("KALDI_BUILD", "KALDI_ROOT", "TORCH_BUILD", "POLYSPOT_TOOLS", "POLYSPOT_PYTHON")


def tree_files() -> list[Path]:
    files = [ROOT / name for name in TREE if (ROOT / name).is_file()]
    for parent, folders, names in (entry for name in TREE for entry in os.walk(ROOT / name)):
        folders[:] = [folder for folder in folders if folder not in LEFT_OUT and folder[0] != "."]
        files += [Path(parent, name) for name in names if name[0] != "."]
    return files


def with_present_settings(path_sh: str) -> str:
    """The new folder uses the Python and the programs that this command does."""
    for name in SETTINGS:
        if value := os.environ.get(name):
            line = f"export {name}=${{{name}:-{shlex.quote(value)}}}".replace("\\", r"\\")
            path_sh = re.sub(rf"^export {name}=.*(?=  # )", line, path_sh, flags=re.MULTILINE)
    return path_sh


def lay_out(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UserError(f"{folder} is in the way: name a folder that is empty, or that does not exist")
    if ":" in str(folder.absolute()):
        raise UserError(f"{folder.absolute()} has a colon, which PATH can't hold")
    for source in tree_files():
        target, content = folder / source.relative_to(ROOT), source.read_bytes()
        target.parent.mkdir(parents=True, exist_ok=True)
        # The modes in an installed tree say nothing: it may be read-only, and a wheel may have lost them.
        target.touch(0o777 if content.startswith(b"#!") else 0o666)
        target.write_bytes(content)
    # The wheel has it under this name.
    if (ROOT / "__init__.py").exists():
        shutil.copyfile(ROOT / "__init__.py", folder / "polyspot.py")
    (folder / "path.sh").write_text(with_present_settings((ROOT / "path.sh").read_text()))
