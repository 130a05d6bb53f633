import shutil

import numpy as np
import pytest

from tests.recipes.running import Recipe
from tests.synthetic.corpus import make_corpus
from tests.synthetic.speech import write_audio


@pytest.fixture(scope="session")
def tiny_corpus(tmp_path_factory):
    """Synthetic Czech with long padding, and Dutch that starts at once and ends in a reverberant tail."""
    corpus = tmp_path_factory.mktemp("corpus")
    make_corpus(corpus / "cs", lang="cs", train=70, dev=15, test=15, padding=0.8, unseen=3)
    make_corpus(corpus / "nl", lang="nl", train=70, dev=15, test=15, padding=0, reverb=1.0)
    write_audio(corpus / "cs/silent.wav", np.zeros(16000, np.float32), 16000)
    write_audio(corpus / "cs/empty.wav", np.zeros(0, np.float32), 16000)
    table = corpus / "cs/test.tsv"
    columns = table.read_text().partition("\n")[0].split("\t")
    with table.open("a") as stream:
        for name in ("silent", "empty"):
            row = {"id": name, "audio": f"{name}.wav", "text": "ticho"}
            print(*(row.get(column, name) for column in columns), sep="\t", file=stream)
    return corpus


@pytest.fixture(scope="session")
def tiny(tiny_corpus, tmp_path_factory):
    """A finished run of every stage. Tests that change it take `tiny_copy`."""
    flags = ["--corpus", tiny_corpus, "--langs", "cs nl", "--network", "test", "--speeds", "0.9 1.0"]
    flags += ["--subword-langs", "cs", "--finetune", "false"]
    recipe = Recipe("multilingual", tmp_path_factory.mktemp("tiny") / "a work $folder", flags)
    recipe.run()
    return recipe


@pytest.fixture
def tiny_copy(tiny, tmp_path):
    shutil.copytree(tiny.work, tmp_path / "work", symlinks=True)
    return Recipe(tiny.name, tmp_path / "work", tiny.flags)
