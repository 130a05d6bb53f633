"""Fetches programs from conda-forge into TOOLS/programs. Usage: conda_forge.py TOOLS SPEC..."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

# A login node has no driver to detect, so the CUDA version is stated. conda's own variable overrides it.
DEFAULT_CUDA = "12.9"


async def install(tools: Path, specs: list[str]) -> None:
    cache = tools / "downloads"
    machine = [package.into_generic() for package in rattler.VirtualPackage.detect()]
    machine = [package for package in machine if package.name.normalized != "__cuda"]
    cuda = rattler.Version(os.environ.get("CONDA_OVERRIDE_CUDA") or DEFAULT_CUDA)
    machine.append(rattler.GenericVirtualPackage(rattler.PackageName("__cuda"), cuda, rattler.BuildString("0")))
    gateway = rattler.Gateway(cache_dir=cache / "index")
    records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    prefix = tools / "programs"
    if prefix.exists():
        shutil.rmtree(prefix)
    await rattler.install(records, target_prefix=prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
    # rattler's threads can crash the interpreter while it shuts down.
    os._exit(0)
