import numpy as np
import pytest

from steps.chain.infer import load_model
from steps.chain.model import outputs
from steps.chain.model.inputs import Input
from utils.errors import UserError


@pytest.mark.parametrize("most_for_kaldi", [0, 10**9], ids=["pytorch", "kaldi"])
def test_a_stored_pass_gives_the_networks_own_outputs(released, tmp_path, monkeypatch, most_for_kaldi):
    monkeypatch.setattr(outputs, "MOST_PARAMETERS_FOR_KALDI", most_for_kaldi)
    model, dice = released / "work/exp/chain/multi", np.random.default_rng(0)
    features = {f"ž{n}": dice.normal(12, 3, (n, 40)).astype(np.float32) for n in (0, 1, 5, 400)}
    outputs.run_network(model, (Input(*each) for each in features.items()), tmp_path / "first place")
    stored = outputs.Outputs(model, [(tmp_path / "first place").rename(tmp_path / "moved")])
    for branch in ("output", "output-xent"):
        for key, expected in load_model(model, precision="float32").outputs(features.items(), output=branch):
            np.testing.assert_allclose(stored.read(key, branch), expected, atol=2e-3)

    outputs.run_network(model, [Input("u", features["ž5"])], tmp_path / "plain", posteriors=False)
    with pytest.raises(UserError, match="were not kept"):
        outputs.Outputs(model, [tmp_path / "plain"]).read("u", "output-xent")
