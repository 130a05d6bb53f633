"""The files by which a trained model's folder describes itself."""

from dataclasses import dataclass
from pathlib import Path

from steps.speaker.vectors.folder import EXTRACTOR_FILE, Extractor
from utils.description import StoredAsJson
from utils.errors import UserError

NETWORK_FILE = "network.toml"


@dataclass(frozen=True)
class ModelInfo(StoredAsJson, file="model.json"):
    """`speaker_dim` is 0 for a model that takes no speaker vectors."""

    engine: str
    feature_dim: int
    speaker_dim: int
    pdfs: int
    context: int
    parameters: int
    epochs: float
    learning_rate: float
    seed: int


def require_same_extractor(speaker_vectors: Path | None, model: Path) -> None:
    """Vectors that Kaldi's own scripts made don't name their extractor, so only their size can be checked."""
    folders = [folder for folder in (speaker_vectors, model) if folder and (folder / EXTRACTOR_FILE).exists()]
    if len({Extractor.load(folder).identity for folder in folders}) > 1:
        raise UserError(f"{speaker_vectors} comes from another extractor than the one that {model} was trained with")
