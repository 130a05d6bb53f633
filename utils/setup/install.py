"""Installs the Python packages and the programs into one folder, with no root and no conda.

This runs on the machine's own Python, so it imports only the standard library.
"""

import argparse
import fcntl
import hashlib
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import tomllib
import venv
from collections.abc import Callable
from functools import partial
from pathlib import Path

from utils.errors import UserError
from utils.files import ROOT, replacing

LOCK = ROOT / "utils/setup/constraints.txt"
KALDI_VERSION = "5.5.1172"
# OpenBLAS runs nnet3 faster than MKL does, and is a tenth of its size.
COMMON_PROGRAMS = ["sctk ==2.4.12", "libblas * *openblas"]
DEV_PROGRAMS = ["ngram ==1.3.17", "shellcheck"]
EXTRAS = ("pretrained-packages", "test-packages")
# A test oracle with no wheel for our Python. It does without its C part where there is no compiler.
FROM_SOURCE = "mwparserfromhell"


def requirements(part: str) -> list[str]:
    """What pyproject.toml asks for. The lock gives the versions."""
    content = tomllib.loads((ROOT / "pyproject.toml").read_text())
    parts: dict[str, list[str]] = {
        "packages": content["project"]["dependencies"],
        "pretrained-packages": content["project"]["optional-dependencies"]["pretrained"],
        "test-packages": content["dependency-groups"]["dev"],
    }
    return parts[part]


def constraints(torch_build: str) -> str:
    """The lock. Another build of PyTorch chooses its own CUDA libraries."""
    if torch_build == "locked":
        return LOCK.read_text()
    if not re.fullmatch(r"\d[\w.]*(\+[\w.]+)?", torch_build):
        raise UserError(f"TORCH_BUILD must be `locked` or a version such as 2.14.0+cu126, not {torch_build!r}")
    others = re.sub(r"(?m)^(torch=|triton=|setuptools=|nvidia-|cuda-).*\n", "", LOCK.read_text())
    return f"{others}torch=={torch_build}\n"


def pip_command(python: str, part: str, lock: Path) -> list[str]:
    """Wheels only, so that a machine that has none gets pip's refusal and no compiler."""
    flags = ["--only-binary", ":all:", "--no-binary", FROM_SOURCE, "--constraint", str(lock)]
    return [python, "-m", "pip", "install", *flags, *requirements(part)]


def program_specs(dev: bool, has_cuda: bool = False) -> list[str]:
    """The conda-forge packages that the KALDI_BUILD and KALDI_ROOT settings call for.

    A CUDA build stays until another is asked for, since a run on the GPUs may be using it.
    """
    specs = COMMON_PROGRAMS + (DEV_PROGRAMS if dev else [])
    if kaldi_root := os.environ.get("KALDI_ROOT"):
        if not any((Path(kaldi_root) / folder / "nnet3-chain-train").exists() for folder in ("src/chainbin", "bin")):
            raise UserError(f"KALDI_ROOT={kaldi_root} holds no compiled Kaldi: correct it, or unset it to use ours")
        return specs
    build = os.environ.get("KALDI_BUILD") or ("cuda" if has_cuda else "cpu")
    if build not in ("cpu", "cuda"):
        raise UserError(f"KALDI_BUILD must be cpu or cuda, not {build!r}")
    return [*specs, f"kaldi =={KALDI_VERSION} {build}*"]


def run_logged(command: list[str], log: Path, lock: int) -> None:
    """The child holds the lock too, so a rerun after `kill -9` waits for it."""
    with log.open("w") as stream:
        status = subprocess.call(command, stdout=stream, stderr=subprocess.STDOUT, pass_fds=[lock])
    if status:
        tail = "\n  ".join(log.read_text(errors="replace").splitlines()[-4:])
        raise UserError(f"the installation failed:\n  {tail}\ncommand: {shlex.join(command)}\nlog: {log}")


