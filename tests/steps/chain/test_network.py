import pytest

from steps.chain.model.cnn_tdnnf import load_network, network_file, nnet3_config
from utils.errors import UserError
from utils.jobs import output_of


@pytest.mark.parametrize(
    ("name", "pdfs", "speaker_dim", "millions", "context"),
    [("small", 430, 0, 1.05, 21), ("medium", 2500, 100, 4.5, 30), ("paper", 6000, 512, 25, 60)],
)
def test_sizes(name, pdfs, speaker_dim, millions, context):
    network = load_network(name)
    assert network.parameter_count(40, pdfs, speaker_dim) == pytest.approx(millions * 1e6, rel=0.02)
    assert network.layers.context == context


@pytest.mark.parametrize("name", ["test", "small", pytest.param("paper", marks=pytest.mark.slow)])
def test_kaldi_agrees_on_size_and_context(name):
    network = load_network(name)
    info = output_of("nnet3-init - - | nnet3-info -", nnet3_config(network, 40, 100, 30)).splitlines()
    assert info[:3] == [
        f"left-context: {network.layers.context}",
        f"right-context: {network.layers.context}",
        f"num-parameters: {network.parameter_count(40, 100, 30)}",
    ]


def test_dropout_peaks_half_way():
    regulariser = load_network("paper").regulariser
    shares = [regulariser.dropout_at(progress) / regulariser.dropout for progress in (0, 0.2, 0.35, 0.5, 0.75, 1)]
    assert shares == pytest.approx([0, 0, 0.5, 1, 0.5, 0])


def test_a_file_saved_on_windows_is_the_same(tmp_path):
    (path := tmp_path / "mine.toml").write_text(network_file("test").read_text(), "utf-8-sig", newline="\r\n")
    assert load_network(path) == load_network("test")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("head =", "heads =", "layers.heads is not a setting"),
        ("head = 48", "", "layers.head is missing"),
        ("dim = 96", "dim = 9.6", "layers.dim takes whole numbers"),
        ("dim = 96", "dim = ", "line 8"),
        ("[8, 16]", "[8]", "equally long"),
        ("format = 1", "format = 2", "format 2"),
        ("dropout = 0.1", "dropout = 0.9", "dropout at most"),
    ],
)
def test_mistakes_are_named(tmp_path, old, new, message):
    (path := tmp_path / "mine.toml").write_text(network_file("test").read_text().replace(old, new))
    with pytest.raises(UserError, match=f"mine.toml.*{message}"):
        load_network(path)


def test_an_unknown_name_lists_the_known():
    with pytest.raises(UserError, match="paper, small"):
        load_network("huge")
