import pytest
from lxml import etree

from local.corpora.sources.table import write_source_table
from local.corpora.sources.utterance import Utterance
from local.search.hits import by_query, read_hits
from local.std.systems.published import TABLE_SYSTEMS
from local.std.units.state_index import StateIndex
from tests.recipes.running import Recipe
from tests.synthetic.ntcir import RATE, make_ntcir
from tests.synthetic.speech import speak, write_audio
from tests.synthetic.words import WORDS
from utils.datadir import read_table
from utils.files import write_lines

pytestmark = pytest.mark.slow

SPOKEN = WORDS["ja"][:12]


@pytest.fixture(scope="module")
def ntcir(tmp_path_factory):
    """The recipe on synthesised lectures, with recorded queries, and stand-ins for the outside systems' files."""
    folder = tmp_path_factory.mktemp("ntcir")
    table = make_ntcir(folder, train=4, ipus=20, held_out_ipus=10)
    recorded = [Utterance(f"SQ-{n}", folder / f"queries/{n}.wav", word) for n, word in enumerate(SPOKEN)]
    for query in recorded:
        write_audio(query.audio, speak(query.text, "ja", 2, rate=RATE, padding=0.3).samples, RATE)
    write_source_table(folder / "queries/ja.tsv", recorded)
    # The outside recogniser is always wrong at first, and right in its second candidate.
    candidates = (
        (q.id, text) for q, wrong in zip(recorded, SPOKEN[1:] + SPOKEN, strict=False) for text in (wrong, q.text)
    )
    write_lines(folder / "outside/ja.nbest.txt", map(" ".join, candidates))
    rows = [line.split("\t") for line in table.read_text().splitlines()]
    write_lines(folder / "outside/ja.word.txt", (f"{row[1]}_{row[2]} {row[-1]}" for row in rows if row[0] == "test"))
    flags = ["--corpus", table, "--network", "test", "--speeds", 1, "--nj", 1, "--spoken-queries", folder / "queries"]
    flags += ["--outside-recogniser", folder / "outside", "--outside-transcripts", folder / "outside"]
    recipe = Recipe("ntcir", folder / "work", flags)
    recipe.run("--stop-stage", 12)
    return recipe


def spoken_map(recipe, system):
    return recipe.figure("std", system, "ja", "map", subset="spoken")


def test_both_of_the_papers_tables_are_written(ntcir):
    page = (ntcir.work / "RESULTS.md").read_text()
    assert "table: text queries" in page
    assert "table: spoken queries" in page
    assert "not run" not in page
    # A ranking by chance has a MAP of about 0.2 here.
    for system in ["baseline", "paper", "best", *(s.name for s in TABLE_SYSTEMS if "typed" in s.versions)]:
        assert ntcir.figure("std", system, "ja", "map") > 0.5, system
    assert spoken_map(ntcir, "best") > 0.6


def test_perfect_outside_transcripts_find_nearly_everything_as_demiphones(ntcir):
    assert ntcir.figure("std", "text_run11", "ja", "map") > 0.9


def test_the_querys_own_audio_selects_the_right_candidate(ntcir):
    assert spoken_map(ntcir, "spoken_run4") > 0.75
    assert spoken_map(ntcir, "word_by_first") < 0.5


def test_the_subphone_recognisers_transcripts_are_near_the_converted_truth(ntcir):
    own, true = (
        StateIndex.load(ntcir.work / "exp/std/ja/test/index" / n) for n in ("demiphone", "outside_word_demiphone")
    )
    assert len(own.states.symbols) == pytest.approx(len(true.states.symbols), rel=0.2)
    assert len(set(own.states.symbols) & set(true.states.symbols)) > 0.8 * len(set(true.states.symbols))


def test_a_run_file_names_lectures_and_ipus_and_agrees_with_the_hit_table(ntcir):
    home, text = ntcir.work / "exp/std/ja/test/results/best", read_table(ntcir.work / "data/ja/test/text")
    root, hits = etree.parse(home / "spoken.xml").getroot(), by_query(read_hits(home / "spoken.tsv"))
    assert [child.tag for child in root] == ["RUN", "SYSTEM", "RESULT"]
    assert root.findtext("RUN/SUBTASK") == "SQ-STD"
    assert {query.get("id") for query in root.iter("QUERY")} == {f"SQ-{n}" for n in range(len(SPOKEN))}
    for query in root.iter("QUERY"):
        for term, hit in zip(query, hits[query.get("id")], strict=True):
            assert f"{term.get('lecture')}_{term.get('ipu')}" in text
            assert "e" not in term.get("score")
            assert float(term.get("score")) == pytest.approx(hit.score, abs=1e-6)
            assert term.get("detection") == ("YES" if hit.score >= 0.5 else "NO")
