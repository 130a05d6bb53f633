import subprocess

from utils.files import ROOT

STEP = '''
from pathlib import Path
from utils.step import Output, step

@step()
def shout(text: Path, out: Output) -> None:
    """Shout."""
    (out / "text").write_text(text.read_text().upper())

if __name__ == "__main__":
    shout.main()
'''


def test_steps_run_in_order_keep_their_stamps_and_stop_at_a_failure(tmp_path):
    (tmp_path / "shout.py").write_text(STEP)
    (tmp_path / "a b").write_text("hello")

    def run(*pairs):
        words = [word for pair in pairs for word in ("shout.py", *pair, ";")]
        return subprocess.run([ROOT / "utils/run_steps.py", *words], cwd=tmp_path, capture_output=True, text=True)

    assert run(("a b", "one"), ("one/text", "two")).returncode == 0
    assert (tmp_path / "two/text").read_text() == "HELLO"
    failed = run(("a b", "one"), ("absent", "three"), ("a b", "four"))
    assert failed.stderr == "shout: one is up to date\nshout.py: ERROR: absent does not exist\n"
    assert failed.returncode == 1
    assert not (tmp_path / "four").exists()
