"""Runs the network and the recognisers on spoken queries."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from local.std.spoken.clips import Clip
from local.std.units.transcripts import best_paths
from steps.acoustics.settings import FRAME_SECONDS
from steps.chain.infer import AcousticModel
from steps.chain.matrices import read_matrix
from steps.chain.network import SUBSAMPLING
from steps.decoding.decoder import Decoder, Graph
from steps.decoding.lattices import Decode
from steps.decoding.search import Beams
from steps.encoder.folder import network_inputs
from utils.arrays import Floats
from utils.datadir import read_table

# In the network's frames.
MIRRORED = 10
BEST_PATH_BEAM = 0.1
CLIPS_PER_PASS = 200


def hear(
    network: AcousticModel,
    feats_scp: Path,
    speaker_vectors: Path | None,
    graphs: Sequence[Path],
    beam: float,
    max_active: int,
) -> Iterator[tuple[str, Clip]]:
    """`graphs` are the word system's and then the syllable system's.

    A clip's context is unknown. Its mirror image sounds like speech in the same voice, and the network hears far
    better beside that than beside silence or a repeated frame.
    """
    places = network_inputs(read_table(feats_scp), network.folder)
    listed = read_table(speaker_vectors / "ivector_online.scp") if speaker_vectors else {}
    vectors = {key: read_matrix(listed[key]) for key in places if key in listed}
    loaded = [(graph, Graph.load(graph, network.folder)) for graph in graphs]
    decoder, keys = Decoder(Beams(beam, BEST_PATH_BEAM, max_active)), iter(places)
    while mirrored := [(key, _mirrored(read_matrix(places[key]))) for key in islice(keys, CLIPS_PER_PASS)]:
        both = network.outputs(mirrored, vectors), network.outputs(mirrored, vectors, "output-xent")
        outputs, log_posteriors = ({key: values[MIRRORED:-MIRRORED] for key, values in each} for each in both)
        transcripts = []
        for folder, graph in loaded:
            with TemporaryDirectory(prefix="polyspot.") as temporary:
                decode = Decode(Path(temporary), folder, network.folder, FRAME_SECONDS * SUBSAMPLING, 1)
                decoder.store(graph, outputs.items(), decode)
                transcripts.append(best_paths(decode))
        for key in outputs:
            yield key, Clip(outputs[key], log_posteriors[key], [each[key] for each in transcripts])


def _mirrored(features: Floats) -> Floats:
    margin = MIRRORED * SUBSAMPLING
    return np.pad(features, ((margin, margin), (0, 0)), "symmetric") if len(features) else features
