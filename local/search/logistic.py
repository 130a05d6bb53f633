"""Logistic regression by Newton's method. Importing scikit-learn for it would take longer than the fit."""

import numpy as np

from utils.arrays import Array, Doubles, Mask

MAX_STEPS, TOLERANCE = 100, 1e-9
# The Hessian is summed in blocks of rows, since the features of 100 hours take over a gigabyte.
ROWS_PER_BLOCK = 1 << 14


def sigmoid(log_odds: Array) -> Doubles:
    probabilities: Doubles = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities


def fit_logistic(
    features: Doubles, labels: Mask, penalty: Doubles, prior: Doubles | None = None, counts: Doubles | float = 1.0
) -> Doubles:
    """The weights that minimise the log loss plus `penalty @ (weights - prior) ** 2 / 2`.

    `features` has a row for each example, which counts `counts` times. A bias needs a column of ones.
    A penalty in proportion to each column's variance is that of standardised features.
    """
    centre = weights = np.zeros(len(penalty)) if prior is None else prior
    blocks = [slice(first, first + ROWS_PER_BLOCK) for first in range(0, len(labels), ROWS_PER_BLOCK)]

    def loss(weights: Doubles) -> float:
        losses = np.logaddexp(0, np.where(labels, -1, 1) * (features @ weights))
        return float((counts * losses).sum() + penalty @ (weights - centre) ** 2 / 2)

    for _ in range(MAX_STEPS):
        predicted = sigmoid(features @ weights)
        gradient = (counts * (predicted - labels)) @ features + penalty * (weights - centre)
        spread = np.sqrt(counts * predicted * (1 - predicted))[:, None]
        hessian = np.diag(penalty) + sum(x.T @ x for x in (features[rows] * spread[rows] for rows in blocks))
        step, before = np.linalg.solve(hessian, gradient), loss(weights)
        if gradient @ step <= TOLERANCE * before:
            return weights - step
        while loss(weights - step) > before:
            step /= 2
        weights = weights - step
    return weights
