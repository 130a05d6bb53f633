"""The training step as a user runs it, on generated features."""

import csv
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from steps.chain.model.cnn_tdnnf import network_file
from steps.chain.model.folder import ModelInfo
from steps.chain.model.weights import read_arrays
from steps.chain.train import train
from tests.steps.chain.generated import generate, shell
from utils.errors import UserError
from utils.files import ROOT

TEST = network_file("test")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("generated"), 100)


@pytest.fixture(scope="module")
def trained(corpus):
    """By two processes, with speaker vectors."""
    train(corpus.data, corpus.lats, corpus.tree, corpus.model, network=TEST, workers=2, speaker_vectors=corpus.vectors)
    return corpus.model


def curve(model, column="objective"):
    with (model / "progress.tsv").open() as stream:
        return [float(row[column]) for row in csv.DictReader(stream, delimiter="\t")]


def subset(corpus, folder, count):
    shutil.copytree(corpus.data, folder)
    for name in ("feats.scp", "utt2spk", "utt2num_frames"):
        (folder / name).write_text("".join((corpus.data / name).read_text().splitlines(keepends=True)[:count]))
    return folder


def test_kaldi_recognises_the_phones_with_our_model(corpus, trained):
    assert curve(trained)[-1] > curve(trained)[0] + 0.5
    assert ModelInfo.load(trained).speaker_dim == 5
    shell(
        """seq 8 | awk '{ print 0, 0, $1, $1, 2 } END { print 0 }' | fstcompile | fstcomposecontext \\
          --context-size=2 --central-position=1 ilabels | fstarcsort >CLG.fst
        make-h-transducer ilabels model/tree model/final.mdl | fsttablecompose - CLG.fst |
          add-self-loops --self-loop-scale=1 model/final.mdl >HCLG.fst
        nnet3-latgen-faster --frame-subsampling-factor=3 --acoustic-scale=1 --determinize-lattice=false \\
          --online-ivectors=scp:vectors/ivector_online.scp --online-ivector-period=10 --lattice-beam=1 \\
          model/final.mdl HCLG.fst scp:data/feats.scp ark:/dev/null ark,t:heard
        compute-wer --text ark:tree/transcripts ark:heard >wer""",
        corpus.folder,
    )
    # A phone that follows itself can't be told from a long one.
    assert float(corpus.wer.read_text().split()[1]) < 30


@pytest.mark.slow
def test_each_engine_fine_tunes_the_others_model(corpus, trained, tmp_path):
    data, source = subset(corpus, tmp_path / "data", 40), trained
    for engine, rate in (("nnet3", 1e-4), ("torch", None)):
        options = {"engine": engine, "learning_rate": rate, "speaker_vectors": corpus.vectors, "workers": 1}
        train(data, corpus.lats, corpus.tree, tmp_path / engine, init=source, **options)
        source = tmp_path / engine
        assert curve(source, "xent")[0] > curve(trained, "xent")[0] + 1


@pytest.mark.slow
def test_another_tree_gets_new_output_layers(corpus, trained, tmp_path):
    other, out = generate(tmp_path / "other", 40, contexts=3), tmp_path / "out"
    train(other.data, other.lats, other.tree, out, init=trained, speaker_vectors=other.vectors, workers=1)
    before, after = read_arrays(trained / "final.mdl"), read_arrays(out / "final.mdl")
    assert len(after["output.affine.bias"]) == 48
    assert np.corrcoef(before["cnn2.conv.weight"].ravel(), after["cnn2.conv.weight"].ravel())[0, 1] > 0.95


@pytest.mark.slow
def test_a_killed_run_resumes(corpus, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nif 'steps.chain.pytorch.worker' in sys.orig_argv:\n"
        "    from steps.chain.pytorch import loop\n    loop.SECONDS_BETWEEN_CHECKPOINTS = 0.1\n"
    )
    environment, out = os.environ | {"PYTHONPATH": f"{ROOT}:{tmp_path}"}, tmp_path / "out"
    command = [ROOT / "steps/chain/train.py", "--network", "test", "--workers", "2", "--epochs", "5"]
    command += [corpus.data, corpus.lats, corpus.tree, out]
    with subprocess.Popen(command, env=environment) as first:
        while first.poll() is None and not list(out.glob(".stamps/*/scratch/checkpoint.npz")):
            time.sleep(0.02)
        first.send_signal(signal.SIGKILL)
    second = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "resuming" in second.stderr
    assert "iteration 1," not in (out / "log/train.1.log").read_text()
    assert curve(out, "iteration") == list(range(1, len(curve(out)) + 1))


def test_what_does_not_fit_is_refused_before_training(corpus, trained, tmp_path):
    def refused(message, data=corpus.data, **options):
        with pytest.raises(UserError, match=message):
            train(data, corpus.lats, corpus.tree, tmp_path / "out", **options)

    refused("name a network")
    refused("above 0", network=TEST, epochs=0)
    refused("does not fit: .*speaker vectors", init=trained)
    refused("does not fit", init=trained, network=network_file("small"), speaker_vectors=corpus.vectors)
    (tmp_path / "few").mkdir()
    (tmp_path / "few/ivector_online.scp").write_text("")
    refused("lacks 100 of the utterances", network=TEST, speaker_vectors=tmp_path / "few")
    data = subset(corpus, tmp_path / "data", 1)
    (data / "utt2num_frames").write_text("utt00000 5000\n")
    refused("utt00000 has 5000 frames", data, network=TEST)
