"""What a neural LM's folder says about it, beside pieces.model and network.safetensors."""

from dataclasses import dataclass, replace
from pathlib import Path

from utils.description import StoredAsJson
from utils.errors import UserError

# An exported neural LM has its n-gram inside it, wherever that was in training.
OWN_NGRAM = "ngram"


@dataclass(frozen=True)
class Description(StoredAsJson, file="neural.json"):
    """`weight` is the network's in the mixture with the n-gram `lm` that suits dev best. Perplexities are on dev.

    `contexts` are beginnings of sentences, over which a word's probability is averaged to find its prior.
    """

    lm: str
    contexts: list[str]
    weight: float
    ngram_perplexity: float
    neural_perplexity: float
    mixture_perplexity: float

    @classmethod
    def load(cls, folder: Path) -> Description:
        if not (folder / "neural.json").is_file():
            raise UserError(f"{folder} is not a neural LM: make one with steps/lm/train_neural.py")
        stored = super().load(folder)
        return replace(stored, lm=str(folder / OWN_NGRAM)) if (folder / OWN_NGRAM).is_dir() else stored
