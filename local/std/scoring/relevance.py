"""Judges rankings by a set's transcripts."""

from pathlib import Path

import numpy as np

from local.std.matching.collection import Collection
from local.std.matching.integration_and_hrc import SCORED_DEPTH, nearest
from local.std.scoring.measures import Judged
from local.std.scoring.query_table import Concordance, Query
from utils.arrays import Floats, Ints, Mask
from utils.datadir import read_table


class Relevance:
    def __init__(self, data: Path, collection: Collection) -> None:
        self.name, self.collection = data.name, collection
        self.concordance = Concordance(read_table(data / "text"))

    def own_row(self, query: Query) -> list[int]:
        """The utterance that a practice query was cut from, if it is in this set. It counts neither way."""
        return [self.collection.rows[query.utterance]] if query.source == self.name else []

    def relevant(self, query: Query) -> Mask:
        holds = np.zeros(len(self.collection), bool)
        holds[[self.collection.rows[utterance] for utterance in self.concordance.utterances(query.text)]] = True
        holds[self.own_row(query)] = False
        return holds

    def judge(self, query: Query, distance: Floats, relevant: Mask) -> tuple[Ints, Judged]:
        """The ranked utterances, and which of them are right."""
        rows = nearest(distance, SCORED_DEPTH)
        for own in self.own_row(query):
            rows = rows[rows != own]
        return rows, Judged(relevant[rows], -distance[rows], int(np.count_nonzero(relevant)))
