import numpy as np
import pytest

from local.std.units.demiphones_and_sps import ABSENT, MIN_OCCURRENCES, UNKNOWN_UNIT, make_scheme, rewrite
from local.std.units.state_distances import StateModel

PHONES = ["SIL", "a", "m", "t", "u"]
MAT, TAM = [2, 1, 3], [3, 1, 2]


def units(kind, said):
    """Training has `mat` often, `tam` once, and never a `u`."""
    scheme = make_scheme(kind, PHONES, map(np.array, [MAT] * MIN_OCCURRENCES + [TAM]))
    found, states = rewrite(scheme, np.array(said), np.full(len(said), 12))
    assert list(dict.fromkeys(states // 2)) == list(dict.fromkeys(found))
    return [scheme.names[unit] for unit in found]


def test_a_phone_is_two_demiphones():
    assert units("demiphone", MAT) == ["SIL<m", "m>a", "m<a", "a>t", "a<t", "t>SIL"]


def test_sps_alternates_transitions_with_steady_parts_and_gives_a_plosive_its_closure():
    assert units("sps", MAT) == ["SIL<m", "m=steady", "m<a", "a=steady", "a<t", "t=closure", "t=steady", "t<SIL"]


@pytest.mark.parametrize("kind", ["demiphone", "sps"])
def test_what_was_hardly_seen_backs_off(kind):
    assert "m<a" in units(kind, TAM)
    assert units(kind, [4])[:2] == [make_scheme(kind, PHONES, []).names[UNKNOWN_UNIT]] * 2


def test_a_querys_ends_match_any_context_and_its_inside_only_its_own():
    pdfs = np.arange(27, dtype=np.int16).reshape(3, 3, 3, 1)
    pdfs[:, 0] = ABSENT
    model = StateModel(["<eps>", "a", "b"], {}, pdfs, 1 - np.eye(27, dtype=np.float32))
    matching = [np.flatnonzero(row == 0).tolist() for row in model.query_distances([1, 2, 2])]
    assert matching == [pdfs[:, 1, 2, 0].tolist(), [pdfs[1, 2, 2, 0]], pdfs[2, 2, :, 0].tolist()]
    states, places = model.expand(np.array([1, 0, 2, 1]))
    assert states.tolist() == [pdfs[0, 1, 0, 0], pdfs[0, 2, 1, 0], pdfs[2, 1, 0, 0]]
    assert places.tolist() == [0, 2, 3]
