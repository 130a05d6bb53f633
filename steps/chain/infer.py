"""Network outputs for decoding, from a model of either engine."""

import math
import struct
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import torch

from steps.chain.kaldi_model import read_arrays
from steps.chain.matrices import read_matrix
from steps.chain.model_folder import NETWORK_FILE, ModelInfo, require_same_extractor
from steps.chain.network import SUBSAMPLING, load_network
from steps.chain.pytorch.device import number_format, open_device
from steps.chain.pytorch.model import Inputs, Model
from steps.chain.pytorch.packing import ROW_STEP, Floats, Packed, exact_padding, output_frames, pack
from steps.chain.task import Precision
from steps.encoder.folder import network_inputs
from utils.cli import run_command
from utils.datadir import read_table
from utils.errors import UserError

OutputName = Literal["output", "output-xent"]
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
        return self._outputs(((key, features, vectors.get(key)) for key, features in utterances), output)

    def outputs_of(
        self, feats_scp: Path, speaker_vectors: Path | None = None, output: OutputName = "output"
    ) -> Iterator[tuple[str, Floats]]:
        """As `outputs`, from a data directory's feats.scp, or part of one, and a folder with ivector_online.scp."""
        require_same_extractor(speaker_vectors, self.folder)
        vectors = read_table(speaker_vectors / "ivector_online.scp") if speaker_vectors else {}
        utterances = (
            (key, read_matrix(location), read_matrix(vectors[key]) if key in vectors else None)
            for key, location in network_inputs(read_table(feats_scp), self.folder).items()
        )
        return self._outputs(utterances, output)

    def _outputs(
        self, utterances: Iterable[tuple[str, Floats, Floats | None]], output: OutputName
    ) -> Iterator[tuple[str, Floats]]:
        group, rows = [], 0
        for key, features, speaker in utterances:
            group.append((key, features, self._checked_speaker(key, features, speaker)))
            rows += output_frames(len(features)) + 2 * exact_padding(self.network.layers)
            if rows >= GROUP_ROWS:
                yield from self._group_outputs(group, output)
                group, rows = [], 0
        yield from self._group_outputs(group, output)

    def _checked_speaker(self, key: str, features: Floats, speaker: Floats | None) -> Floats | None:
        if not len(features):
            return None
        if features.shape[1] != self.info.feature_dim:
            raise UserError(f"{key} has {features.shape[1]} features a frame; the model takes {self.info.feature_dim}")
        width = speaker.shape[-1] if speaker is not None and speaker.size else 0
        if width != self.info.speaker_dim:
            found, wanted = (f"{n}-dimensional" if n else "no" for n in (width, self.info.speaker_dim))
            raise UserError(f"the model takes {wanted} speaker vectors, and {key} has {found} ones")
        return np.atleast_2d(speaker)[-1] if speaker is not None and width else None

    def _group_outputs(
        self, group: list[tuple[str, Floats, Floats | None]], output: OutputName
    ) -> Iterator[tuple[str, Floats]]:
        results: Iterator[Floats] = iter(())
        if features := [matrix for _, matrix, _ in group if len(matrix)]:
            speakers = [speaker for *_, speaker in group if speaker is not None]
            packed = pack(features, speakers, exact_padding(self.network.layers))
            values = self._compute(packed, output)
            results = (values[start : start + n].copy() for start, n in zip(packed.starts, packed.lengths, strict=True))
        for key, matrix, _ in group:
            yield key, next(results) if len(matrix) else np.zeros((0, self.info.pdfs), np.float32)

    @torch.inference_mode()
    def _compute(self, packed: Packed, output: OutputName) -> Floats:
        device, rows, margin = self.network.device, len(packed.owners), exact_padding(self.network.layers)
        features = torch.from_numpy(packed.features).to(device, torch.float32)
        owners = torch.from_numpy(packed.owners).to(device)
        speakers = None if packed.speakers is None else torch.from_numpy(packed.speakers).to(device)
        values = torch.empty(rows, self.info.pdfs, device=device)
        window = max(WINDOW_ROWS[device.type], 8 * margin)
        for first in range(0, rows - 2 * margin, window - 2 * margin):
            end = min(rows, first + window)
            start = max(0, end - ROW_STEP * math.ceil((end - first) / ROW_STEP))
            inputs = Inputs(features[SUBSAMPLING * start : SUBSAMPLING * end], owners[start:end], speakers)
            values[start + margin : end - margin] = self.network(inputs, [output])[0][margin : end - start - margin]
        return (values.log_softmax(1) if output == "output-xent" else values).cpu().numpy()


def load_model(model: Path, *, use_gpu: bool = False, precision: Precision = "auto") -> AcousticModel:
    info, layers, device = ModelInfo.load(model), load_network(model / NETWORK_FILE).layers, open_device(use_gpu)
    arrays = read_arrays(model / "final.mdl")
    return AcousticModel(model, info, Model(layers, arrays, device, number_format(device, precision), training=False))


def write_matrix(stream: BinaryIO, key: str, matrix: Floats) -> None:
    """One entry of a binary archive. Kaldi's empty matrix has no columns either."""
    shape = matrix.shape if len(matrix) else (0, 0)
    stream.write(key.encode() + b" \0BFM " + struct.pack("<bibi", 4, shape[0], 4, shape[1]))
    stream.write(matrix.ravel().data)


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
