import re
import shutil
from pathlib import Path

from utils.files import ROOT
from utils.programs import KALDI_AND_SCTK


def test_the_doctor_knows_every_kaldi_program_that_the_steps_name():
    programs = Path(shutil.which("gmm-est")).parent.iterdir()
    installed = {path.name for path in programs if re.search("-|^fst", path.name)}
    sources = (path.read_text() for top in ("steps", "local") for path in (ROOT / top).rglob("*.py"))
    named = {word for source in sources for word in re.findall(r"[\w-]+", source)}
    assert (installed & named) - set(KALDI_AND_SCTK.split()) == set(), "add these to utils/programs.py"
