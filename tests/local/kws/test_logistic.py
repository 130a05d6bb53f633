import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from local.search.logistic import fit_logistic, sigmoid


@pytest.mark.parametrize("noise", [0, 1, 10])
def test_the_fit_is_scikit_learns_on_standardised_features(noise, monkeypatch):
    monkeypatch.setattr("local.search.logistic.ROWS_PER_BLOCK", 64)
    rng = np.random.default_rng(noise)
    standard = rng.normal(size=(300, 4))
    standard = (standard - standard.mean(axis=0)) / standard.std(axis=0)
    labels, counts = standard @ [3, -1, 0, 1] + noise * rng.normal(size=300) > 2, rng.uniform(0.1, 2, 300)
    raw = np.column_stack([standard * [100, 1, 0.01, 5] + [-300, 0, 7, 1], np.ones(300)])
    weights = fit_logistic(raw, labels, raw.var(axis=0) / 0.5, counts=counts)
    oracle = LogisticRegression(alpha=2, tol=1e-10).fit(standard, labels, counts)
    assert sigmoid(raw @ weights) == pytest.approx(oracle.predict_proba(standard)[:, 1], abs=1e-5)


def test_with_no_examples_the_prior_stays():
    prior = np.array([1.0, 2.0])
    assert fit_logistic(np.zeros((0, 2)), np.zeros(0, bool), np.ones(2), prior).tolist() == [1, 2]
