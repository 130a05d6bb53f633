"""pip installs polyspot into an environment of its own, which then has no checkout in reach."""

import csv
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
import soundfile

from tests.synthetic.corpus import make_corpus
from utils.files import ROOT, write_lines
from utils.setup.install import ensure, program_specs
from utils.setup.recipe_folder import tree_files

pytestmark = pytest.mark.slow


def run(*command, **settings):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **settings)
    assert done.returncode == 0, done.stdout[-3000:]
    return done.stdout


@pytest.fixture
def checkout(tmp_path):
    """The tree as it stands, committed to a repository that can be deleted."""
    folder = tmp_path / "checkout"
    for path in [*tree_files(), ROOT / ".gitignore"]:
        (folder / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / path.relative_to(ROOT))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *arguments)
    return folder


def install(source, home):
    """Returns the user's environment. The packages and Kaldi are the tests' own, so that neither is fetched again."""
    venv.create(home / "env", symlinks=True)
    site = next((home / "env").glob("lib/*/site-packages"))
    (site / "packages.pth").write_text(sysconfig.get_path("purelib"))
    run(
        sys.executable, "-m", "pip", "--python", home / "env/bin/python", "install", "--no-deps", "--no-compile", source
    )
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"packages.pth", "polyspot"}
    for path in (site / "polyspot").rglob("*"):
        path.chmod(0o555 if path.is_dir() else 0o444)
    tools, programs = home / ".cache/polyspot", Path(os.environ["POLYSPOT_TOOLS"], "programs")
    tools.mkdir(parents=True)
    ensure(tools, "programs", "\n".join(program_specs(dev=False)), lambda: (tools / "programs").symlink_to(programs))
    kaldi = {name: os.environ[name] for name in ("KALDI_ROOT", "KALDI_BUILD")}
    return {"HOME": str(home), "PATH": f"{home}/env/bin:{os.defpath}", **kaldi}


def make_game(folder):
    """Synthetic speech in the layout of the demo's corpus, with a level for each set."""
    for lang in ("cs", "nl"):
        tables = make_corpus(folder / lang, lang=lang, train=20, dev=3, test=3)
        for name, level in {"train": "start", "dev": "gems", "test": "ufo"}.items():
            sounds, script = folder / "sound" / level / lang, []
            sounds.mkdir(parents=True)
            for row in csv.DictReader(tables[name].read_text().splitlines(), delimiter="\t"):
                soundfile.write(sounds / f"{row['id']}.ogg", *soundfile.read(folder / lang / row["audio"]))
                script.append(f'dialogId("{row["id"]}", "font_big", "")\ndialogStr("{row["text"]}")')
            write_lines(folder / "script" / level / f"dialogs_{lang}.lua", script)


def test_a_wheel_lays_out_a_folder_that_runs_the_demo(checkout, tmp_path):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout)
    shutil.rmtree(checkout)
    (wheel,) = tmp_path.glob("*.whl")
    carried = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    tree = {f"polyspot/{path.relative_to(ROOT)}" for path in tree_files()}
    assert carried == tree - {"polyspot/polyspot.py"} | {"polyspot/__init__.py"}
    home = tmp_path / "a home"
    user = install(wheel, home)
    assert "transcribe MODEL AUDIO" in run("polyspot", "--help", env=user, cwd=home)
    run("polyspot", "new", "my recipe", env=user, cwd=home)

    make_game(tmp_path / "game")
    # The environment is not active any more.
    user["PATH"] = os.defpath
    said = run("./run.sh", "--corpus", tmp_path / "game", "--stop-stage", "2", env=user, cwd=home / "my recipe")
    work = home / "my recipe/egs/demo/work"
    assert "Stage 2" in said
    assert (work / "data/multi/lang/L.fst").exists()
    assert not (home / ".cache/polyspot/python").exists()
    program = "import sys, polyspot, utils; print(sys.prefix); print(utils.__file__)"
    script = f". ./path.sh; python -c '{program}'; command -v polyspot"
    expected = [home / "env", home / "my recipe/utils/__init__.py", home / "my recipe/bin/polyspot"]
    assert run("bash", "-ec", script, env=user, cwd=work).splitlines() == list(map(str, expected))


def test_a_git_url_gives_a_command_that_transcribes(checkout, tiny, tmp_path):
    user = install(f"git+{checkout.as_uri()}", tmp_path)
    shutil.rmtree(checkout)
    clip = (tiny.work / "data/nl/test/wav.scp").read_text().partition("\n")[0].split(maxsplit=1)[1]
    command = ["transcribe", tiny.work / "model", clip]
    said = run("polyspot", *command, env=user, cwd=tmp_path)
    assert said.splitlines()[-1] == run(ROOT / "bin/polyspot", *command).splitlines()[-1]
    assert list((tmp_path / ".cache/polyspot/cache").rglob("viterbi.*"))
    program = "import polyspot, sys; print(polyspot.load(sys.argv[1]).transcribe(sys.argv[2]).text)"
    assert run("python", "-c", program, *command[1:], env=user, cwd=tmp_path).split() == said.splitlines()[-1].split()
