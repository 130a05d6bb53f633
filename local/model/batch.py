"""A batch of segments in a temporary folder, with its networks' outputs and its decodes."""

import functools
from collections.abc import Sequence
from pathlib import Path

import kaldi_native_io
import numpy as np

from local.model.folder import Model
from local.model.inputs import VECTORS, network_input
from local.model.recordings import SegmentAudio
from steps.acoustics.settings import FRAME_SECONDS
from steps.chain.matrices import read_matrix
from steps.decoding.decoder import Decoder, Graph
from steps.decoding.lattices import Decode
from steps.decoding.search import Beams
from utils.datadir import read_table
from utils.jobs import output_of, q

# Longer chunks waste less on their context, and more on a short segment's padding.
FRAMES_PER_CHUNK = 150

load_graph = functools.cache(Graph.load)


class Batch:
    def __init__(self, model: Model, clips: SegmentAudio, folder: Path) -> None:
        self.model, self.folder, self.data = model, folder, folder / "data"
        self.segments, self.keys = list(clips), [segment.key for segment in clips]
        self.features = network_input(model, clips, self.data)
        self.vectors = self.data / VECTORS if (self.data / VECTORS).exists() else None
        self.subsampling = int((model.chain() / "frame_subsampling_factor").read_text())
        self._outputs: dict[tuple[str, str], str] = {}
        self._names = 0
        clips.clear()

    def new_folder(self) -> Path:
        self._names += 1
        return self.folder / str(self._names)

    def decode(self, network: str, graph: Path, beams: Beams, keys: Sequence[str]) -> Decode:
        chain = self.model.chain(network)
        self._run_network(network, [key for key in keys if (network, key) not in self._outputs])
        decode = Decode(self.new_folder(), graph, chain, FRAME_SECONDS * self.subsampling, 1)
        outputs = ((key, read_matrix(self._outputs[network, key])) for key in keys)
        Decoder(beams).store(load_graph(graph, self.model.chain()), outputs, decode)
        return decode

    def _run_network(self, network: str, keys: Sequence[str]) -> None:
        """Kaldi starts in a hundredth of PyTorch's time. The outputs wait on disk, for every graph to read."""
        if not keys:
            return
        (folder := self.new_folder()).mkdir()
        options = f"--use-gpu=no --frame-subsampling-factor={self.subsampling} --frames-per-chunk={FRAMES_PER_CHUNK}"
        if self.vectors:
            # As in the recipe, an utterance's last vector serves all of it.
            locations = read_table(self.vectors / "ivector_online.scp")
            with kaldi_native_io.FloatVectorWriter(f"ark:{folder}/vectors") as writer:
                for key in keys:
                    writer.write(key, np.ascontiguousarray(read_matrix(locations[key])[-1]))
            options += f" --ivectors=ark:{q(folder)}/vectors"
        features, mdl = read_table(self.features), q(self.model.chain(network) / "final.mdl")
        output_of(
            f"nnet3-compute {options} {mdl} scp:- ark,scp:{q(folder)}/outputs.ark,{q(folder)}/outputs.scp",
            "".join(f"{key} {features[key]}\n" for key in keys),
        )
        self._outputs |= {(network, key): location for key, location in read_table(folder / "outputs.scp").items()}

    def drop_outputs(self) -> None:
        """They are by far the largest files."""
        for path in self.folder.glob("*/outputs.ark"):
            path.unlink()
        self._outputs.clear()
