"""The system `best`: a weighted sum of each candidate utterance's features, re-ranked within documents."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.search.logistic import sigmoid
from local.std.matching.continuous_dp import BestMatches
from local.std.matching.integration_and_hrc import rerank
from local.std.systems.published import LEADERS, RESCORED, WORD_SHARE
from utils.arrays import Doubles, Floats, Ints
from utils.files import read_versioned, write_versioned

RANKER_FORMAT = 1
RANKER_FILE = "ranker.json"
LEAST_RESCORED = 50


class Candidates(NamedTuple):
    """`first_pass` covers all utterances, and the rest only the candidates, which are `rows`.

    `ranks` are their places in the first pass, from 1; or 0, where the detector found the query.
    """

    first_pass: BestMatches
    rows: Ints
    ranks: Ints
    starts: Ints
    ends: Ints
    features: dict[str, Floats]

    def within(self, count: int) -> Candidates:
        kept = self.ranks <= count
        features = {name: values[kept] for name, values in self.features.items()}
        return Candidates(
            self.first_pass, self.rows[kept], self.ranks[kept], self.starts[kept], self.ends[kept], features
        )

    def without_times(self) -> Candidates:
        """For holding many queries' candidates at once: the first pass's times are four fifths of its memory."""
        zeros = np.broadcast_to(np.int64(0), self.first_pass.distance.shape)
        return self._replace(first_pass=BestMatches(self.first_pass.distance, zeros, zeros))


@dataclass
class Scorer:
    """How one kind of query is ranked. `slope` and `bias` turn a score into log odds."""

    weights: dict[str, float]
    bias: float
    slope: float = 1.0
    rescored_share: float = 1.0
    own_weight: float = 1.0
    leaders: int = LEADERS

    def rescored(self, utterances: int) -> int:
        return int(np.clip(self.rescored_share * utterances, LEAST_RESCORED, RESCORED))

    def rank(self, candidates: Candidates, documents: Ints) -> BestMatches:
        """The distance is minus the score. Utterances that are not candidates follow, in the first pass's order."""
        costs = -np.array(list(self.weights.values())) @ np.array([candidates.features[name] for name in self.weights])
        first = candidates.first_pass
        distance, starts, ends = first.distance + np.float32(costs.max(initial=0)), first.start.copy(), first.end.copy()
        distance[candidates.rows] = costs
        starts[candidates.rows], ends[candidates.rows] = candidates.starts, candidates.ends
        if self.own_weight < 1:
            distance = rerank(distance, documents, self.own_weight, self.leaders)
        return BestMatches(distance, starts, ends)

    def probabilities(self, distance: Floats) -> Doubles:
        return sigmoid(self.bias - self.slope * distance.astype(float))


@dataclass
class Ranker:
    """The defaults are where tuning starts, and what a dev set with few queries stays close to.

    `syllable_index` is the place of the syllable decode among the detector's indexes. The word decode is the first.
    """

    syllable_index: int
    word_share: float = WORD_SHARE
    text: Scorer = field(
        default_factory=lambda: Scorer({"detector": 0.7, "posteriors": -1.0, "word": 0.0, "syllable": 0.0}, 2.0)
    )
    spoken: Scorer = field(
        default_factory=lambda: Scorer(
            {"detector": 0.7, "posteriors": 0.0, "word": -1.0, "syllable": 0.0, "dtw": -4.0, "pace": -1.0}, 3.0
        )
    )

    def save(self, folder: Path) -> None:
        write_versioned(folder / RANKER_FILE, RANKER_FORMAT, asdict(self))

    @classmethod
    def load(cls, folder: Path) -> Ranker:
        content = read_versioned(folder / RANKER_FILE, RANKER_FORMAT)
        content |= {kind: Scorer(**content[kind]) for kind in ("text", "spoken")}
        return cls(**content)
