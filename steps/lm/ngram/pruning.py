"""Smaller models: relative-entropy pruning (Stolcke, 1998) to a given size, and smaller vocabularies."""

from collections.abc import Sequence

import numpy as np

from steps.lm.ngram.model import BOS, EOS, Level, NgramModel
from utils.arrays import Doubles, Mask


def prune(model: NgramModel, limit: int, frequencies: Doubles) -> NgramModel:
    """Keep the unigrams, and at most `limit` other n-grams.

    A history's probability starts from its first word's frequency: Kneser-Ney's unigram would understate it badly.
    """
    if model.ngram_count <= limit:
        return model
    links = list(model.links())
    joint = frequencies.copy()
    joint[BOS] = joint[EOS]
    losses = [np.full(len(model.words), np.inf)]
    for depth, histories, suffixes in links:
        lower = model.levels[depth - 1]
        prob, lower_prob = model.levels[depth].prob, lower.prob[suffixes]
        spare, spare_below = (mass[histories] for mass in model.spare_mass(depth, histories, suffixes))
        backoff = (spare + prob) / (spare_below + lower_prob)
        loss = prob * np.log(prob / (backoff * lower_prob)) + spare * np.log(lower.backoff[histories] / backoff)
        losses.append(joint[histories] * loss)
        joint = joint[histories] * prob
    # An n-gram is worth at least as much as any that needs it as prefix or suffix.
    for depth, histories, suffixes in reversed(links):
        np.maximum.at(losses[depth - 1], histories, losses[depth])
        np.maximum.at(losses[depth - 1], suffixes, losses[depth])
    cut = model.ngram_count - limit - 1
    threshold = np.partition(np.concatenate(losses[1:]), cut)[cut]
    return _select(model, [loss > threshold for loss in losses])


def restrict(model: NgramModel, kept_words: Mask) -> NgramModel:
    """Keep the n-grams that are made of these words alone."""
    masks = [kept_words]
    for depth in range(1, len(model.levels)):
        histories, words = model.split(depth)
        masks.append(masks[-1][histories] & kept_words[words])
    return _select(model, masks)


def _select(model: NgramModel, masks: Sequence[Mask]) -> NgramModel:
    words = [word for word, is_kept in zip(model.words, masks[0], strict=True) if is_kept]
    unigrams = model.levels[0].prob[masks[0]]
    smaller = NgramModel.of_unigrams(words, unigrams / unigrams.sum())
    new_word = np.cumsum(masks[0]) - 1
    for depth, mask in enumerate(masks[1:], 1):
        if mask.any():
            histories, last = np.divmod(model.levels[depth].keys[mask], len(model.words))
            keys = (np.cumsum(masks[depth - 1]) - 1)[histories] * len(words) + new_word[last]
            smaller.levels.append(Level.of(keys, model.levels[depth].prob[mask]))
    smaller.normalise()
    return smaller
