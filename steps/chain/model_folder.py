"""The files by which a trained model's folder describes itself."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from utils.errors import UserError
from utils.files import read_versioned, write_versioned

MODEL_FORMAT = 1
NETWORK_FILE = "network.toml"


@dataclass(frozen=True)
class ModelInfo:
    """model.json. `speaker_dim` is 0 for a model that takes no speaker vectors."""

    engine: str
    feature_dim: int
    speaker_dim: int
    pdfs: int
    context: int
    parameters: int
    epochs: float
    learning_rate: float
    seed: int

    def save(self, model: Path) -> None:
        write_versioned(model / "model.json", MODEL_FORMAT, asdict(self))

    @classmethod
    def load(cls, model: Path) -> "ModelInfo":
        return cls(**read_versioned(model / "model.json", MODEL_FORMAT))


def check_features(data: Path, model: Path) -> None:
    """Refuse features that were made with other settings than the model's."""
    if (model / "features.json").exists():
        ours, theirs = (json.loads((folder / "features.json").read_bytes()) for folder in (data, model))
        for name in ours | theirs:
            if ours.get(name) != theirs.get(name):
                raise UserError(
                    f"the features of {data} have {name} {ours.get(name)}, and {model} needs {theirs.get(name)}"
                )
