"""From source folders to one model."""

from collections.abc import Sequence

import numpy as np

from steps.lm.ngram.counting import count_ngrams
from steps.lm.ngram.interpolation import fit_weights, interpolate
from steps.lm.ngram.kneser_ney import kneser_ney, unigram_model
from steps.lm.ngram.model import NgramModel, encode
from steps.lm.ngram.vocabulary import Vocabulary
from steps.lm.sources.folder import Source
from utils.arrays import Doubles, Ints
from utils.step import say


def estimate(
    sources: Sequence[Source], vocabulary: Vocabulary, dev: Ints, order: int, limit: int
) -> tuple[NgramModel, Doubles]:
    """The mixture of the sources' models, with at most `limit` n-grams beyond unigrams, and its weights."""
    words = vocabulary.words
    by_index: dict[int, NgramModel] = {}
    # Small sources come first, and leave to the large ones the room that they don't need.
    for index in sorted(range(len(sources)), key=lambda index: sources[index].sentence_count):
        source, background = sources[index], vocabulary.background(index, dev)
        if source.kind == "counts":
            by_index[index] = unigram_model(words, vocabulary.counts[index], background)
        else:
            room = (limit - sum(model.ngram_count for model in by_index.values())) // (len(sources) - len(by_index))
            by_index[index] = _text_model(source, words, background, order, room)
    models = [by_index[index] for index in range(len(sources))]
    weights = fit_weights(np.array([model.probabilities(dev) for model in models]))
    return interpolate(models, weights), weights


def _text_model(source: Source, words: list[str], background: Doubles, order: int, limit: int) -> NgramModel:
    tokens = encode(source.sentences(), words)
    counts = count_ngrams(tokens, len(words), order, limit)
    if cut := [f"{n}-grams seen {cutoff} times" for n, cutoff in enumerate(counts.cutoffs, 2) if cutoff > 1]:
        say(f"{source.folder}: to stay within --max-ngrams, keeping only {', '.join(cut)} or more")
    return kneser_ney(words, tokens, counts, background)
