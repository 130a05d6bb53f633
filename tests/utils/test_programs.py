import re
import shutil
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import torch

from utils.files import ROOT
from utils.gpu_check import compiler_fault, gpu_fault
from utils.programs import KALDI_AND_SCTK, PYTHON_CHECKS


def test_the_doctor_knows_every_kaldi_program_that_the_steps_name():
    programs = Path(shutil.which("gmm-est")).parent.iterdir()
    installed = {path.name for path in programs if re.search("-|^fst", path.name)}
    sources = (path.read_text() for top in ("steps", "local") for path in (ROOT / top).rglob("*.py"))
    named = {word for source in sources for word in re.findall(r"[\w-]+", source)}
    assert (installed & named) - set(KALDI_AND_SCTK.split()) == set(), "add these to utils/programs.py"


def test_the_doctor_imports_every_library_that_the_recipes_depend_on():
    asked = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    owners = packages_distributions()
    tried = {owner for code in PYTHON_CHECKS.values() for owner in owners[re.findall(r"\w+", code)[1]]}
    missing = {re.match(r"[\w-]+", line)[0] for line in asked} - {name.lower().replace("_", "-") for name in tried}
    assert missing == {"py-rattler"}, "only the installer needs this one"


@pytest.mark.parametrize(
    ("cuda", "nvidia_smi", "cause"),
    [
        (None, "echo 590.1", "built without CUDA"),
        ("13.2", None, "no nvidia-smi"),
        ("13.2", "echo Driver/library version mismatch; exit 18", "says: Driver/library version mismatch"),
        ("13.2", "echo 535.183.01; echo 535.183.01", "driver 580 or later, and this is 535.183.01; .*TORCH_BUILD"),
        ("12.6", "echo 535.183.01", "CUDA_VISIBLE_DEVICES hides"),
    ],
)
def test_why_no_gpu_is_found(tmp_path, monkeypatch, cuda, nvidia_smi, cause):
    if nvidia_smi:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert re.search(cause, gpu_fault())


def test_a_card_that_is_too_old_and_a_missing_compiler_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_90a", "sm_100", "compute_120"])
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 0))
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "Tesla V100")
    assert "capability 7.5 or later, and the Tesla V100 has 7.0" in gpu_fault()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert "no gcc or clang" in compiler_fault()
