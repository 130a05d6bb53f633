"""What a chain model reads for each utterance: its front end's features, and any speaker vector."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steps.chain.model.folder import ModelInfo, require_same_extractor
from steps.data.matrices import read_matrix
from steps.encoder.model.folder import network_inputs
from utils.arrays import Floats
from utils.datadir import read_table
from utils.errors import UserError


class Input(NamedTuple):
    key: str
    features: Floats
    speaker: Floats | None = None


def read_inputs(model: Path, feats: Mapping[str, str], speaker_vectors: Path | None) -> Iterator[Input]:
    """From the rows of a feats.scp, and a folder with ivector_online.scp."""
    require_same_extractor(speaker_vectors, model)
    vectors = read_table(speaker_vectors / "ivector_online.scp") if speaker_vectors else {}
    return (
        Input(key, read_matrix(location), read_matrix(vectors[key]) if key in vectors else None)
        for key, location in network_inputs(feats, model).items()
    )


def checked(inputs: Iterable[Input], info: ModelInfo) -> Iterator[Input]:
    """Of a matrix of online speaker vectors, the last serves the whole utterance."""
    for key, features, speaker in inputs:
        width = speaker.shape[-1] if speaker is not None and speaker.size else 0
        if len(features) and features.shape[1] != info.feature_dim:
            raise UserError(f"{key} has {features.shape[1]} features a frame; the model takes {info.feature_dim}")
        if len(features) and width != info.speaker_dim:
            found, wanted = (f"{n}-dimensional" if n else "no" for n in (width, info.speaker_dim))
            raise UserError(f"the model takes {wanted} speaker vectors, and {key} has {found} ones")
        yield Input(
            key, features, np.atleast_2d(speaker)[-1] if speaker is not None and width and len(features) else None
        )
