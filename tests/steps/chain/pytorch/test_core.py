"""The training core on arrays. These tests need no Kaldi, and use the GPU where there is one."""

import itertools
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from steps.chain.model.cnn_tdnnf import load_network
from steps.chain.pytorch import loop
from steps.chain.pytorch.batches import plan_batches
from steps.chain.pytorch.lfmmi.loss import OUT_OF_RANGE_PENALTY, chain_loss, make_kernel
from steps.chain.pytorch.lfmmi.numerator import PhoneModel, forward_backward
from steps.chain.pytorch.model import Model
from steps.chain.pytorch.optimiser import constrain, orthogonalise
from steps.chain.pytorch.packing import pack
from steps.chain.pytorch.specaugment_and_distortion import spec_augment
from tests.steps.chain.arrays import ArrayCorpus, random_denominator, random_numerator, random_weights
from utils.errors import UserError

CPU = torch.device("cpu")
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
PDFS = 11
GRAPH = random_denominator(23, 150, PDFS)
if DEVICE == CPU:
    os.environ["TRITON_INTERPRET"] = "1"


@pytest.mark.parametrize(("name", "device", "lanes"), [("auto", CPU, 19), ("auto", CPU, 1), ("triton", DEVICE, 2)])
def test_kernels_match_the_reference(name, device, lanes, monkeypatch):
    if name == "triton":
        pytest.importorskip("triton")
    graph, frames = GRAPH, 6
    if device != CPU:
        graph, lanes, frames = random_denominator(5000, 60_000, PDFS), 64, 100
    elif name == "triton":
        monkeypatch.setattr("steps.chain.pytorch.lfmmi.triton_kernel.BLOCK_SIZE", 16)
    torch.manual_seed(0)
    likelihoods, continues = (5 * torch.randn(lanes, frames, PDFS)).exp(), (torch.rand(lanes, frames) > 0.2).float()
    continues[:, 0] = 0
    scales, occupancies = make_kernel(name, graph, device)(likelihoods.to(device), continues.to(device))
    expected = make_kernel("reference", graph, CPU)(likelihoods, continues)
    torch.testing.assert_close((scales.cpu(), occupancies.cpu()), expected, rtol=1e-4, atol=1e-6)
    torch.testing.assert_close(occupancies.sum(2).cpu(), torch.ones(lanes, frames), rtol=1e-4, atol=0)


@pytest.mark.slow
def test_the_triton_kernel_compiles_for_an_h100(tmp_path):
    pytest.importorskip("triton")
    (script := tmp_path / "compile.py").write_text("""
import triton
from triton.backends.compiler import GPUTarget
from steps.chain.pytorch.lfmmi.triton_kernel import BLOCK_SIZE, WARPS, _forward_backward as kernel
constants = {"ARCS": 60000, "STATES": 5000, "PDFS": 900, "LEAK": 0.1, "BLOCK": BLOCK_SIZE}
types = dict.fromkeys(kernel.arg_names, "*fp32") | dict.fromkeys(["sources", "targets", "pdfs"], "*i32")
types |= {"frames": "i32"} | dict.fromkeys(constants, "constexpr")
source = triton.compiler.ASTSource(kernel, types, constants)
assert triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": WARPS}).asm["cubin"]
""")
    subprocess.run([sys.executable, script], env=os.environ | {"TRITON_INTERPRET": "0"}, check=True)


def paths_of(arcs):
    paths = [(0, [])]
    for _ in range(arcs["frame"][-1] + 1):
        paths = [(arcs["target"][i], [*path, i]) for end, path in paths for i in np.flatnonzero(arcs["source"] == end)]
    return [path for _, path in paths]


