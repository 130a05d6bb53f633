#!/usr/bin/env python3
"""Train an LF-MMI model with either engine."""

import filecmp
import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

lazy from kaldi_native_io import MatrixShape

from steps.acoustics.settings import require_same_features
from steps.chain.model.cnn_tdnnf import SUBSAMPLING, Schedule, load_network, network_file, nnet3_config
from steps.chain.model.folder import NETWORK_FILE, ModelInfo, require_same_extractor
from steps.chain.model.training_task import FROZEN_SHARE, Iteration, KernelName, Precision, Task
from steps.encoder.model.folder import ENCODER_FILE, EncoderInfo, network_inputs
from steps.speaker.vectors.folder import EXTRACTOR_FILE
from utils.datadir import FeatureData, read_table, write_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import output_of, q
from utils.stamps import Reads, fingerprint_file
from utils.step import LOCAL, Cmd, Output, say, scratch, step
lazy from steps.chain.model.weights import create_model, transfer
lazy from steps.chain.nnet3.trainer import train as train_with_nnet3
lazy from steps.chain.pytorch.trainer import train as train_with_torch

FINE_TUNING_EPOCHS = 1.0
FINE_TUNING_RATE = 0.25


class ReadsNetwork(Reads):
    def fingerprints(self, path: Path, own_step: str = "") -> dict[str, str]:
        return {f"the network {path}": fingerprint_file(network_file(path))}


