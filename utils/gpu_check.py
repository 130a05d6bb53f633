"""Says why PyTorch can't use this machine's GPU. Its own messages often name only a symptom."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

lazy import torch

# By CUDA's major version, from NVIDIA's table of compatibility.
OLDEST_DRIVERS = {"12": 525, "13": 580}
OTHER_BUILD = "install another with TORCH_BUILD (docs/setup.md)"


def _why_none_is_found(build: str) -> str:
    if not torch.version.cuda:
        return f"{build} was built without CUDA; {OTHER_BUILD}"
    if not shutil.which("nvidia-smi"):
        return "there is no nvidia-smi, so this machine has no GPU or no NVIDIA driver"
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    done = subprocess.run(query, capture_output=True, text=True)
    driver = (done.stdout + done.stderr).strip().partition("\n")[0]
    if done.returncode or not driver.partition(".")[0].isdecimal():
        return f"nvidia-smi says: {driver}"
    if int(driver.partition(".")[0]) < (oldest := OLDEST_DRIVERS.get(torch.version.cuda.partition(".")[0], 0)):
        return f"{build} needs NVIDIA's driver {oldest} or later, and this is {driver}; {OTHER_BUILD}"
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1", "NoDevFiles"):
        return "CUDA_VISIBLE_DEVICES hides every GPU"
    try:
        torch.cuda.init()  # type: ignore[no-untyped-call,unused-ignore]
    except RuntimeError as error:
        return " ".join(str(error).split())
    return f"{build} finds no GPU"


def gpu_fault() -> str | None:
    build = f"PyTorch {torch.__version__}"
    if not torch.cuda.is_available():
        return _why_none_is_found(build)
    major, minor = torch.cuda.get_device_capability()
    oldest = min((int(name[3:].rstrip("af")) for name in torch.cuda.get_arch_list() if name[:3] == "sm_"), default=0)
    if 10 * major + minor < oldest:
        card = f"the {torch.cuda.get_device_name()} has {major}.{minor}"
        return f"{build} needs compute capability {oldest / 10} or later, and {card}; {OTHER_BUILD}"
    try:
        torch.ones(2, device="cuda").sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


def compiler_fault() -> str | None:
    """Triton builds a Python extension on the machine where a kernel first runs."""
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    if not any(map(shutil.which, compilers)):
        return f"no {' or '.join(compilers)} on PATH; CC may name another C compiler"
    header = Path(sysconfig.get_path("include"), "Python.h")
    return None if header.exists() else f"no {header}; install Python's development files"
