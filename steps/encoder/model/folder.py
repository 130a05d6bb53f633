"""An encoder's folder, and how a model that takes its features finds them.

The folder holds the encoder's weights, projection.npy and encoder.json. Encoded data and models copy the last.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from utils.datadir import FEATURES_MAKER, read_table
from utils.description import StoredAsJson
from utils.errors import UserError
from utils.files import write_lines
from utils.stamps import Reads, fingerprint_file

ENCODER_FILE = "encoder.json"
PROJECTION_FILE = "projection.npy"
ENCODED = "encoded"
ORIGIN_FILE = "feats.origin"
ENCODER_RATE = 16000


class ReadsFolderOrName(Reads):
    def fingerprints(self, path: Path, own_step: str = "") -> dict[str, str]:
        return super().fingerprints(path) if path.exists() else {}


PretrainedModel = Annotated[Path, ReadsFolderOrName()]


@dataclass(frozen=True)
class EncoderInfo(StoredAsJson, file=ENCODER_FILE):
    source: str
    layers: list[int]
    dim: int
    filter_banks: bool
    identity: str


def origin_of(data: Path) -> str:
    """Changes whenever the filter banks of `data` are made again."""
    return " ".join(fingerprint_file(data / name) for name in FEATURES_MAKER)


def note_encoder(encoded: Path, info: EncoderInfo, data: Path) -> None:
    """Say what made these features, and of which filter banks."""
    info.save(encoded)
    write_lines(encoded / ORIGIN_FILE, [origin_of(data)])


def network_inputs(filter_banks: Mapping[str, str], model: Path) -> dict[str, str]:
    """From a feats.scp, the table of what a model reads: the same, unless the folder has an encoder.json.

    Pools and subsets point into other directories' archives, so encoded features are sought beside each archive.
    """
    if not (model / ENCODER_FILE).exists():
        return dict(filter_banks)
    beside: Callable[[str], dict[str, str]] = functools.cache(lambda archives: _encoded(Path(archives).parent, model))
    return {key: beside(location.rpartition("/")[0])[location] for key, location in filter_banks.items()}


def _encoded(data: Path, model: Path) -> dict[str, str]:
    """Where each filter-bank matrix of a data directory is in its encoded form."""
    folder = data / ENCODED
    is_ready = (folder / ORIGIN_FILE).exists() and (folder / ORIGIN_FILE).read_text().strip() == origin_of(data)
    if not is_ready or EncoderInfo.load(folder) != EncoderInfo.load(model):
        raise UserError(
            f"{model} takes the features of {EncoderInfo.load(model).source}, and {folder} does not hold them: "
            f"run steps/encoder/encode.py ENCODER {data} {folder}"
        )
    encoded = read_table(folder / "feats.scp")
    return {location: encoded[utterance] for utterance, location in read_table(data / "feats.scp").items()}
