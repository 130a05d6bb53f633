"""Chooses an LM's words. Held-out text only weighs the sources: none of its words is added."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from steps.lm.ngram.interpolation import fit_weights
from steps.lm.ngram.model import BOS, EOS, SPECIAL_WORDS, UNK, encode, is_predicted
from steps.lm.sources.folder import WORDS_PER_SENTENCE, Source
from utils.arrays import Doubles, Ints

# A word that was seen once recurs less often than its count suggests.
RARE_WORD_DISCOUNT = 0.7
# Of the mass that a source reserves for unseen words.
UNK_SHARE = 1e-4


@dataclass
class Vocabulary:
    words: list[str]
    counts: Ints
    """One row for each source."""

    def frequencies(self) -> Doubles:
        frequencies: Doubles = self.counts / self.counts.sum(axis=1, keepdims=True)
        return frequencies

    def background(self, source: int, dev: Ints) -> Doubles:
        """What a source should expect of the words that it lacks: the other sources' frequencies, mixed."""
        uniform = np.full(len(self.words), 1 / len(self.words))
        components = np.vstack([np.delete(self.frequencies(), source, axis=0), uniform])
        seen = dev[is_predicted(dev)]
        background: Doubles = fit_weights(components[:, seen[self.counts[source, seen] == 0]]) @ components
        background[[BOS, UNK]] = 0
        background *= (1 - UNK_SHARE) / background.sum()
        background[UNK] = UNK_SHARE
        return background


def choose_vocabulary(sources: Sequence[Source], extra: Iterable[str], dev: Sequence[str], size: int) -> Vocabulary:
    """All transcribed and extra words, then the likeliest others until there are `size`."""
    tables = [source.counts() for source in sources]
    transcribed = (table for table, source in zip(tables, sources, strict=True) if source.kind == "transcripts")
    words = list(dict.fromkeys(chain(SPECIAL_WORDS, extra, *transcribed)))
    required = len(words)
    words = list(dict.fromkeys(chain(words, *tables)))
    counts = np.array([np.fromiter(map(table.get, words, repeat(0)), np.int64, len(words)) for table in tables])
    del tables
    counts[:, EOS] = [source.sentence_count or source.word_count // WORDS_PER_SENTENCE + 1 for source in sources]

    expected = (counts - RARE_WORD_DISCOUNT).clip(min=0) / counts.sum(axis=1, keepdims=True)
    tokens = encode(dev, words)
    likelihood = fit_weights(expected[:, tokens[tokens >= required]]) @ expected[:, required:]
    room = max(0, size + len(SPECIAL_WORDS) - required)
    added = required + np.argsort(-likelihood, kind="stable")[:room]
    ordinary = sorted(chain(range(len(SPECIAL_WORDS), required), added.tolist()), key=words.__getitem__)
    chosen = [*range(len(SPECIAL_WORDS)), *ordinary]
    return Vocabulary([words[index] for index in chosen], counts[:, chosen])