@pytest.mark.parametrize("seed", range(5))
def test_numerator_is_the_sum_over_its_paths(seed):
    random = np.random.default_rng(seed)
    arcs = random_numerator(random.integers(PDFS, size=1 + seed), PDFS, random)
    outputs, posteriors = random.normal(0, 20, (2, len(arcs))).astype(np.float32)
    paths = paths_of(arcs)
    scores = np.array([np.sum(arcs["score"][path] + outputs[path], dtype=float) for path in paths])
    total = np.logaddexp.reduce(scores)
    assert forward_backward(arcs, outputs, posteriors) == pytest.approx(total, abs=1e-4)
    expected = [np.exp(scores - total)[[i in path for path in paths]].sum() for i in range(len(arcs))]
    assert posteriors == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_numerator_paths_get_the_denominators_probabilities(seed):
    random = np.random.default_rng(seed)
    arcs = random_numerator(random.integers(PDFS, size=4), PDFS, random)
    steps = np.zeros((PDFS, GRAPH.states, GRAPH.states))
    np.add.at(steps, (GRAPH.pdfs, GRAPH.sources, GRAPH.targets), GRAPH.probabilities)
    expected = sum(
        np.exp(arcs["score"][path].sum()) * np.linalg.multi_dot(steps[arcs["pdf"][path]])[GRAPH.start].sum()
        for path in paths_of(arcs)
    )
    weighted = PhoneModel(GRAPH).weigh(arcs)
    if expected:
        assert sum(np.exp(weighted["score"][path].sum()) for path in paths_of(weighted)) == pytest.approx(
            expected, 1e-4
        )
    else:
        assert np.array_equal(weighted, arcs)


@pytest.mark.parametrize(("kernel", "device"), [("auto", CPU), ("reference", DEVICE)])
def test_gradients_match_finite_differences(kernel, device):
    random = np.random.default_rng(0)
    starts, lengths = np.array([2, 25, 30]), np.array([20, 1, 14])
    numerators = [random_numerator(random.integers(PDFS, size=length), PDFS, random) for length in lengths]
    outputs, logits, *directions = torch.tensor(random.normal(size=(6, 48, PDFS)), dtype=torch.float32, device=device)
    denominator = make_kernel(kernel, GRAPH, device)

    def loss(outputs, logits):
        return chain_loss(denominator, outputs, logits, numerators, starts, lengths)

    of_outputs, of_logits = loss(outputs, logits).gradients
    for step in (0.01 * direction for direction in directions):
        change = loss(outputs + step, logits).objective - loss(outputs - step, logits).objective
        assert change / 2 == pytest.approx(-float((of_outputs * step).sum()), abs=5e-5)
        change = loss(outputs, logits + step).xent - loss(outputs, logits - step).xent
        assert 0.1 * change / 2 == pytest.approx(-float((of_logits * step).sum()), abs=5e-5)
    outputs[5, 3] = 130
    at_130 = loss(outputs, logits).gradients[0][5, 3]
    outputs[5, 3] = 230
    assert float(loss(outputs, logits).gradients[0][5, 3] - at_130) == pytest.approx(200 * OUT_OF_RANGE_PENALTY, 1e-3)


