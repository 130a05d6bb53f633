import subprocess

import pytest

from local.search.hits import read_hits
from local.search.nist.formats import read_detections
from local.search.nist.reference import Reference
from tests.recipes.running import Recipe
from tests.synthetic.babel import make_babel
from tests.synthetic.words import WORDS
from utils.files import ROOT, write_lines

pytestmark = pytest.mark.slow

SEGMENTERS = ["morfessor", "random", "sentencepiece", "ranker", "classifier_without_phones"]


@pytest.fixture(scope="module")
def babel(tmp_path_factory):
    """The recipe on synthesised Turkish, with a keyword list of the user's, and the words that train lacks."""
    folder = tmp_path_factory.mktemp("babel")
    unseen = make_babel(folder / "packs/turkish", train_calls=6, dev_calls=1, turns=20, unseen=8)
    write_lines(folder / "keywords/tr.txt", [word for word in WORDS["tr"] if len(word) >= 4])
    write_lines(folder / "morphs.tsv", (f"{w}\t{w[:3]} @@{w[3:]}" for w in WORDS["tr"] if w[3:] and w not in unseen))
    flags = ["--corpus", folder / "packs", "--keywords", folder / "keywords", "--morphs", folder / "morphs.tsv"]
    recipe = Recipe("babel", folder / "work", [*flags, "--pack", "full", "--network", "test", "--speeds", 1, "--nj", 1])
    recipe.run("--stop-stage", 11)
    return recipe, unseen


def test_words_that_training_never_saw_are_among_the_hits(babel):
    recipe, unseen = babel
    reference, hits = (
        Reference.load(recipe.work / "exp/kws/tr/test/task"),
        read_hits(recipe.work / "exp/kws/tr/test/best"),
    )
    unknown = {keyword.id for keyword in reference.keywords.keywords if keyword.oov_count} & reference.counts.keys()
    assert unknown & set(unseen)
    found = sum(hit.query in unknown for hit, is_right in zip(hits, reference.judge(hits), strict=True) if is_right)
    assert found > sum(reference.counts[name] for name in unknown) / 2
    # In a minute of audio one false alarm costs as much as dozens of misses, so the test set's TWV is noise.
    assert recipe.figure("kws", "best", "tr", "mtwv", "dev") > 0.5
    assert 0 < recipe.figure("kws", "keywords", "tr", "oov_rate") < 50


def test_the_papers_tables_are_written(babel):
    recipe, _ = babel
    alone = [f"only_{name}" for name in ["phone", "syllable", *SEGMENTERS]]
    for system in [*alone, "phone+syllable", "paper", *(f"phone+syllable+{name}" for name in SEGMENTERS[1:])]:
        assert recipe.figure("kws", system, "tr", "mtwv", "dev") > 0.3
    page = (recipe.work / "RESULTS.md").read_text()
    assert "each segmenter alone" in page
    assert "morphs added to phones and syllables" in page
    assert "not run" not in page


def test_the_scorer_confirms_the_recorded_figure_from_nists_files(babel):
    recipe, _ = babel
    home = recipe.work / "exp/kws/tr/test"
    assert all(hit.recording.startswith("BABEL_BP_105") for hit in read_detections(home / "best/kwslist.xml").hits)
    files = ["--ecf", "task/ecf.xml", "--rttm", "task/rttm", "--kwlist", "task/kwlist.xml", "best/kwslist.xml"]
    printed = subprocess.run([ROOT / "local/kws/score.py", *files], cwd=home, capture_output=True, text=True).stdout
    assert float(printed.split()[1]) == pytest.approx(recipe.figure("kws", "best", "tr", "atwv"), abs=1e-4)
