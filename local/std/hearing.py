"""Runs the network on spoken queries."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from local.std.cdp import Floats
from local.std.clips import Clip
from local.std.transcripts import best_paths
from steps.chain.infer import AcousticModel
from steps.chain.matrices import read_matrix
from steps.chain.network import SUBSAMPLING
from steps.decoding.lattices import Decode
from steps.encoder.folder import network_inputs
from utils.datadir import read_table

# In the network's frames.
MIRRORED = 10


def hear(
    network: AcousticModel, feats_scp: Path, speaker_vectors: Path | None, decodes: Sequence[Decode]
) -> Iterator[tuple[str, Clip]]:
    """`decodes` are the clips' lattices, from the word system and then from the syllable system.

    A clip's context is unknown. Its mirror image sounds like speech in the same voice, and the network hears far
    better beside that than beside silence or a repeated frame.
    """
    places = network_inputs(read_table(feats_scp), network.folder)
    listed = read_table(speaker_vectors / "ivector_online.scp") if speaker_vectors else {}
    vectors, transcripts = (
        {key: read_matrix(listed[key]) for key in places if key in listed},
        list(map(best_paths, decodes)),
    )

    def mirrored() -> Iterator[tuple[str, Floats]]:
        for key, place in places.items():
            features, margin = read_matrix(place), MIRRORED * SUBSAMPLING
            yield key, np.pad(features, ((margin, margin), (0, 0)), "symmetric") if len(features) else features

    both = network.outputs(mirrored(), vectors), network.outputs(mirrored(), vectors, "output-xent")
    for (key, outputs), (_, log_posteriors) in zip(*both, strict=True):
        own = slice(MIRRORED, -MIRRORED)
        yield key, Clip(outputs[own], log_posteriors[own], [each[key] for each in transcripts])
