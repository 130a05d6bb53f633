"""What an extractor folder, and a folder of the vectors that it made, say about themselves."""

from dataclasses import dataclass
from pathlib import Path

from utils.description import StoredAsJson
from utils.errors import UserError

EXTRACTOR_FILE = "extractor.json"


@dataclass(frozen=True)
class Extractor(StoredAsJson, file=EXTRACTOR_FILE):
    """`identity` is a hash of the parameters: vectors can stand in for each other only if it is the same."""

    kind: str
    is_pretrained: bool
    dim: int
    identity: str

    @property
    def period(self) -> int:
        """Frames between rows. 100 is the most that nnet3-chain-get-egs accepts by default."""
        return 10 if self.kind == "ivector" else 100

    @classmethod
    def load(cls, folder: Path) -> Extractor:
        if not (folder / EXTRACTOR_FILE).exists():
            raise UserError(f"{folder} has no {EXTRACTOR_FILE}: make an extractor with steps/speaker/train.py")
        return super().load(folder)
