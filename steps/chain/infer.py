"""Network outputs for decoding, from a model of either engine."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from steps.chain.model.cnn_tdnnf import SUBSAMPLING, OutputName, load_network
from steps.chain.model.folder import NETWORK_FILE, ModelInfo
from steps.chain.model.inputs import Input, checked, read_inputs
from steps.chain.model.training_task import Precision
from steps.chain.model.weights import read_arrays
from steps.chain.pytorch.device import number_format, open_device
from steps.chain.pytorch.model import Inputs, Model
from steps.chain.pytorch.packing import ROW_STEP, Packed, exact_padding, output_frames, pack
from steps.data.matrices import write_matrix
from utils.arrays import Floats
from utils.cli import run_command
from utils.datadir import read_table

Forward = Callable[[Inputs], Tensor]
# Utterances are packed into groups, and the network moves over a group in windows whose activations fit the cache.
GROUP_ROWS = 8192
WINDOW_ROWS = {"cpu": 2048, "cuda": 16384}


@dataclass(frozen=True)
class AcousticModel:
    folder: Path
    info: ModelInfo
    network: Model

    def outputs(
        self,
        utterances: Iterable[tuple[str, Floats]],
        speaker_vectors: Mapping[str, Floats] | None = None,
        output: OutputName = "output",
    ) -> Iterator[tuple[str, Floats]]:
        """Yields each utterance's [ceil(frames / 3), pdfs], in order. `output-xent` gives log-posteriors.

        An utterance has one speaker vector, or a matrix of online ones, of which the last is used.
        """
        vectors = speaker_vectors or {}
        return self._outputs((Input(key, features, vectors.get(key)) for key, features in utterances), output)

    def outputs_of(
        self, feats_scp: Path, speaker_vectors: Path | None = None, output: OutputName = "output"
    ) -> Iterator[tuple[str, Floats]]:
        """As `outputs`, from a data directory's feats.scp, or part of one, and a folder with ivector_online.scp."""
        return self._outputs(read_inputs(self.folder, read_table(feats_scp), speaker_vectors), output)

    def activations(self, inputs: Iterable[Input], branches: Sequence[str]) -> Iterator[tuple[str, Floats]]:
        """What the last matrix of each branch reads, side by side."""
        width = len(branches) * self.network.layers.head
        return self._run(inputs, lambda window: torch.cat(self.network.activations(window, branches), 1), width)

    def _outputs(self, inputs: Iterable[Input], output: OutputName) -> Iterator[tuple[str, Floats]]:
        def forward(window: Inputs) -> Tensor:
            (values,) = self.network(window, [output])
            return values.float().log_softmax(1) if output == "output-xent" else values

        return self._run(inputs, forward, self.info.pdfs)

    def _run(self, inputs: Iterable[Input], forward: Forward, width: int) -> Iterator[tuple[str, Floats]]:
        group, rows = [], 0
        for each in checked(inputs, self.info):
            group.append(each)
            rows += output_frames(len(each.features)) + 2 * exact_padding(self.network.layers)
            if rows >= GROUP_ROWS:
                yield from self._run_group(group, forward, width)
                group, rows = [], 0
        yield from self._run_group(group, forward, width)

    def _run_group(self, group: list[Input], forward: Forward, width: int) -> Iterator[tuple[str, Floats]]:
        results: Iterator[Floats] = iter(())
        if features := [matrix for _, matrix, _ in group if len(matrix)]:
            speakers = [speaker for *_, speaker in group if speaker is not None]
            packed = pack(features, speakers, exact_padding(self.network.layers))
            values = self._compute(packed, forward, width)
            results = (values[start : start + n].copy() for start, n in zip(packed.starts, packed.lengths, strict=True))
        for key, matrix, _ in group:
            yield key, next(results) if len(matrix) else np.zeros((0, width), np.float32)

    @torch.inference_mode()
    def _compute(self, packed: Packed, forward: Forward, width: int) -> Floats:
        device, rows, margin = self.network.device, len(packed.owners), exact_padding(self.network.layers)
        features = torch.from_numpy(packed.features).to(device, torch.float32)
        owners = torch.from_numpy(packed.owners).to(device)
        speakers = None if packed.speakers is None else torch.from_numpy(packed.speakers).to(device)
        values = torch.empty(rows, width, device=device)
        window = max(WINDOW_ROWS[device.type], 8 * margin)
        for first in range(0, rows - 2 * margin, window - 2 * margin):
            end = min(rows, first + window)
            start = max(0, end - ROW_STEP * math.ceil((end - first) / ROW_STEP))
            inputs = Inputs(features[SUBSAMPLING * start : SUBSAMPLING * end], owners[start:end], speakers)
            values[start + margin : end - margin] = forward(inputs)[margin : end - start - margin]
        return values.cpu().numpy()


def load_model(model: Path, *, use_gpu: bool = False, precision: Precision = "auto") -> AcousticModel:
    info, layers, device = ModelInfo.load(model), load_network(model / NETWORK_FILE).layers, open_device(use_gpu)
    arrays = read_arrays(model / "final.mdl")
    return AcousticModel(model, info, Model(layers, arrays, device, number_format(device, precision), training=False))


def main(
    model: Path,
    feats_scp: Path,
    *,
    speaker_vectors: Path | None = None,
    output: OutputName = "output",
    use_gpu: bool = False,
    precision: Precision = "auto",
) -> None:
    """Print a Kaldi archive of a model's outputs, in the order of FEATS_SCP.

    speaker_vectors: a folder with ivector_online.scp
    output: the LF-MMI outputs, or the cross-entropy branch's log-posteriors
    precision: auto is bfloat16 where the hardware has it
    """
    loaded = load_model(model, use_gpu=use_gpu, precision=precision)
    for key, matrix in loaded.outputs_of(feats_scp, speaker_vectors, output):
        write_matrix(sys.stdout.buffer, key, matrix)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    run_command(main)