@step()
def train(
    data: FeatureData,
    lats: Path,
    tree: Path,
    out: Output,
    *,
    engine: Literal["torch", "nnet3"] = "torch",
    network: Annotated[Path, ReadsNetwork()] | None = None,
    epochs: float | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    speaker_vectors: Path | None = None,
    encoder: Path | None = None,
    init: Path | None = None,
    use_gpu: bool = False,
    workers: int | None = None,
    precision: Precision = "auto",
    kernel: KernelName = "auto",
    cmd: Cmd = LOCAL,
) -> str:
    """Train a CNN-TDNNF with LF-MMI, from scratch or from another model.

    data: a data directory with features; it may hold only some of the lattices' utterances
    lats: GMM lattices of the transcripts
    tree: the tree and the denominator graph
    engine: PyTorch, or Kaldi's own trainer
    network: a name in conf/nnet or a TOML file; needed unless --init has one
    epochs: of three passes each (default: the network's, or 1 with --init)
    learning_rate: the highest; the last one keeps its ratio to it (default: the network's, or a quarter with --init)
    speaker_vectors: a folder with ivector_online.scp and ivector_period
    encoder: the output of steps/encoder/fit.py, whose features the network then takes (default: that of --init)
    init: a model folder to fine-tune; if its tree is another, the output layers are new and are trained first
    workers: processes that train together, each on its own GPU with --use-gpu (default: sized to the machine)
    precision: of the torch engine's products; auto is bfloat16 where the hardware has it
    kernel: the torch engine's denominator; auto is Numba on the CPU and the PyTorch reference on a GPU
    """
    if network is None and not (init and (init / NETWORK_FILE).exists()):
        raise UserError("name a network, such as --network small")
    if (workers is not None and workers < 1) or not 0 <= seed < 2**31:
        raise UserError("--workers must be at least 1, and --seed from 0 to 2147483647")
    description = network_file(network or (init or out) / NETWORK_FILE)
    chosen, changes = load_network(description), (epochs, learning_rate, bool(init))
    chosen = replace(
        chosen,
        nnet3=_adjusted(chosen.nnet3, *changes),
        # Fine-tuning settles the network on the data as it is.
        torch=_adjusted(replace(chosen.torch, distortion=chosen.torch.distortion and not init), *changes),
    )
    utterances = read_table(data / "feats.scp")
    if not utterances:
        raise UserError(f"{data / 'feats.scp'} is empty")
    if init:
        if (init / "features.json").exists():
            require_same_features(data, init)
        require_same_extractor(speaker_vectors, init)
    (out / ENCODER_FILE).unlink(missing_ok=True)
    if encoder or (init and (init / ENCODER_FILE).exists()):
        EncoderInfo.load(encoder or init or out).save(out)
        if init and not ((init / ENCODER_FILE).exists() and EncoderInfo.load(init) == EncoderInfo.load(out)):
            raise UserError(f"{init} was not trained on the features of {encoder}")
        if engine == "torch" and chosen.torch.distortion:
            raise UserError(f"{description}: distortion is for filter banks, not for an encoder's features")
    inputs = scratch() / "feats.scp"
    write_table(inputs, network_inputs(utterances, out))
    keeps_tree = init is None or filecmp.cmp(init / "tree", tree / "tree", shallow=False)
    task = Task(
        data=data,
        lats=lats,
        tree=tree,
        out=out,
        scratch=scratch(),
        inputs=inputs,
        network=chosen,
        feature_dim=_columns(inputs),
        pdfs=int(re.findall(r"num-pdfs (\d+)", output_of(f"tree-info {q(tree / 'tree')}"))[0]),
        speaker_vectors=speaker_vectors,
        speaker_dim=_speaker_dim(speaker_vectors, set(utterances)) if speaker_vectors else 0,
        initial_model=scratch() / "initial.mdl",
        is_fine_tuning=bool(init),
        frozen_share=0.0 if keeps_tree else FROZEN_SHARE,
        seed=seed,
        use_gpu=use_gpu,
        workers=workers,
        cmd=cmd,
        precision=precision,
        kernel=kernel,
    )
    sizes = (task.feature_dim, task.pdfs, task.speaker_dim)
    create_model(nnet3_config(chosen, *sizes), tree / "0.trans_mdl", seed, task.initial_model)
    if init:
        transfer(init / "final.mdl", task.initial_model, keeps_tree)
    schedule, parameters = chosen.torch if engine == "torch" else chosen.nnet3, chosen.parameter_count(*sizes)
    say(f"{parameters / 1e6:.2f} M parameters, {task.pdfs} pdfs, {schedule.epochs:g} epochs with {engine}")

    iterations = train_with_torch(task) if engine == "torch" else train_with_nnet3(task)

    for source in (tree / "tree", tree / "phones.txt", data / "features.json"):
        shutil.copyfile(source, out / source.name)
    if speaker_vectors and (speaker_vectors / EXTRACTOR_FILE).exists():
        shutil.copyfile(speaker_vectors / EXTRACTOR_FILE, out / EXTRACTOR_FILE)
    shutil.copyfile(description, out / NETWORK_FILE)
    write_lines(out / "frame_subsampling_factor", [SUBSAMPLING])
    rows = ("\t".join(f"{value:.6g}" for value in row) for row in iterations)
    write_lines(out / "progress.tsv", ["\t".join(Iteration._fields), *rows])
    shape = (task.feature_dim, task.speaker_dim, task.pdfs, chosen.layers.context, parameters)
    ModelInfo(engine, *shape, schedule.epochs, schedule.learning_rate, seed).save(out)
    return f"{out}: LF-MMI objective {iterations[-1].objective:.3f} per frame"


def _adjusted[S: Schedule](schedule: S, epochs: float | None, rate: float | None, is_fine_tuning: bool) -> S:
    if epochs is None:
        epochs = FINE_TUNING_EPOCHS if is_fine_tuning else schedule.epochs
    if rate is None:
        rate = schedule.learning_rate * (FINE_TUNING_RATE if is_fine_tuning else 1)
    final_rate = rate * schedule.final_learning_rate / schedule.learning_rate
    try:
        return replace(schedule, epochs=epochs, learning_rate=rate, final_learning_rate=final_rate)
    except ValueError as error:
        raise UserError(str(error)) from None


def _columns(scp: Path) -> int:
    """The width of the first matrix that is not empty."""
    widths = (MatrixShape.read(location).num_cols for location in read_table(scp).values())
    if not (width := next(filter(None, widths), 0)):
        raise UserError(f"{scp} holds only empty matrices")
    return int(width)


def _speaker_dim(folder: Path, utterances: set[str]) -> int:
    scp = folder / "ivector_online.scp"
    if missing := sorted(utterances - read_table(scp).keys()):
        raise UserError(f"{scp} lacks {len(missing)} of the utterances, such as {missing[0]}")
    return _columns(scp)


if __name__ == "__main__":
    train.main()
