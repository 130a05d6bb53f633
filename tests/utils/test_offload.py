import os
import subprocess
import sys

from utils.files import ROOT

STEP = """
import os
from utils.errors import UserError
from utils.offload import as_job
from utils.results import record
from utils.step import Output, say, scratch, step

@step()
@as_job(mem="1G")
def heavy(words: list[str], out: Output, *, fail: bool = False) -> str:
    if fail:
        raise UserError("too few words")
    say("working")
    (scratch() / "part").touch()
    (out / "words").write_text("|".join(words))
    record("asr", "it", "cs", "dev", "wer", 12.5)
    return f"in process {os.getpid()}"

if __name__ == "__main__":
    heavy.main()
"""


def test_a_step_behaves_the_same_as_a_job_and_submits_nothing_when_up_to_date(tmp_path):
    (tmp_path / "heavy.py").write_text(STEP)
    variables = os.environ | {"train_cmd": str(ROOT / "utils/run.py"), "POLYSPOT_STAGE_RESULTS": "rows"}

    def run(*options):
        command = [sys.executable, "heavy.py", *options, "it's $JOB", "", "out"]
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)

    first = run()
    assert first.stdout.startswith("in process") and "  working\n" in first.stderr
    assert (tmp_path / "out/words").read_text() == "it's $JOB|"
    assert "asr\tit\tcs\tdev\tall\twer\t12.5" in (tmp_path / "rows").read_text()
    (tmp_path / "out/log/heavy.1.log").unlink()
    assert run().stdout == first.stdout
    assert not (tmp_path / "out/log/heavy.1.log").exists()
    assert "too few words" in run("--fail", "true").stderr
