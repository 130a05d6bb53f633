"""Training and inference against Kaldi's nnet3, on two cores and generated data of the demo's shape.

Times are seconds for an hour of speech, with program start, loading and the loss included. Making examples and
numerators is left out on both sides. The quicker side gets more speech, so that both run about as long.
"""

import os
import re
import time
from functools import partial
from unittest.mock import patch

from steps.chain.model.cnn_tdnnf import load_network, network_file, nnet3_config
from steps.chain.model.folder import NETWORK_FILE, ModelInfo
from steps.chain.model.weights import create_model, read_arrays, write_arrays
from steps.chain.train import train
from tests.bench.comparison import Comparison
from tests.steps.chain.generated import generate, shell
from utils.files import write_lines

PDFS = 600
FRAMES_AN_HOUR = 360_000
# A pinned core type would keep OpenBLAS from its fastest kernels.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
ENVIRONMENT |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
nnet3_rates = {}


def prepare(folder, name, utterances):
    """A corpus, and in model/ an untrained network."""
    corpus = generate(
        folder / "corpus", utterances, phones=60, contexts=5, words=5000, frames=(100, 600), sentences=2000
    )
    network, model = load_network(name), corpus.model / "final.mdl"
    create_model(nnet3_config(network, 40, PDFS), corpus.tree / "0.trans_mdl", 0, model)
    write_arrays(model, {key: values + 1 for key, values in read_arrays(model).items() if "variance" in key}, model)
    (corpus.model / NETWORK_FILE).write_text(network_file(name).read_text())
    ModelInfo("torch", 40, 0, PDFS, network.layers.context, network.parameter_count(40, PDFS), 0, 0, 0).save(
        corpus.model
    )
    return corpus


def twice(script, folder):
    """Runs jobs 1 and 2 side by side, and returns the seconds and what they printed."""
    started = time.monotonic()
    log = shell(f"job() {{ JOB=$1; {script}; }}; job 1 & job 2; wait $!", folder)
    return time.monotonic() - started, log


def nnet3_rate(corpus, name, minibatch):
    """Chunks of 1.5 s. Frames that two chunks share count twice, in nnet3's favour."""
    context = load_network(name).layers.context + 1
    twice(
        f"""lattice-align-phones --replace-output-symbols=true lats/final.mdl ark:lats/lat.$JOB.txt ark:- |
        chain-get-supervision --lattice-input --frame-subsampling-factor=3 tree/tree tree/0.trans_mdl ark:- ark:- |
        nnet3-chain-get-egs --num-frames=150 --left-context={context} --right-context={context} \\
          --frame-subsampling-factor=3 tree/normalization.fst scp:data/feats.scp ark,s:- ark:egs.$JOB""",
        corpus.folder,
    )
    seconds, log = twice(
        f"""nnet3-chain-copy-egs --frame-shift=1 ark:egs.$JOB ark:- |
        nnet3-chain-merge-egs --minibatch-size={minibatch} ark:- ark:- |
        nnet3-chain-train --use-gpu=no --leaky-hmm-coefficient=0.1 --xent-regularize=0.1 --max-param-change=2 \\
          --apply-deriv-weights=false 'nnet3-am-copy --raw model/final.mdl - |' tree/den.fst ark,bg:- $JOB.raw""",
        corpus.folder,
    )
    frames = re.findall(r"Overall average objective function for 'output' is \S+ over (\S+) frames", log)
    assert len(frames) == 2
    return seconds * FRAMES_AN_HOUR / (3 * sum(map(float, frames)))


def compare_training(name, utterances, minibatch, passes, precision, folder):
    with patch.dict(os.environ, ENVIRONMENT, clear=True):
        corpus = prepare(folder, name, utterances)
        if name not in nnet3_rates:
            nnet3_rates[name] = nnet3_rate(corpus, name, minibatch)
        run = partial(train, corpus.data, corpus.lats, corpus.tree, precision=precision)
        # Numba compiles once for an installation.
        run(folder / "warm-up", network=network_file("test"), epochs=0.001, workers=1)
        run(folder / "torch", network=network_file(name), epochs=passes / 3, workers=2)
    log = (folder / "torch/log/train.1.log").read_text()
    seconds = float(re.search(r"Accounting: time=(\S+)", log)[1])
    hours = passes * sum(corpus.frames.values()) / FRAMES_AN_HOUR
    note = f"seconds an hour of speech; {re.search(r'in torch.([a-z0-9]+)', log)[1]}"
    return Comparison("nnet3-chain-train", nnet3_rates[name], seconds / hours, note)


def compare_inference(name, utterances, repeats, folder):
    with patch.dict(os.environ, ENVIRONMENT, clear=True):
        corpus = prepare(folder, name, utterances)
        lines = (corpus.data / "feats.scp").read_text().splitlines()
        for job in (1, 2):
            write_lines(corpus.folder / f"once.{job}", lines[job - 1 :: 2])
            copies = (f"{copy}-{line}" for copy in range(repeats) for line in lines[job - 1 :: 2])
            write_lines(corpus.folder / f"repeated.{job}", copies)
        theirs, _ = twice(
            "nnet3-compute --use-gpu=no --frame-subsampling-factor=3 --frames-per-chunk=150 "
            "model/final.mdl scp:once.$JOB ark:/dev/null",
            corpus.folder,
        )
        ours, _ = twice("python -m steps.chain.infer model repeated.$JOB >/dev/null", corpus.folder)
    hours = sum(corpus.frames.values()) / FRAMES_AN_HOUR
    return Comparison("nnet3-compute", theirs / hours, ours / (repeats * hours), f"seconds an hour of speech; {name}")


BENCHMARKS = {
    "train_small": partial(compare_training, "small", 1200, 64, 6, "auto"),
    "train_small_float32": partial(compare_training, "small", 1200, 64, 2.5, "float32"),
    "train_paper": partial(compare_training, "paper", 60, 32, 7.5, "auto"),
    "train_paper_float32": partial(compare_training, "paper", 60, 32, 3.2, "float32"),
    "inference": partial(compare_inference, "small", 3600, 4),
    "inference_paper": partial(compare_inference, "paper", 100, 10),
}
