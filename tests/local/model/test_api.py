"""`import polyspot`, in a program that has not sourced path.sh."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from local.model.api import Index, Model
from tests.released.archive import hits_of
from utils.errors import UserError
from utils.files import ROOT


@pytest.fixture(scope="module")
def model(released):
    return Model(released / "work/model")


def test_the_manuals_examples_run_beside_a_users_own_utils(released, tmp_path):
    shutil.copytree(released / "recordings", tmp_path / "recordings")
    (tmp_path / "model").symlink_to(released / "work/model")
    (tmp_path / "talk.mp3").symlink_to(released / "recordings/cs.flac")
    (tmp_path / "said_once.wav").symlink_to(released / "query.flac")
    (tmp_path / "utils.py").write_text("MINE = True")
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    before = f"import gc, os, sys\nsys.path.append({str(ROOT)!r})\n"
    state = "(dict(os.environ), list(sys.path), gc.get_threshold())"
    after = (
        f"assert not {{'local', 'steps', 'utils'}} & sys.modules.keys() and state == {state}\nfrom utils import MINE"
    )
    (tmp_path / "program.py").write_text("\n".join([before, f"state = {state}", *examples, after]))
    user = {name: os.environ[name] for name in ("POLYSPOT_TOOLS", "KALDI_ROOT")} | {"PATH": os.defpath}
    done = subprocess.run([sys.executable, "program.py"], cwd=tmp_path, env=user, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    first = json.loads((released / "transcripts.jsonl").read_text().partition("\n")[0])
    assert done.stdout.startswith(" ".join(segment["text"] for segment in first["segments"]))


def test_an_array_gives_what_its_file_gives(released, model):
    samples, rate = soundfile.read(path := released / "recordings/nl.flac", dtype="int16")
    whole = model.transcribe(path)
    assert (whole.path, whole.language, whole.complete) == (path, "nl", True)
    assert whole.text == " ".join(word.text for word in whole.words) != ""
    forms = [samples, samples / 32768, np.stack([samples, samples]), np.zeros(rate)]
    assert [each.segments for each in model.transcribe_all(forms, rate)] == [whole.segments] * 3 + [()]


def test_mistakes_raise_one_kind_of_error(released, model, tmp_path):
    (broken := tmp_path / "broken.wav").write_text("not audio")
    for call, message in [
        (lambda: model.transcribe(np.zeros(16000)), "needs its rate"),
        (lambda: model.transcribe(broken), "broken.wav"),
        (lambda: model.transcribe(tmp_path), "is a folder"),
        (lambda: model.transcribe(released / "query.flac", lang="fi"), "no language fi"),
        (lambda: Index(released / "index").search("?!"), "no pronunciation"),
        (lambda: Model(tmp_path), "not an exported model"),
    ]:
        with pytest.raises(UserError, match=message):
            call()
    assert [each.complete for each in model.transcribe_all([broken, released / "query.flac"])] == [False, True]
    assert list(model.transcribe_all([])) == []


def test_a_spoken_term_may_be_an_array(released):
    index, (samples, rate) = Index(released / "index"), soundfile.read(released / "query.flac")
    assert index.search(samples, rate) == index.search(released / "query.flac") != []


def test_each_channels_words_and_hits_name_it(released, model, tmp_path):
    sides = [soundfile.read(released / f"recordings/{lang}.flac")[0][:120_000] for lang in ("cs", "nl")]
    soundfile.write(path := tmp_path / "call.wav", np.stack(sides, axis=1), 16000)
    assert {(s.channel, s.language) for s in model.transcribe(path).segments} == {(1, "cs"), (2, "nl")}
    (hit,) = model.index(path, tmp_path / "index").search("hledáme", limit=1)
    assert (hit.recording, hit.channel) == (path, 1)
    assert hits_of(tmp_path / "index", "hledáme")[0]["channel"] == "1"


def test_the_table_of_hits_holds_terms_as_text(released):
    terms = [hit["query"] for hit in hits_of(released / "index", "=hledáme", '"hledáme', "--limit", "1")]
    assert terms == ["'=hledáme", '"hledáme']


@pytest.mark.parametrize(("old", "new"), [('"low_peak": ', '"low_peak": "1; rm", "x": '), ('"gmm/tree"', '"../tree"')])
def test_a_manifest_cannot_smuggle_text_or_paths(released, tmp_path, old, new):
    manifest = Path(shutil.copytree(released / "work/model", tmp_path / "model"), "polyspot.json")
    manifest.write_text(manifest.read_text().replace(old, new))
    with pytest.raises(UserError, match="is damaged"):
        Model(manifest.parent)
