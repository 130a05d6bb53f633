"""The baseline and the published systems: what each searches, and how. Their constants are the paper's."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

lazy import numpy as np

lazy from local.std.matching.continuous_dp import BestMatches
lazy from local.std.matching.dnn_rescoring import Posteriors
lazy from local.std.matching.integration_and_hrc import integrate, rerank, rescore
lazy from local.std.units.state_index import StateIndex
lazy from utils.arrays import Ints

RESCORED = 500
OWN_WEIGHT, LEADERS = 0.4, 2
WORD_SHARE = 0.8
TYPED = "typed"


class StdSystem(NamedTuple):
    """`versions` are the forms of a query that it takes: TYPED, and the recognisers whose transcripts it integrates.

    `priority` is the number of its NTCIR run file, and 0 if it writes none.
    """

    name: str
    indexes: Sequence[str]
    versions: Sequence[str] = (TYPED,)
    edit_distance: bool = False
    rescore: bool = False
    hrc: bool = False
    priority: int = 0


BOTH = ("word", "syllable")
SYSTEMS = [
    StdSystem("baseline", ["word"], [TYPED, "word"], edit_distance=True, priority=3),
    StdSystem("state_level", ["word"], [TYPED, "word"]),
    StdSystem("state_level+rescoring", ["word"], [TYPED, "word"], rescore=True),
    StdSystem("state_level+hrc", ["word"], [TYPED, "word"], hrc=True),
    StdSystem("state_level+integration", BOTH, [TYPED, *BOTH]),
    StdSystem("paper", BOTH, [TYPED, *BOTH], rescore=True, hrc=True, priority=2),
]
# The paper's tables, by its run numbers. `first` and `selected` are the outside recogniser's candidates.
TABLE_SYSTEMS = [
    StdSystem("text_run1", ["gmm_word", "word"], hrc=True, priority=1),
    StdSystem("text_run2", ["word"], hrc=True, priority=2),
    StdSystem("gmm_word+word", ["gmm_word", "word"]),
    StdSystem("text_run3", ["gmm_word"], hrc=True, priority=3),
    StdSystem("text_run4", ["syllable"], hrc=True, priority=4),
    StdSystem("text_run5", ["outside_word"], rescore=True, priority=5),
    StdSystem("text_run6", ["gmm_word", "demiphone"], hrc=True, priority=6),
    StdSystem("text_run7", ["gmm_syllable"], rescore=True, priority=7),
    StdSystem("text_run8", ["outside_syllable_sps", "outside_word_demiphone"], hrc=True, priority=8),
    StdSystem("text_run9", ["outside_syllable_demiphone", "outside_word_demiphone"], hrc=True, priority=9),
    StdSystem("text_run11", ["outside_word_demiphone"], hrc=True, priority=11),
    StdSystem("text_run12", ["outside_syllable"], rescore=True, priority=12),
    StdSystem("text_run13", ["gmm_syllable"], priority=13),
    StdSystem("text_run14", ["demiphone"], priority=14),
    StdSystem("text_run15", ["sps"], priority=15),
    StdSystem("spoken_run1", ["word"], [*BOTH, "first", "selected"], hrc=True, priority=1),
    StdSystem("spoken_run2", ["word"], [*BOTH, "first"], hrc=True, priority=2),
    StdSystem("spoken_run3", ["gmm_word", "word"], ["selected"], priority=3),
    StdSystem("spoken_run4", ["outside_word"], ["selected"], hrc=True, priority=4),
    StdSystem("spoken_own", ["word"], BOTH, hrc=True),
    StdSystem("word_by_first", ["word"], ["first"]),
    StdSystem("gmm_word_by_first", ["gmm_word"], ["first"]),
]


type PhoneNumbers = tuple[int, ...]


def run_systems(
    systems: Sequence[StdSystem],
    versions: Mapping[str, PhoneNumbers],
    indexes: Mapping[str, StateIndex],
    posteriors: Posteriors,
) -> dict[str, BestMatches]:
    """One query's rankings, from each system that takes it. `versions` has its phones, as typed or as recognised."""
    collection = posteriors.collection

    @cache
    def first_pass(index: str, phones: PhoneNumbers, edit_distance: bool) -> BestMatches:
        return indexes[index].match_phones(phones) if edit_distance else indexes[index].match_states(phones)

    @cache
    def rescored(phones: PhoneNumbers, rows: bytes) -> BestMatches:
        return posteriors.match_states(phones, np.frombuffer(rows, np.int64))

    def search(system: StdSystem, phones: PhoneNumbers) -> BestMatches:
        found = integrate(
            [first_pass(name, phones, system.edit_distance) for name in system.indexes], shares(system.indexes)
        )

        def match(rows: Ints) -> BestMatches:
            ordered = np.sort(rows)
            return rescored(phones, ordered.tobytes()).take(np.searchsorted(ordered, rows))

        return rescore(found, RESCORED, match) if system.rescore else found

    rankings = {}
    for system in systems:
        names = [name for name in system.versions if (name == TYPED) == (TYPED in versions)]
        if names and versions.keys() >= set(names):
            found = integrate([search(system, versions[name]) for name in names], shares(names))
            if system.hrc:
                found = found._replace(distance=rerank(found.distance, collection.documents, OWN_WEIGHT, LEADERS))
            rankings[system.name] = found
    return rankings


def shares(names: Sequence[str]) -> list[float]:
    """Words with words count equally, and words with shorter units 0.8 to 0.2."""
    is_short = ["syllable" in name or name in ("demiphone", "sps") for name in names]
    return [(1 - WORD_SHARE if short else WORD_SHARE) / is_short.count(short) for short in is_short]
