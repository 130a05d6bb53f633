import os
import re
import subprocess

import pytest

from utils.errors import UserError
from utils.files import ROOT
from utils.setup import install
from utils.setup.install import EXTRAS, LOCK, ensure, pip_command, program_specs, requirements


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("KALDI_ROOT", raising=False)
    for name in ("KALDI_BUILD", "TORCH_BUILD", "POLYSPOT_PYTHON"):
        monkeypatch.delenv(name, raising=False)


def kaldi_specs():
    return [spec for spec in program_specs(dev=False) if spec.startswith("kaldi")]


def test_one_setting_selects_the_build(monkeypatch):
    assert kaldi_specs() == ["kaldi ==5.5.1172 cpu*"]
    monkeypatch.setenv("KALDI_BUILD", "cuda")
    assert kaldi_specs() == ["kaldi ==5.5.1172 cuda*"]


def test_a_cuda_build_stays_until_another_is_asked_for(monkeypatch):
    assert "kaldi ==5.5.1172 cuda*" in program_specs(dev=False, has_cuda=True)
    monkeypatch.setenv("KALDI_BUILD", "cpu")
    assert "kaldi ==5.5.1172 cpu*" in program_specs(dev=False, has_cuda=True)


def test_a_users_kaldi_replaces_ours_if_it_is_compiled(monkeypatch, tmp_path):
    monkeypatch.setenv("KALDI_ROOT", str(tmp_path))
    with pytest.raises(UserError, match="holds no compiled Kaldi"):
        kaldi_specs()
    (tmp_path / "src/chainbin").mkdir(parents=True)
    (tmp_path / "src/chainbin/nnet3-chain-train").touch()
    assert kaldi_specs() == []


def test_an_interrupted_installation_is_redone_and_a_finished_one_is_not(tmp_path):
    attempts = []

    def interrupted():
        raise KeyboardInterrupt

    ensure(tmp_path, "part", "old", lambda: attempts.append("old"))
    with pytest.raises(KeyboardInterrupt):
        ensure(tmp_path, "part", "new", interrupted)
    for _ in range(2):
        ensure(tmp_path, "part", "old", lambda: attempts.append("again"))
    assert attempts == ["old", "again"]


@pytest.mark.parametrize("command", [["utils/setup/install.sh"], ["bin/polyspot", "--help"], ["run.sh"]])
def test_another_python_gets_one_line_and_nothing_is_installed(tmp_path, command):
    (old := tmp_path / "python3.14").write_text("#!/bin/sh\nexit 1\n")
    old.chmod(0o755)
    user = {"PATH": os.defpath, "PYTHON": str(old), "POLYSPOT_TOOLS": str(tmp_path / "tools")}
    done = subprocess.run([ROOT / command[0], *command[1:]], env=user, cwd=tmp_path, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "Python 3.15 is needed" in line) == (1, True)
    assert not (tmp_path / "tools").exists()


def test_every_requirement_is_locked_and_comes_as_a_wheel():
    locked = {line.partition("==")[0] for line in LOCK.read_text().splitlines()}
    assert {re.split("[<>=]", name)[0] for part in ("packages", *EXTRAS) for name in requirements(part)} <= locked
    assert "--only-binary :all:" in " ".join(pip_command("python", "packages", LOCK))


def test_another_pytorch_frees_its_cuda_libraries_and_stays_until_the_locked_one_is_asked_for(tmp_path, monkeypatch):
    given = []

    def run_logged(command, log, lock):
        if "--constraint" in command:
            given.append((tmp_path / command[command.index("--constraint") + 1]).read_text())

    monkeypatch.setattr(install, "run_logged", run_logged)
    monkeypatch.setattr(install.venv, "create", lambda *folder, **options: None)
    for build in ("2.14.0+cu126", "", "locked", ""):
        monkeypatch.setenv("TORCH_BUILD", build)
        install.install(tmp_path, set())
    other, locked = given
    assert [line for line in other.split() if "torch" in line] == ["torch==2.14.0+cu126"]
    assert "numpy==" in other and "nvidia" not in other and "triton" not in other
    assert locked == install.LOCK.read_text()
    monkeypatch.setenv("TORCH_BUILD", "cu126")
    with pytest.raises(UserError, match="a version such as"):
        install.install(tmp_path, set())
