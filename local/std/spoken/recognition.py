"""Runs the network and the recognisers on spoken queries."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from local.std.spoken.clips import Clip
from local.std.units.transcripts import best_paths
from steps.acoustics.settings import FRAME_SECONDS
from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from steps.chain.model.inputs import Input
from steps.chain.model.outputs import Outputs, run_network
from steps.decoding.beam_search import Graph, write_lattices
from steps.decoding.beams import Beams
from steps.decoding.lattices import Decode
from utils.arrays import Floats

# In the network's frames.
MIRRORED = 10
BEST_PATH_BEAM = 0.1
CLIPS_PER_PASS = 200


def recognise_clips(
    model: Path, inputs: Iterable[Input], graphs: Sequence[Path], beam: float, max_active: int, scratch: Path
) -> Iterator[tuple[str, Clip]]:
    """`graphs` are the word system's and then the syllable system's.

    A clip's context is unknown. Its mirror image sounds like speech in the same voice, and the network does far
    better beside that than beside silence or a repeated frame.
    """
    folder, shift = scratch / "clips", FRAME_SECONDS * SUBSAMPLING
    decodes = {Decode(folder / f"lattices.{n}", g, model, shift, 1): Graph.load(g, model) for n, g in enumerate(graphs)}
    inputs = iter(inputs)
    while clips := list(islice(inputs, CLIPS_PER_PASS)):
        run_network(model, (clip._replace(features=_mirrored(clip.features)) for clip in clips), folder)
        stored = Outputs(model, [folder])
        outputs = {clip.key: stored.read(clip.key)[MIRRORED:-MIRRORED] for clip in clips}
        for decode in decodes:
            decode.save()
        write_lattices(outputs.items(), decodes, Beams(beam, BEST_PATH_BEAM, max_active))
        transcripts = list(map(best_paths, decodes))
        for key in outputs:
            log_posteriors = stored.read(key, "output-xent")[MIRRORED:-MIRRORED]
            yield key, Clip(outputs[key], log_posteriors, [each[key] for each in transcripts])
        shutil.rmtree(folder)


def _mirrored(features: Floats) -> Floats:
    margin = MIRRORED * SUBSAMPLING
    return np.pad(features, ((margin, margin), (0, 0)), "symmetric") if len(features) else features
