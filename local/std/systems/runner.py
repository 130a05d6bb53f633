"""Runs the baseline and the published systems."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from local.std.matching.continuous_dp import BestMatches
from local.std.matching.dnn_rescoring import Posteriors
from local.std.matching.integration_and_hrc import integrate, rerank, rescore
from local.std.systems.published import LEADERS, OWN_WEIGHT, RESCORED, TYPED, System, shares
from local.std.units.state_index import StateIndex
from utils.arrays import Ints

Numbers = tuple[int, ...]


def run_systems(
    systems: Sequence[System],
    versions: Mapping[str, Numbers],
    indexes: Mapping[str, StateIndex],
    posteriors: Posteriors,
) -> dict[str, BestMatches]:
    """One query's rankings, from each system that takes it. `versions` has its phones, as typed or as recognised."""
    collection = posteriors.collection

    @cache
    def first_pass(index: str, phones: Numbers, edit_distance: bool) -> BestMatches:
        return indexes[index].match_phones(phones) if edit_distance else indexes[index].match_states(phones)

    @cache
    def rescored(phones: Numbers, rows: bytes) -> BestMatches:
        return posteriors.match_states(phones, np.frombuffer(rows, np.int64))

    def search(system: System, phones: Numbers) -> BestMatches:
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
