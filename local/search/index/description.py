"""How an index was made, so that an exported model indexes other audio in the same way."""

from dataclasses import dataclass
from pathlib import Path

from steps.decoding.recogniser import Tuned


@dataclass(frozen=True)
class Indexing:
    """`lm` gives the tokens' unigram costs, and `units` splits a mixed decode's whole words."""

    lattices: Tuned
    lm: Path | None
    units: Path | None
