"""What a benchmark returns."""

from dataclasses import dataclass


@dataclass
class Comparison:
    peer: str
    peer_seconds: float
    our_seconds: float
    note: str = ""

    @property
    def ratio(self):
        return self.peer_seconds / self.our_seconds
