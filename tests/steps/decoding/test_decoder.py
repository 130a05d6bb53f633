import kaldi_native_io
import numpy as np
import pytest

from steps.decoding import decoder
from steps.decoding.decoder import Decoder, Graph
from steps.decoding.search import Beams
from steps.lang.topology import chain_topology
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import output_of

PHONES = 20
PDFS = 2 * PHONES


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "topo", chain_topology(range(1, PHONES + 1)))
    output_of("gmm-init-mono topo 1 final.mdl tree")


def compile_graph(folder, lines):
    output_of("fstcompile | fstconvert --fst_type=const >HCLG.fst", "".join(f"{line}\n" for line in lines))
    return Graph.load(folder, folder)


def random_graph(folder, dice, states, has_finals=True):
    """Arcs that take no frame lead upwards, so they form chains and no loop. Some have negative costs."""
    lines = []
    for state in range(states):
        for target in dice.integers(states, size=3):
            word = dice.integers(1, 9) * (dice.random() < 0.3)
            lines.append(f"{state} {target} {dice.integers(1, PDFS + 1)} {word} {dice.uniform(0, 3)}")
        if state + 1 < states and dice.random() < 0.4:
            lines.append(f"{state} {dice.integers(state + 1, states)} 0 {dice.integers(9)} {dice.uniform(-0.5, 2)}")
    finals = [f"{state} {dice.uniform(0, 2)}" for state in range(0, states, 5) if has_finals]
    return compile_graph(folder, lines + finals)


def paths_of(lattices, count):
    """The best word sequences of each lattice, with their alignments and both costs."""
    output_of(f"""lattice-to-nbest --n={count} ark:{lattices} ark:- |
        nbest-to-linear ark:- ark,t:ali ark,t:words ark,t:graph ark,t:acoustic""")
    costs = [float(line.split()[1]) for line in output_of("cat graph acoustic").splitlines()]
    return output_of("cat words ali"), costs


def search_both_ways(folder, graph, beams, dice):
    outputs = {f"u{frames:02}": 3 * dice.standard_normal((frames, PDFS), np.float32) for frames in (1, 2, 9, 30)}
    with kaldi_native_io.FloatMatrixWriter("ark:outputs") as writer:
        for key, matrix in outputs.items():
            writer.write(key, matrix)
    ours = Decoder(graph, beams)
    (folder / "raw").write_bytes(b"".join(ours.lattice(*each) for each in outputs.items()))
    output_of(f"""
        lattice-determinize-phone-pruned --beam={beams.lattice_beam} final.mdl ark:raw ark:ours
        latgen-faster-mapped --acoustic-scale=1 --allow-partial {beams} final.mdl HCLG.fst ark:outputs ark:kaldi""")


@pytest.mark.parametrize(("seed", "has_finals"), [(0, True), (1, True), (2, False)])
def test_with_a_wide_beam_the_lattices_are_kaldis(tmp_path, monkeypatch, seed, has_finals):
    # So little that the tables have to grow.
    monkeypatch.setattr(decoder, "FIRST_ROOM", 16)
    dice = np.random.default_rng(seed)
    search_both_ways(tmp_path, random_graph(tmp_path, dice, 40, has_finals), Beams(100, 4, 1000), dice)
    for lattices in ("ours", "kaldi"):
        output_of(f"lattice-prune --beam=3.9 ark:{lattices} ark:{lattices}.pruned")
    (paths, costs), (its_paths, its_costs) = paths_of("ours.pruned", 10), paths_of("kaldi.pruned", 10)
    assert len(costs) > 20
    assert paths == its_paths
    assert costs == pytest.approx(its_costs, abs=0.01)


@pytest.mark.parametrize("beams", [Beams(12, 3, 300), Beams(7, 3, 5000), Beams(1, 1, 5000)])
def test_pruning_keeps_the_path_that_kaldis_does(tmp_path, beams):
    dice = np.random.default_rng(0)
    search_both_ways(tmp_path, random_graph(tmp_path, dice, 3000), beams, dice)
    assert paths_of("ours", 1)[0] == paths_of("kaldi", 1)[0]


def test_a_dead_end_gives_no_lattice_and_bad_input_is_named(tmp_path):
    short = Decoder(compile_graph(tmp_path, ["0 1 1 1", "1"]), Beams(10, 5, 100))
    assert short.lattice("u", np.zeros((1, PDFS))).startswith(b"u ")
    assert short.lattice("u", np.zeros((3, PDFS))) == b""
    with pytest.raises(UserError, match="not finite"):
        short.lattice("u", np.full((1, PDFS), np.nan))
    (tmp_path / "HCLG.fst").write_bytes((tmp_path / "HCLG.fst").read_bytes()[:-4])
    with pytest.raises(UserError, match="cut short"):
        Graph.load(tmp_path, tmp_path)
