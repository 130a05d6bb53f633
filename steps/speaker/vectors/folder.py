"""What an extractor folder, and a folder of the vectors that it made, say about themselves."""

from dataclasses import asdict, dataclass
from pathlib import Path

from utils.errors import UserError
from utils.files import read_versioned, write_versioned

EXTRACTOR_FILE = "extractor.json"
EXTRACTOR_FORMAT = 1


@dataclass(frozen=True)
class Extractor:
    """`identity` is a hash of the parameters: vectors can stand in for each other only if it is the same."""

    kind: str
    is_pretrained: bool
    dim: int
    identity: str

    @property
    def period(self) -> int:
        """Frames between rows. 100 is the most that nnet3-chain-get-egs accepts by default."""
        return 10 if self.kind == "ivector" else 100

    def save(self, folder: Path) -> None:
        write_versioned(folder / EXTRACTOR_FILE, EXTRACTOR_FORMAT, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Extractor:
        if not (folder / EXTRACTOR_FILE).exists():
            raise UserError(f"{folder} has no {EXTRACTOR_FILE}: make an extractor with steps/speaker/train.py")
        return cls(**read_versioned(folder / EXTRACTOR_FILE, EXTRACTOR_FORMAT))
