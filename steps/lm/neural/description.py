"""What a neural LM's folder says about it, beside pieces.model and network.safetensors."""

from dataclasses import asdict, dataclass
from pathlib import Path

from utils.errors import UserError
from utils.files import read_versioned, write_versioned

NEURAL_FORMAT = 1
# An exported neural LM has its n-gram inside it, wherever that was in training.
OWN_NGRAM = "ngram"


@dataclass(frozen=True)
class Description:
    """`weight` is the network's in the mixture with the n-gram `lm` that suits dev best. Perplexities are on dev.

    `contexts` are beginnings of sentences, over which a word's probability is averaged to find its prior.
    """

    lm: str
    contexts: list[str]
    weight: float
    ngram_perplexity: float
    neural_perplexity: float
    mixture_perplexity: float

    def save(self, folder: Path) -> None:
        write_versioned(folder / "neural.json", NEURAL_FORMAT, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Description:
        if not (folder / "neural.json").is_file():
            raise UserError(f"{folder} is not a neural LM: make one with steps/lm/train_neural.py")
        content = read_versioned(folder / "neural.json", NEURAL_FORMAT)
        if (folder / OWN_NGRAM).is_dir():
            content["lm"] = str(folder / OWN_NGRAM)
        return cls(**content)
