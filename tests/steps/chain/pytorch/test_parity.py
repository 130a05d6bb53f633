"""The PyTorch engine against Kaldi's programs."""

import io
import re

import numpy as np
import pytest
import torch
from kaldi_native_io import FloatMatrixWriter, SequentialFloatMatrixReader

from steps.chain import infer
from steps.chain.model.cnn_tdnnf import load_network, network_file, nnet3_config
from steps.chain.model.folder import NETWORK_FILE, ModelInfo
from steps.chain.model.weights import create_model, read_arrays, write_arrays
from steps.chain.pytorch.lfmmi import loss
from steps.chain.pytorch.lfmmi.numerator import ARC
from steps.chain.pytorch.supervision import read_denominator, read_supervisions
from tests.steps.chain.generated import generate, shell
from utils.errors import UserError

PDFS = 32
SUPERVISION = """lattice-align-phones --replace-output-symbols=true lats/final.mdl ark:lats/lat.1.txt ark:- |
    chain-get-supervision --lattice-input --frame-subsampling-factor=3 tree/tree tree/0.trans_mdl ark:-"""


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("generated"), 24, frames=(100, 200))


def random_model(corpus, folder, speaker_dim=0, bins=40, convolutions=True):
    description = network_file("test").read_text()
    if not convolutions:
        description = description.replace("[8, 16]", "[]").replace("[2, 2]", "[]")
    (folder / NETWORK_FILE).write_text(description)
    network, model, random = load_network(folder / NETWORK_FILE), folder / "final.mdl", np.random.default_rng(0)
    create_model(nnet3_config(network, bins, PDFS, speaker_dim), corpus.tree / "0.trans_mdl", 0, model)
    arrays = read_arrays(model)
    for name, values in arrays.items():
        values += random.uniform(0.5, 2, values.shape) if "variance" in name else random.normal(0, 0.1, values.shape)
    arrays["input-batchnorm.mean"] += 10
    write_arrays(model, arrays, model)
    np.testing.assert_equal(read_arrays(model), arrays)
    ModelInfo("torch", bins, speaker_dim, PDFS, network.layers.context, 0, 1, 1, 0).save(folder)
    return folder


def write_archive(path, matrices):
    with FloatMatrixWriter(f"ark,scp:{path}.ark,{path}.scp") as writer:
        for key, matrix in matrices.items():
            writer.write(key, matrix.astype(np.float32))


def read_archive(path):
    return {key: matrix.copy() for key, matrix in SequentialFloatMatrixReader(f"ark:{path}")}