def ensure(tools: Path, part: str, wanted: str, install: Callable[[], None]) -> None:
    """Install a part unless its receipt, which is written last, says that it is there."""
    receipt = tools / f"{part}.installed"
    digest = hashlib.sha256(f"{tools}\n{wanted}".encode()).hexdigest()
    if receipt.exists() and receipt.read_text() == digest:
        # bin/polyspot calls the installer while the lock is newer than a receipt.
        if LOCK.stat().st_mtime_ns > receipt.stat().st_mtime_ns:
            receipt.touch()
        return
    print(f"Installing {part} into {tools}", file=sys.stderr)
    receipt.unlink(missing_ok=True)
    install()
    receipt.write_text(digest)


def borrow_python(tools: Path, python: str, asked: set[str]) -> None:
    """Give an environment that pip has filled the names that steps call it by. path.sh puts them on PATH."""
    if "test-packages" in asked:
        raise UserError("the tests need a checkout's own environment: unset POLYSPOT_PYTHON")
    if asked and importlib.util.find_spec("transformers") is None:
        raise UserError(f"pretrained models need one more package: {shlex.quote(python)} -m pip install transformers")
    for name in ("python", "python3"):
        if not (path := Path(f"{tools}/borrowed{python}", name)).exists():
            with replacing(path) as temporary:
                temporary.write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
                temporary.chmod(0o755)


def install(tools: Path, asked: set[str]) -> None:
    """Bring `tools` up to date, with the extras that are asked for and those that are there."""
    borrowed = os.environ.get("POLYSPOT_PYTHON")
    python = borrowed or str(tools / "python/bin/python")

    def locked(part: str) -> str:
        return "\n".join([*requirements(part), versions])

    def pip_install(part: str) -> None:
        (tools / "constraints.txt").write_text(versions)
        run_logged(pip_command(python, part, tools / "constraints.txt"), tools / f"{part}.log", lock.fileno())

    def install_packages() -> None:
        if importlib.util.find_spec("ensurepip") is None:
            raise UserError("this Python can't make environments: install its venv module (python3-venv on Debian)")
        # pip takes a half-unpacked package for a whole one, so every attempt starts from nothing.
        for extra in extras:
            (tools / f"{extra}.installed").write_text("")
        venv.create(tools / "python", clear=True, symlinks=True, with_pip=True)
        pip_install("packages")
        kept_build.write_text(torch_build)

    def install_extra(extra: str) -> None:
        """If this is killed, the next run finds no receipt and builds the environment again."""
        receipt = tools / "packages.installed"
        held = receipt.replace(receipt.with_suffix(".held"))
        try:
            pip_install(extra)
        except UserError:
            held.replace(receipt)
            raise
        held.replace(receipt)

    def install_programs() -> None:
        command = [python, "-m", "utils.setup.conda_forge", str(tools), *specs]
        run_logged(command, tools / "programs.log", lock.fileno())

    tools.mkdir(parents=True, exist_ok=True)
    with (tools / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        extras = [extra for extra in EXTRAS if extra in asked or (tools / f"{extra}.installed").exists()]
        specs = program_specs("test-packages" in extras, any(tools.glob("programs/conda-meta/kaldi-*-cuda*.json")))
        # A build stays until another is asked for, as Kaldi's does.
        kept_build = tools / "torch_build"
        torch_build = os.environ.get("TORCH_BUILD") or (kept_build.read_text() if kept_build.exists() else "locked")
        versions = constraints(torch_build)
        if borrowed:
            borrow_python(tools, borrowed, asked)
        else:
            ensure(tools, "packages", locked("packages"), install_packages)
            for extra in extras:
                ensure(tools, extra, locked(extra), partial(install_extra, extra))
        ensure(tools, "programs", "\n".join(specs), install_programs)


def main() -> None:
    parser = argparse.ArgumentParser(description="Install what polyspot needs.")
    parser.add_argument("--dev", action="store_true", help="add every extra, the test tools and the linters")
    parser.add_argument("--pretrained", action="store_true", help="add what pretrained models need")
    parser.add_argument("tools", type=Path)
    arguments = parser.parse_args()
    asked = set(EXTRAS) if arguments.dev else {"pretrained-packages"} if arguments.pretrained else set()
    try:
        install(arguments.tools.resolve(), asked)
    except (UserError, OSError) as error:
        sys.exit(f"install: {error}")
    except KeyboardInterrupt:
        sys.exit("install: interrupted; the same command finishes it")


if __name__ == "__main__":
    main()
