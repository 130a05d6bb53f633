"""Slow, plain versions to test against, and small seeded texts."""

import gzip
import random
from collections import Counter, defaultdict

from steps.lm.sources.folder import GAP, write_sentences


def zipf_sentences(seed, count, words=60, prefix="w", gaps=0.0):
    """Each word favours a few followers, so that longer n-grams have something to learn."""
    chance = random.Random(seed)
    weights = [1 / (rank + 1) for rank in range(words)]
    sentences = []
    for _ in range(count):
        ranks = chance.choices(range(words), weights, k=chance.randint(1, 9))
        for index in range(1, len(ranks)):
            if chance.random() < 0.6:
                ranks[index] = (ranks[index] + 3 * ranks[index - 1]) % words
        sentences.append(" ".join(GAP if chance.random() < gaps else f"{prefix}{rank}" for rank in ranks))
    return sentences


def make_source(folder, sentences, kind="transcripts"):
    write_sentences(folder, kind, sentences)
    return folder


class Arpa:
    def __init__(self, path):
        self.prob, self.backoff = {}, defaultdict(lambda: 1.0)
        with gzip.open(path, "rt", encoding="utf-8") as stream:
            for line in stream:
                if "\t" in line:
                    log_prob, words, *log_backoff = line.rstrip("\n").split("\t")
                    self.prob[tuple(words.split())] = 10 ** float(log_prob)
                    if log_backoff:
                        self.backoff[tuple(words.split())] = 10 ** float(log_backoff[0])
        self.words = [ngram[0] for ngram in self.prob if len(ngram) == 1 and ngram != ("<s>",)]
        self.order = max(map(len, self.prob))

    def __call__(self, history, word):
        if (*history, word) in self.prob or not history:
            return self.prob[(*history, word)]
        return self.backoff[history] * self(history[1:], word)

    def sentence(self, sentence):
        words = ("<s>", *sentence.split(), "</s>")
        return [self(words[:index], words[index]) for index in range(1, len(words))]

    def histories(self):
        return [(), *(ngram for ngram in self.prob if len(ngram) < self.order and ngram[-1] != "</s>")]


class KneserNey:
    """Chen and Goodman's recursion. An occurrence with no known word before it counts as a context of its own."""

    def __init__(self, sentences, order, background, cutoffs=None):
        self.order, self.background, self.cutoffs = order, background, [1, *(cutoffs or [1] * order)]
        before, self.raw = defaultdict(set), Counter()
        for number, sentence in enumerate(sentences):
            words = ["<s>", *sentence.split(), "</s>"]
            for end in range(1, len(words)):
                for start in range(end, max(end - order, -1), -1):
                    if words[start] == GAP:
                        break
                    ngram = tuple(words[start : end + 1])
                    has_context = len(ngram) < order and start and words[start - 1] != GAP
                    before[ngram].add(words[start - 1] if has_context else (number, end))
                    self.raw[ngram] += 1
        self.followers = defaultdict(dict)
        for ngram, contexts in before.items():
            self.followers[ngram[:-1]][ngram[-1]] = len(contexts)
        self.discounts = [
            self._discounts(Counter(len(contexts) for ngram, contexts in before.items() if len(ngram) == length))
            for length in range(1, order + 1)
        ]

    @staticmethod
    def _discounts(n):
        if all(n[count] for count in (1, 2, 3, 4)):
            y = n[1] / (n[1] + 2 * n[2])
            found = [1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]]
            if min(found) >= 0.05:
                return found
        return [0.5, 1.0, 1.5]

    def __call__(self, history, word):
        lower = self(history[1:], word) if history else self.background[word]
        counts = self.followers[history]
        own = {
            follower: (count - self.discounts[len(history)][min(count, 3) - 1]) / sum(counts.values())
            for follower, count in counts.items()
            if self.raw[(*history, follower)] >= self.cutoffs[len(history)]
        }
        return own.get(word, 0) + (1 - sum(own.values())) * lower