@pytest.mark.parametrize(
    ("speaker_dim", "bins", "convolutions"),
    [(0, 40, True), (5, 40, True), (5, 23, True), (0, 50, False), (5, 50, False)],
)
def test_outputs_match_nnet3_compute(corpus, tmp_path, monkeypatch, speaker_dim, bins, convolutions):
    monkeypatch.setattr(infer, "GROUP_ROWS", 300)
    monkeypatch.setitem(infer.WINDOW_ROWS, "cpu", 256)
    random_model(corpus, tmp_path, speaker_dim, bins, convolutions)
    random, lengths = np.random.default_rng(1), {f"u{n}": n for n in (1, 2, 3, 4, 50, 1700, 101, 102)}
    write_archive(tmp_path / "feats", {key: random.normal(10, 1, (n, bins)) for key, n in lengths.items()})
    vectors = {key: np.tile(random.normal(0, 9, 5), (-(-n // 10), 1)) for key, n in lengths.items()}
    write_archive(tmp_path / "ivector_online", vectors)
    options = "--online-ivectors=scp:ivector_online.scp --online-ivector-period=10" if speaker_dim else ""
    model = infer.load_model(tmp_path, precision="float32")
    for output in ("output", "output-xent"):
        edits = "remove-output-nodes name=output; rename-node old-name=output-xent new-name=output"
        shell(
            f"""nnet3-am-copy --raw --edits='{edits if output != "output" else ""}' final.mdl raw
            nnet3-compute --use-gpu=no --frame-subsampling-factor=3 {options} raw scp:feats.scp ark:expected""",
            tmp_path,
        )
        ours = dict(model.outputs_of(tmp_path / "feats.scp", tmp_path if speaker_dim else None, output))
        assert list(ours) == list(lengths)
        for key, expected in read_archive(tmp_path / "expected").items():
            np.testing.assert_allclose(ours[key], expected, atol=1e-3)
    # The path that a GPU takes.
    monkeypatch.setattr(model.network, "normalise", model.network.normalise_plainly)
    for key, plain in model.outputs_of(tmp_path / "feats.scp", speaker_dim and tmp_path, output):
        np.testing.assert_allclose(plain, ours[key], atol=1e-3)
    for key, quick in infer.load_model(tmp_path).outputs_of(tmp_path / "feats.scp", speaker_dim and tmp_path, output):
        assert np.linalg.norm(quick - ours[key]) < 0.03 * np.linalg.norm(ours[key])


def test_the_worker_keeps_order_and_empty_utterances(corpus, tmp_path):
    random_model(corpus, tmp_path)
    features = {"z": np.zeros((0, 0)), "b": np.full((1, 40), 9), "é": np.zeros((0, 0)), "a": np.full((7, 40), 11)}
    write_archive(tmp_path / "feats", features)
    printed = shell("python -m steps.chain.infer . feats.scp | tee out | feat-to-len ark:- ark,t:- 2>log", tmp_path)
    assert printed.split() == ["z", "0", "b", "1", "é", "0", "a", "3"]
    assert [matrix.shape for _, matrix in infer.load_model(tmp_path).outputs([("z", features["z"])])] == [(0, PDFS)]


def test_inputs_that_do_not_fit_are_refused(corpus, tmp_path):
    model = infer.load_model(random_model(corpus, tmp_path, speaker_dim=5))
    with pytest.raises(UserError, match="takes 5-dimensional speaker vectors, and u has no"):
        list(model.outputs([("u", np.zeros((9, 40), np.float32))]))
    with pytest.raises(UserError, match="u has 13 features"):
        list(model.outputs([("u", np.zeros((9, 13), np.float32))]))


def text_numerator(text):
    """An FST as Kaldi prints it, whose states are in order of time."""
    lines = [line.split() for line in text.strip().splitlines()]
    finals = {int(line[0]): float(line[1]) if line[1:] else 0 for line in lines if len(line) < 3}
    times, arcs = {0: 0}, []
    for source, target, label, _, *cost in (line for line in lines if len(line) > 3):
        source, target = int(source), int(target)
        times[target] = times[source] + 1
        score = -sum(map(float, cost)) - finals.get(target, 0)
        arcs.append((source, min(target, *finals), times[source], int(label) - 1, score))
    return np.array(arcs, ARC)


def test_binary_supervisions_are_read_as_kaldi_prints_them(corpus):
    shell(f"{SUPERVISION} ark:binary; {SUPERVISION} ark,t:text", corpus.folder)
    printed = re.findall(r"(utt\d+) .*?<End2End> F(.*?)</Supervision>", corpus.text.read_text(), re.DOTALL)
    ours = dict(read_supervisions(io.BytesIO(corpus.binary.read_bytes())))
    assert len(ours) == 12
    np.testing.assert_equal(ours, {key: text_numerator(text) for key, text in printed})


@pytest.mark.parametrize("kernel", ["auto", "reference"])
def test_objectives_match_nnet3_chain_compute_prob(corpus, tmp_path, kernel):
    """On Kaldi's own chunks, one to a lane."""
    model = infer.load_model(random_model(corpus, tmp_path), precision="float32")
    shell(
        f"""{SUPERVISION} ark:- | nnet3-chain-get-egs --num-frames=60 --left-context=9 --right-context=9 \\
          --compress=false --frame-subsampling-factor=3 tree/normalization.fst scp:data/feats.scp ark,s:- ark:- |
          nnet3-chain-subset-egs --n={loss.LANES} ark:- ark:{tmp_path}/egs""",
        corpus.folder,
    )
    log = shell(
        f"""nnet3-chain-copy-egs ark:egs ark,t:text
        nnet3-chain-compute-prob --leaky-hmm-coefficient=0.1 --xent-regularize=0.1 \\
          final.mdl {corpus.tree}/den.fst ark:egs""",
        tmp_path,
    )
    text = (tmp_path / "text").read_text()
    chunks = [
        np.array(rows.split(), np.float32).reshape(-1, 40) for rows in re.findall(r"\[\n(.*?)\]", text, re.DOTALL)
    ]
    numerators = [text_numerator(fst) for fst in re.findall(r"<End2End> F(.*?)</Supervision>", text, re.DOTALL)]
    branches = [
        torch.tensor(np.concatenate([matrix[3:23] for _, matrix in model.outputs(enumerate(chunks), None, output)]))
        for output in ("output", "output-xent")
    ]
    denominator = loss.make_kernel(kernel, read_denominator(corpus.tree / "den.fst"), torch.device("cpu"))
    ours = loss.chain_loss(denominator, *branches, numerators, 20 * np.arange(loss.LANES), np.full(loss.LANES, 20))
    for output, value in (("output", ours.objective), ("output-xent", ours.xent)):
        expected = float(re.search(rf"Overall log-probability for '{output}' is (\S+)", log)[1])
        assert value / ours.frames == pytest.approx(expected, abs=1e-4)
