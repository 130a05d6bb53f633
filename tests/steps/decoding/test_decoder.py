import re
from collections import defaultdict
from functools import partial

import kaldi_native_io
import numpy as np
import pytest

from steps.decoding import beam_search as decoder
from steps.decoding.beam_search import BeamSearch, Graph, write_lattices
from steps.decoding.beams import Beams
from steps.decoding.lattices import Decode
from steps.lang.formats.topology import chain_topology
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


def posteriors_of(lattices):
    """By utterance, frame and transition-id."""
    found = defaultdict(float)
    for line in output_of(f"lattice-to-post ark:{lattices} ark,t:-").splitlines():
        for frame, entries in enumerate(map(str.split, re.findall(r"\[(.*?)\]", line))):
            for transition, posterior in zip(entries[::2], entries[1::2], strict=True):
                found[line.split()[0], frame, transition] += float(posterior)
    return {key: posterior for key, posterior in found.items() if posterior > 0.05}


def search_both_ways(folder, graph, beams, dice, lengths=(1, 2, 9, 30)):
    outputs = {f"u{frames:04}": 3 * dice.standard_normal((frames, PDFS), np.float32) for frames in lengths}
    with kaldi_native_io.FloatMatrixWriter("ark:outputs") as writer:
        for key, matrix in outputs.items():
            writer.write(key, matrix)
    ours = BeamSearch(beams)
    (folder / "raw").write_bytes(b"".join(ours.lattice(graph, *each) for each in outputs.items()))
    output_of(f"""
        lattice-determinize-phone-pruned --beam={beams.lattice_beam} final.mdl ark:raw ark:ours
        latgen-faster-mapped --acoustic-scale=1 --allow-partial {beams.for_kaldi()} \\
          final.mdl HCLG.fst ark:outputs ark:kaldi""")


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
    assert posteriors_of("ours.pruned") == pytest.approx(posteriors_of("kaldi.pruned"), abs=0.01)


@pytest.mark.parametrize("beams", [Beams(12, 3, 300), Beams(7, 3, 5000)])
def test_pruning_keeps_the_path_that_kaldis_does(tmp_path, beams):
    dice = np.random.default_rng(0)
    search_both_ways(tmp_path, random_graph(tmp_path, dice, 3000), beams, dice)
    assert paths_of("ours", 1)[0] == paths_of("kaldi", 1)[0]


def test_a_beam_that_leaves_only_the_least_number_of_tokens_searches_as_well_as_kaldis(tmp_path):
    """Which tokens stay then depends on their order, so the paths differ."""
    dice = np.random.default_rng(0)
    search_both_ways(tmp_path, random_graph(tmp_path, dice, 3000), Beams(1, 1, 5000), dice, range(20, 60))
    assert sum(paths_of("ours", 1)[1]) == pytest.approx(sum(paths_of("kaldi", 1)[1]), rel=0.02)


def test_an_utterance_of_minutes(tmp_path):
    dice = np.random.default_rng(0)
    search_both_ways(tmp_path, random_graph(tmp_path, dice, 40), Beams(30, 0.5, 1000), dice, [6000])
    assert paths_of("ours", 1)[0] == paths_of("kaldi", 1)[0]


def test_graphs_that_share_a_job_get_the_lattices_that_they_would_alone(tmp_path):
    dice, decodes = np.random.default_rng(0), []
    # In the large one, only the states that were visited are cleared.
    for name, states in {"small": 30, "large": 20_000}.items():
        random_graph(tmp_path, dice, states)
        decodes.append(Decode(tmp_path / name, tmp_path / name, tmp_path, 0.03, 1))
        decodes[-1].save()
        (tmp_path / "HCLG.fst").rename(tmp_path / name / "HCLG.fst")
    outputs = [(f"u{n}", 3 * dice.standard_normal((frames, PDFS), np.float32)) for n, frames in enumerate([9, 0, 8, 9])]
    graphs = {decode: Graph.load(decode.graph, tmp_path) for decode in decodes}
    write_lattices(outputs, graphs, beams := Beams(6, 3, 50), 1)
    for decode in decodes:
        alone = ""
        for utterance in outputs[:1] + outputs[2:]:
            write_lattices([utterance], {decode: graphs[decode]}, beams, 2)
            alone += output_of(f"JOB=2; {decode.read()} | lattice-copy ark:- ark,t:-")
        assert output_of(f"JOB=1; {decode.read()} | lattice-copy ark:- ark,t:-") == alone != ""


def test_a_dead_end_gives_no_lattice_and_bad_input_is_named(tmp_path):
    short = partial(BeamSearch(Beams(10, 5, 100)).lattice, compile_graph(tmp_path, ["0 1 1 1", "1"]))
    assert short("u", np.zeros((1, PDFS))).startswith(b"u ")
    assert short("u", np.zeros((3, PDFS))) == short("u", np.zeros((0, 0))) == b""
    with pytest.raises(UserError, match="not finite"):
        short("u", np.full((1, PDFS), np.nan))
    (tmp_path / "HCLG.fst").write_bytes((tmp_path / "HCLG.fst").read_bytes()[:-4])
    with pytest.raises(UserError, match="cut short"):
        Graph.load(tmp_path, tmp_path)
