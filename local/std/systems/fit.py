"""Tunes a ranker on dev: the published constants, the features' weights, and the calibration."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from local.search.logistic import fit_logistic
from local.std.matching.integration_and_hrc import integrate
from local.std.scoring.measures import Judged, mean_average_precision
from local.std.scoring.query_table import Query
from local.std.scoring.relevance import Relevance
from local.std.systems.finder import TermFinder
from local.std.systems.published import WORD_SHARE
from local.std.systems.ranker import Candidates, Scorer
from utils.arrays import Doubles, Mask

# In each list, an earlier choice is kept unless a later one gains this much MAP, which is about the noise.
LEAST_GAIN = 0.003
WORD_SHARES = (WORD_SHARE, 0.65, 0.5, 0.95)
RESCORED_SHARES = (0.1, 0.4, 1.0)
HRC = ((1.0, 2), (0.85, 2), (0.7, 2), (0.4, 2), (0.7, 1), (0.7, 4))
# The weights are drawn towards their defaults as if by this many queries.
PRIOR_QUERIES = 2.0


class PracticeQuery(NamedTuple):
    query: Query
    candidates: Candidates
    relevant: Mask


def first_good_enough[Setting](measured: Iterable[tuple[Setting, float]]) -> Setting:
    pairs = list(measured)
    return next(setting for setting, figure in pairs if figure >= max(figure for _, figure in pairs) - LEAST_GAIN)


def tune_word_share(finder: TermFinder, typed: Sequence[Query], relevance: Relevance) -> float:
    """The linear integration of the first pass, which chooses what is re-scored."""
    judged: dict[float, list[Judged]] = {share: [] for share in WORD_SHARES}
    for query in typed:
        for hypothesis in finder.hypotheses(query.text):
            both = [index.match_states(hypothesis.phones) for index in finder.indexes]
            relevant = relevance.relevant(query)
            for share, found in judged.items():
                found.append(relevance.judge(query, integrate(both, [share, 1 - share]).distance, relevant)[1])
    if not judged[WORD_SHARE]:
        return WORD_SHARE
    return first_good_enough((share, mean_average_precision(found)) for share, found in judged.items())


def fit_weights(examples: Sequence[PracticeQuery], prior: dict[str, float], relevance: Relevance) -> dict[str, float]:
    """Each right utterance should beat all of its query's wrong ones in a softmax. Queries count equally, as in MAP."""
    rights, wrongs = [], []
    for query, candidates, relevant in examples:
        table, is_right = np.array([candidates.features[name] for name in prior], float).T, relevant[candidates.rows]
        is_wrong = ~is_right & ~np.isin(candidates.rows, relevance.own_row(query))
        if is_right.any() and is_wrong.any():
            rights.append(table[is_right])
            wrongs.append(table[is_wrong])
    if not rights:
        return prior
    right, wrong, start = np.vstack(rights), np.vstack(wrongs), np.array(list(prior.values()))
    of_right, of_wrong = (np.repeat(np.arange(len(each)), list(map(len, each))) for each in (rights, wrongs))
    share, spread = 1 / np.bincount(of_right)[of_right], np.maximum(wrong.std(axis=0), 0.05)
    firsts = np.searchsorted(of_wrong, np.arange(len(wrongs)))

    def loss(change: Doubles) -> tuple[float, Doubles]:
        weights = start + change / spread
        scores = wrong @ weights
        most = np.maximum.reduceat(scores, firsts)
        masses = np.exp(scores - most[of_wrong])
        totals = np.bincount(of_wrong, masses)
        losses = np.logaddexp(0, (most + np.log(totals))[of_right] - right @ weights)
        pull = -share * np.expm1(-losses)
        gradient = ((np.bincount(of_right, pull) / totals)[of_wrong] * masses) @ wrong - pull @ right
        return share @ losses + PRIOR_QUERIES * change @ change, gradient / spread + 2 * PRIOR_QUERIES * change

    change = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B").x
    return dict(zip(prior, (start + change / spread).tolist(), strict=True))


def calibrate(judged: Sequence[Judged], scorer: Scorer) -> Scorer:
    """Platt scaling, with a slope that keeps the order."""
    is_right, scores = (np.concatenate([query[column] for query in judged]) for column in (0, 1))
    prior = np.array([scorer.slope, scorer.bias])
    slope, bias = fit_logistic(np.vander(scores.astype(float), 2), is_right, np.full(2, 2.0), prior).tolist()
    return replace(scorer, slope=max(slope, 0.1), bias=bias)


def tune_scorer(examples: Sequence[PracticeQuery], start: Scorer, relevance: Relevance) -> Scorer:
    """The examples must have as many candidates as can be re-scored."""

    def judge(scorer: Scorer) -> list[Judged]:
        count, judged = scorer.rescored(len(relevance.collection)), []
        for query, candidates, relevant in examples:
            # The utterance that a query was cut from must not lead its document.
            documents = relevance.collection.documents.copy()
            documents[relevance.own_row(query)] = documents.max() + 1
            judged.append(
                relevance.judge(query, scorer.rank(candidates.within(count), documents).distance, relevant)[1]
            )
        return judged

    def choose(options: Iterable[Scorer]) -> Scorer:
        return first_good_enough((option, mean_average_precision(judge(option))) for option in options)

    if not examples:
        return start
    best = replace(start, weights=fit_weights(examples, start.weights, relevance))
    best = choose(replace(best, rescored_share=share) for share in RESCORED_SHARES)
    best = choose(replace(best, own_weight=weight, leaders=leaders) for weight, leaders in HRC)
    return calibrate(judge(best), best)
