"""Linear interpolation: the weights that suit held-out text, and one back-off model for the mixture."""

from collections.abc import Sequence

import numpy as np

from steps.lm.ngram.model import Level, NgramModel
from utils.arrays import Doubles, Ints


def fit_weights(probabilities: Doubles) -> Doubles:
    """EM, given one row for each component and one column for each held-out word.

    Each component is credited with half a word, so that a small held-out set rules none out.
    """
    probabilities = probabilities[:, probabilities.any(axis=0)]
    weights = np.full(len(probabilities), 1 / len(probabilities))
    for _ in range(1000):
        shares = weights * (probabilities @ (1 / (weights @ probabilities))) + 0.5
        weights, previous = shares / shares.sum(), weights
        if np.abs(weights - previous).max() < 1e-5:
            break
    return weights


def interpolate(models: Sequence[NgramModel], weights: Doubles) -> NgramModel:
    """Exact for each n-gram that any of the models holds. They share one vocabulary."""
    if len(models) == 1:
        return models[0]
    words = models[0].words
    # For each model: its probability of each n-gram in the mixture's top level, and where its own n-grams lie there.
    probs = [model.levels[0].prob for model in models]
    places: list[Ints] = [model.levels[0].keys for model in models]
    mixed = NgramModel.of_unigrams(words, weights @ np.array(probs))
    suffixes: Ints = np.empty(0, np.int64)
    for depth in range(1, max(len(model.levels) for model in models)):
        own_keys = {}
        for index, model in enumerate(models):
            if depth < len(model.levels):
                own_histories, own_words = model.split(depth)
                own_keys[index] = places[index][own_histories] * len(words) + own_words
        keys = np.sort(np.concatenate(list(own_keys.values())))
        keys = keys[np.append(True, keys[1:] != keys[:-1])]
        level = Level.of(keys, np.zeros(len(keys)))
        mixed.levels.append(level)
        suffixes = mixed.suffixes(depth, suffixes)
        for index, model in enumerate(models):
            probs[index] = probs[index][suffixes]
            if index in own_keys:
                backoff = np.ones(len(mixed.levels[depth - 1].keys))
                backoff[places[index]] = model.levels[depth - 1].backoff
                probs[index] *= backoff[keys // len(words)]
                places[index] = np.searchsorted(keys, own_keys[index])
                probs[index][places[index]] = model.levels[depth].prob
            level.prob += weights[index] * probs[index]
    mixed.normalise()
    return mixed
