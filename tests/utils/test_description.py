import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from steps.decoding.beams import Beams
from steps.decoding.lattices import Weights
from steps.decoding.recogniser import (
    Decoding,
    Fusion,
    NeuralMixture,
    NeuralRescoring,
    NgramRescoring,
    Recogniser,
    Tuned,
)
from utils.description import as_json, from_json

paths = st.from_regex(r"[a-z ]{1,5}(/[a-z]{1,5})?", fullmatch=True).map(Path)
recognisers = st.recursive(
    st.builds(Decoding, paths, paths, st.builds(Beams, st.floats(1, 20), st.floats(1, 9), st.integers(50, 9000))),
    lambda source: (
        st.builds(NgramRescoring, source, paths, paths)
        | st.builds(NeuralRescoring, source, paths, st.builds(NeuralMixture, st.none() | st.floats(0, 1)))
        | st.builds(Fusion, st.tuples(*[st.builds(Tuned, source, st.builds(Weights, st.floats(5, 20)))] * 2))
    ),
    max_leaves=4,
)


@given(recognisers)
def test_a_description_comes_back_as_it_was(recogniser):
    assert from_json(Recogniser, json.loads(json.dumps(as_json(recogniser)))) == recogniser


@pytest.mark.parametrize(
    "change", [{"graph": "../graph"}, {"graph": "/etc"}, {"beams": {"beam": "9; ls"}}, {"more": 1}]
)
def test_what_does_not_fit_is_refused(change):
    with pytest.raises(TypeError):
        from_json(Recogniser, as_json(Decoding(Path("a"), Path("b"), Beams(9, 4, 400))) | change, Path("home"))
