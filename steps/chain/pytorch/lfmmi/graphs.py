"""The denominator graph, as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Kaldi starts a sequence from the mean distribution over states of the first frames.
INITIAL_FRAMES = 100


@dataclass(frozen=True, eq=False)
class Denominator:
    """Arcs, ordered by their source. `finals` are each state's final probability."""

    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    pdfs: NDArray[np.int32]
    probabilities: NDArray[np.float32]
    finals: NDArray[np.float32]
    start: int

    @property
    def states(self) -> int:
        return len(self.finals)

    def initial_probabilities(self) -> NDArray[np.float32]:
        outgoing = self.finals + np.bincount(self.sources, self.probabilities, self.states)
        steps = self.probabilities / outgoing[self.sources]
        current, total = np.zeros(self.states), np.zeros(self.states)
        current[self.start] = 1
        for _ in range(INITIAL_FRAMES):
            total += current
            following = np.bincount(self.targets, current[self.sources] * steps, self.states)
            current = following / following.sum()
        return (total / INITIAL_FRAMES).astype(np.float32)
