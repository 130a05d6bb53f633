"""One pass of a network over some utterances, kept for every graph and frame store that needs its outputs.

The outputs themselves would take 2.9 GB an hour at 6,000 pdfs. So what is kept is the narrow layer before them, of both
branches side by side, and a reader applies the last matrix. The arithmetic is float32, so that a recipe and its
exported model agree as closely as they can.
"""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path

import kaldi_native_io
import numpy as np

from steps.chain.model.cnn_tdnnf import BRANCHES, SUBSAMPLING, OutputName
from steps.chain.model.folder import ModelInfo
from steps.chain.model.inputs import Input, checked
from steps.chain.model.weights import read_arrays
from steps.data.matrices import read_matrix, write_matrix
from steps.data.split import read_job_count
from utils.arrays import Floats
from utils.datadir import read_table, write_table
from utils.errors import UserError
from utils.jobs import output_of, q
from utils.stamps import size_and_time
lazy from steps.chain.infer import AcousticModel, load_model

TABLE = "activations.scp"
# Kaldi has run a network of this size over half an hour of speech before PyTorch has made up for its start.
MOST_PARAMETERS_FOR_KALDI = 2_000_000
# Longer chunks waste less on their context, and more on a short utterance's padding.
FRAMES_PER_CHUNK = 150
KEPT_NETWORKS = 8


@functools.lru_cache(KEPT_NETWORKS)
def _in_pytorch(model: Path, _state: str, use_gpu: bool) -> AcousticModel:
    return load_model(model, use_gpu=use_gpu, precision="float32")


@functools.lru_cache(KEPT_NETWORKS)
def _last_layers(model: Path, _state: str) -> dict[str, Floats]:
    return {name: values for name, values in read_arrays(model / "final.mdl").items() if name.startswith("output")}


def _run_kaldi(model: Path, inputs: Iterable[Input], branches: list[str], target: str, folder: Path) -> None:
    count, has_speakers = 0, False
    with (
        kaldi_native_io.FloatMatrixWriter(f"ark:{folder}/features") as features,
        kaldi_native_io.FloatVectorWriter(f"ark:{folder}/speakers") as speakers,
    ):
        for key, matrix, speaker in inputs:
            features.write(key, np.ascontiguousarray(matrix))
            count += 1
            if has_speakers := speaker is not None:
                speakers.write(key, np.ascontiguousarray(speaker))
    layers = ", ".join(f"{BRANCHES[branch]}.batchnorm2" for branch in branches)
    (folder / "config").write_text(f"output-node name=output input=Append({layers})\n")
    options = f"--use-gpu=no --frame-subsampling-factor={SUBSAMPLING} --frames-per-chunk={FRAMES_PER_CHUNK}"
    options += " --ivectors=ark:speakers" * has_speakers
    if count:
        output_of(f"""cd {q(folder)}
            nnet3-am-copy --raw=true --nnet-config=config {q(model.absolute() / "final.mdl")} - |
            nnet3-compute {options} - ark:features {target}""")
    for name in ("features", "speakers", "config"):
        (folder / name).unlink()


def run_network(
    model: Path, inputs: Iterable[Input], folder: Path, *, posteriors: bool = True, use_gpu: bool = False
) -> None:
    """Fill a folder, which can then be moved. Without `posteriors`, the cross-entropy branch is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    info, branches = ModelInfo.load(model), list(BRANCHES)[: 1 + posteriors]
    sounding = (each for each in checked(inputs, info) if len(each.features))
    (folder / TABLE).write_text("")
    if info.parameters <= MOST_PARAMETERS_FOR_KALDI and not use_gpu:
        _run_kaldi(model, sounding, branches, f"ark,scp:activations.ark,{TABLE}", folder)
        return
    network, offsets = _in_pytorch(model.absolute(), size_and_time(model / "final.mdl"), use_gpu), {}
    with (folder / "activations.ark").open("wb") as stream:
        for key, matrix in network.activations(sounding, branches):
            offsets[key] = f"activations.ark:{stream.tell() + len(key.encode()) + 1}"
            write_matrix(stream, key, matrix)
    write_table(folder / TABLE, offsets)


class Outputs:
    """Reads folders that `run_network` filled."""

    def __init__(self, model: Path, folders: Iterable[Path]) -> None:
        self.layers = _last_layers(model.absolute(), size_and_time(model / "final.mdl"))
        self.locations = {key: f"{f}/{place}" for f in folders for key, place in read_table(f / TABLE).items()}

    def read(self, key: str, output: OutputName = "output") -> Floats:
        """[ceil(frames / 3), pdfs]. `output-xent` gives log-posteriors."""
        weight, bias = self.layers[f"{output}.affine.weight"], self.layers[f"{output}.affine.bias"]
        if key not in self.locations:
            return np.zeros((0, len(bias)), np.float32)
        width, branch = weight.shape[1], list(BRANCHES).index(output)
        activations = read_matrix(self.locations[key])[:, branch * width : (branch + 1) * width]
        if not activations.size:
            raise UserError("the network's posteriors were not kept: run steps/chain/forward.py --posteriors true")
        values: Floats = activations @ weight.T + bias
        if branch:
            values -= values.max(axis=1, keepdims=True)
            values -= np.log(np.exp(values).sum(axis=1, keepdims=True))
        return values


def stored_outputs(
    folder: Path, model: Path, feats_scp: Path, output: OutputName = "output"
) -> Iterator[tuple[str, Floats]]:
    """From steps/chain/forward.py. A pool names its utterances anew, so they are matched by their features."""
    outputs = Outputs(model, (folder / str(job + 1) for job in range(read_job_count(folder))))
    stored_as = {location: key for key, location in read_table(folder / "feats.scp").items()}
    for key, location in read_table(feats_scp).items():
        yield key, outputs.read(stored_as[location], output)