def training(epochs=1.0, dtype=torch.float32, device=CPU, frozen_share=0.0):
    network = load_network("test")
    network = replace(network, torch=replace(network.torch, epochs=epochs, batch_frames=256))
    model = Model(network.layers, random_weights(network, 16, PDFS, 3), device, dtype, training=True)
    corpus = ArrayCorpus(30, 16, PDFS, speaker_dim=3)
    return loop.Training(network, model, corpus, make_kernel("auto", GRAPH, device), 0, frozen_share)


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.3)])
def test_fused_layers_match_plain_pytorch(dtype, tolerance):
    fused, plain = training(dtype=dtype), training()
    plain.model.normalise = plain.model.normalise_plainly
    batch = next(fused._batches(fused.steps // 2, fused.steps))
    assert batch.dropout is not None
    results = []
    for run in (fused, plain):
        outputs = run._forward(batch)
        gradient = run.optimiser.gradient(outputs, [output.detach().cos() for output in outputs])
        biases, matrices = gradient.tensor_split([run.optimiser.adam_size])
        statistics = torch.cat(list(run.model.statistics.values()))
        results.append([*outputs, biases[run.optimiser.output_size :], matrices, statistics])
    for ours, expected in zip(*results, strict=True):
        assert (ours - expected).norm() <= tolerance * expected.norm()


def test_network_gradient_matches_finite_differences():
    run = training()
    batch = next(run._batches(run.steps // 2, run.steps))

    def objective():
        outputs = run._forward(batch)
        return outputs, chain_loss(run.kernel, *outputs, batch.numerators, batch.packed.starts, batch.packed.lengths)

    outputs, loss = objective()
    gradient = run.optimiser.gradient(outputs, [loss.gradients[0], torch.zeros_like(loss.gradients[1])])
    start = run.optimiser.weights.clone()
    for span, *_ in run.optimiser.groups:
        step, values = torch.zeros_like(gradient), []
        step[span] = 2e-3 * gradient[span] / gradient[span].norm()
        for sign in (1, -1):
            run.optimiser.weights.copy_(start + sign * step)
            values.append(objective()[1].objective)
        assert (values[1] - values[0]) / 2 == pytest.approx(float(gradient @ step), rel=0.03)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_training_learns(tmp_path, dtype):
    iterations = training(3, dtype, DEVICE).run(tmp_path / "checkpoint.npz", lambda iteration: None)
    assert iterations[-1].xent > iterations[0].xent + 1
    assert iterations[-1].epoch == 3


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", -1)
    unbroken, resumed, reported = training(), training(), []
    unbroken.run(tmp_path / "unbroken.npz", lambda iteration: None)

    def interrupt(iteration):
        if iteration.iteration == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        training().run(tmp_path / "broken.npz", interrupt)
    assert resumed.run(tmp_path / "broken.npz", reported.append) == unbroken.iterations
    assert reported[0].iteration == 6
    np.testing.assert_equal(resumed.model.arrays(), unbroken.model.arrays())


def test_frozen_layers_stay(tmp_path):
    run = training(0.3, frozen_share=1.0)
    before = run.model.arrays()
    run.run(tmp_path / "checkpoint.npz", lambda iteration: None)
    changed = {name for name in run.model.parameters if not np.array_equal(before[name], run.model.arrays()[name])}
    assert changed == {f"{output}.affine.{part}" for output in ("output", "output-xent") for part in ("weight", "bias")}


def test_divergence_stops_the_training(tmp_path):
    run = training()
    run.optimiser.weights[0] = float("nan")
    with pytest.raises(UserError, match="lower --learning-rate"):
        run.run(tmp_path / "checkpoint.npz", lambda iteration: None)


@pytest.mark.parametrize("shape", [(3, 8, 40), (2, 40, 8)])
def test_updates_and_bottlenecks_become_orthogonal(shape):
    torch.manual_seed(0)
    matrices = torch.randn(shape) * torch.logspace(-1, 0, shape[2])
    values = torch.linalg.svdvals(orthogonalise(matrices))
    assert 0.6 < values.min() < values.max() < 1.25
    for _ in range(60):
        constrain(matrices)
    values = torch.linalg.svdvals(matrices)
    torch.testing.assert_close(values[:, 0], values[:, -1], rtol=1e-3, atol=0)


@given(st.lists(st.integers(1, 150), min_size=1, max_size=60), st.integers(0, 9))
def test_batches_fit_and_leave_nobody_out(sizes, seed):
    batches = list(itertools.islice(plan_batches(np.array(sizes), 100, seed), 3 * len(sizes) + 20))
    assert all(len(batch) == 1 or sum(sizes[number] for number in batch) <= 100 for batch in batches)
    assert set(itertools.chain(*batches)) == set(range(len(sizes)))


def test_spec_augment_masks_what_it_is_asked_to():
    mask = spec_augment(pack([np.ones((300, 40), np.float32)] * 200, None, 0), 0.5, 0.2, np.random.default_rng(0))
    is_heard = mask.any(axis=1)
    assert 1 - is_heard.mean() == pytest.approx(0.2, abs=0.02)
    assert 1 - mask[is_heard].mean() == pytest.approx(0.25, abs=0.03)
    assert mask[is_heard].mean(axis=1).min() >= 0.5


def test_the_core_needs_no_kaldi():
    code = "import sys; sys.modules.update(kaldi_native_io=None, kaldifst=None); import steps.chain.pytorch.loop"
    subprocess.run([sys.executable, "-c", code], check=True)
