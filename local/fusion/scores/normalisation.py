"""Keyword-specific thresholds, sum-to-one and expected TWV. Each puts every query's threshold at THRESHOLD.

Each function takes the hits' scores, between 0 and 1, and the number of each hit's query. No query affects another.
"""

import numpy as np

from local.search.hits import THRESHOLD
from local.search.nist.twv import BETA
from utils.arrays import Doubles, Ints

TINY = 1e-12
QUADRATURE_POINTS = 12


def _totals(values: Doubles, queries: Ints) -> Doubles:
    return np.bincount(queries, values)[queries].astype(np.float64)


def _move_threshold(scores: Doubles, thresholds: Doubles | float) -> Doubles:
    moved: Doubles = scores ** (np.log(THRESHOLD) / np.log(np.clip(thresholds, TINY, 1 - 1e-6)))
    return moved


def keyword_specific(scores: Doubles, queries: Ints, seconds: float, scale: float) -> Doubles:
    """The threshold at which a hit pays, if the query occurs `scale` times the sum of its scores (Miller et al.)."""
    expected = scale * _totals(scores, queries)
    return _move_threshold(scores, BETA * expected / (seconds + (BETA - 1) * expected))


def sum_to_one(scores: Doubles, queries: Ints, threshold: float) -> Doubles:
    """Each hit's share of its query's scores. Even a query that is never said gets a detection or so."""
    return _move_threshold(scores / np.maximum(_totals(scores, queries), TINY), threshold)


def expected_value(posteriors: Doubles, queries: Ints, seconds: float, unseen: float) -> Doubles:
    """From calibrated posteriors to what accepting a hit should gain, as a share of that gain and the expected loss.

    Let N be the query's other occurrences: its other hits, each by its own posterior, and a Poisson count of mean
    `unseen` that no hit has found. A right hit gains 1 / (1 + N). A wrong one costs BETA / (seconds - N) if N > 0.
    """
    posteriors = np.clip(posteriors, 0, 1 - 1e-9)

    def generating(x: float) -> Doubles:
        """The mean of x to the power N."""
        own = np.log1p(posteriors * (x - 1))
        return np.exp(_totals(own, queries) - own + unseen * (x - 1))

    others = _totals(posteriors, queries) - posteriors + unseen
    points, weights = np.polynomial.legendre.leggauss(QUADRATURE_POINTS)
    integral = sum(weight / 2 * generating((point + 1) / 2) for point, weight in zip(points, weights, strict=True))
    # Where N is too large for the quadrature, Jensen's bound is close.
    gain = posteriors * np.maximum(integral, 1 / (1 + others))
    loss = (1 - posteriors) * (1 - generating(0.0)) * BETA / np.maximum(seconds - others, 1)
    shares: Doubles = gain / (gain + loss)
    return shares


def soft_twv(scores: Doubles, values: Doubles) -> float:
    """TWV with each decision blurred, so that tuning doesn't chase single hits. `values` are what each hit adds."""
    accepted, rejected = scores**3, (1 - scores) ** 3
    return float(values @ (accepted / (accepted + rejected)))
