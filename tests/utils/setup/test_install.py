import pytest

from utils.errors import UserError
from utils.setup.install import ensure, program_specs


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    monkeypatch.delenv("KALDI_ROOT", raising=False)
    monkeypatch.delenv("KALDI_BUILD", raising=False)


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
