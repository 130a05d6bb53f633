#!/usr/bin/env python3
"""Several languages' LMs become one."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

lazy import numpy as np

from utils.errors import UserError
from utils.offload import as_job
from utils.step import Output, step
from utils.words import pair_with_languages, tag
lazy from steps.lm.ngram.folder import LanguageModel
lazy from steps.lm.ngram.model import SPECIAL_WORDS, Level, NgramModel, sums
lazy from steps.lm.ngram.pruning import prune, restrict
lazy from utils.arrays import Doubles, Ints


def shrink(lm: LanguageModel, words: int, ngrams: int) -> LanguageModel:
    special = len(SPECIAL_WORDS)
    is_kept = np.ones(len(lm.frequencies), bool)
    is_kept[special + np.argsort(-lm.frequencies[special:], kind="stable")[words:]] = False
    frequencies = lm.frequencies[is_kept]
    return LanguageModel(prune(restrict(lm.model, is_kept), ngrams, frequencies), frequencies, lm.weights)


def side_by_side(lms: Mapping[str, LanguageModel]) -> LanguageModel:
    """Each n-gram keeps its own language's scores, so they sum to one within a language, not over all.

    The few n-grams that languages share, such as the unigram of </s>, get the mean.
    """
    tagged = [[w if w in SPECIAL_WORDS else tag(lang, w) for w in lm.model.words] for lang, lm in lms.items()]
    ids = {word: index for index, word in enumerate(dict.fromkeys(chain(*tagged)))}
    new_words = [np.array([ids[word] for word in words]) for words in tagged]
    models = [lm.model for lm in lms.values()]
    places = [np.zeros(1, np.int64) for _ in models]
    levels = []
    for depth in range(max(len(model.levels) for model in models)):
        own_keys = {}
        for index, model in enumerate(models):
            if depth < len(model.levels):
                histories, words = model.split(depth)
                own_keys[index] = places[index][histories] * len(ids) + new_words[index][words]
        keys, groups = np.unique(np.concatenate(list(own_keys.values())), return_inverse=True)
        own = [models[index].levels[depth] for index in own_keys]
        levels.append(Level(keys, _means(groups, [o.prob for o in own]), _means(groups, [o.backoff for o in own])))
        for index in own_keys:
            places[index] = np.searchsorted(keys, own_keys[index])
    frequencies = sums(np.concatenate(new_words), np.concatenate([lm.frequencies for lm in lms.values()]), len(ids))
    return LanguageModel(NgramModel(list(ids), levels), frequencies / len(lms), {})


def _means(groups: Ints, values: list[Doubles]) -> Doubles:
    return sums(groups, np.concatenate(values), 0) / np.bincount(groups)


@step()
@as_job(mem="8G")
def pool_lms(lms: list[Path], out: Output, *, langs: str, words: int = 20_000, ngrams: int = 50_000) -> str:
    """Pool languages' LMs into one, in which each word is tagged with its language: `cs:slovo`.

    lms: one LM folder for each language
    out: the pooled LM folder
    langs: the language of each LM, separated by spaces
    words: how many of each language's commonest words to keep; the default suits a quick first pass
    ngrams: how many of each language's longer n-grams to keep
    """
    if words < 1 or ngrams < 0:
        raise UserError("--words must be 1 or more, and --ngrams can't be negative")
    pairs = pair_with_languages(langs, lms)
    pooled = side_by_side({lang: shrink(LanguageModel.load(lm), words, ngrams) for lang, lm in pairs})
    return f"{out}: {pooled.save(out, pooled.model.ngram_count)}"


if __name__ == "__main__":
    pool_lms.main()
