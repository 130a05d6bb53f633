"""The supervised segmenters: a log-linear filter over whole candidate segmentations.

The classifier accepts or rejects each candidate. The ranker orders a word's candidates and passes on the top two.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import optimize, sparse, special
from sklearn.feature_extraction import FeatureHasher

from local.subwords.segmenters.generator import Generator, Proposals, train_generator
from local.subwords.words.letters import Segmentation, letters
from local.subwords.words.pronunciations import WordLexicon
from local.subwords.words.reuse import reused
from local.subwords.words.wordlists import Analyses, read_analyses, write_analyses
from utils.arrays import Array
from utils.progress import Progress
from utils.step import say

FOLDS = 5
PASSED_ON = 2
L2 = 6.0
WORDS_AT_ONCE = 2000
_WEIGHTS, _OUTSIDE = "filter.safetensors", "candidates.txt"
_HASHER = FeatureHasher(2**20, input_type="string")


def _features(pieces: Segmentation, phones: Sequence[Sequence[str]] | None) -> Iterator[str]:
    yield f"count {len(pieces)}"
    yield from (f"length {len(letters(morph))}" for morph in pieces)
    views = {"morph": pieces} if phones is None else {"morph": pieces, "phones": tuple(map(".".join, phones))}
    for view, names in views.items():
        yield from (f"{view} {name}" for name in names)
        yield from (f"{view} {left} {right}" for left, right in pairwise(["<", *names, ">"]))


def _design(candidates: Sequence[Proposals], word_lexicon: WordLexicon | None) -> sparse.csr_matrix:
    """A row for each candidate: the generator's log probability, a constant, and then the hashed features."""
    words = ["".join(next(iter(options))) for options in candidates]
    alignments = word_lexicon.alignments(words) if word_lexicon else [[] for _ in words]
    rows = (
        _features(pieces, variants[0].divide(pieces) if variants else None)
        for options, variants in zip(candidates, alignments, strict=True)
        for pieces in options
    )
    dense = np.array([(score, 1.0) for options in candidates for score in options.values()])
    return sparse.hstack([dense, _HASHER.transform(rows)], format="csr")


def _candidates(word: str, generator: Generator, outside: Analyses) -> Proposals:
    if word in outside:
        return {pieces: generator.score(pieces) for pieces in outside[word]}
    return generator.candidates(word)


@dataclass
class SupervisedSegmenter:
    generator: Generator
    weights: Array
    is_ranker: bool
    word_lexicon: WordLexicon | None
    outside: Analyses

    def segment(self, words: Sequence[str], n: int = 1) -> list[list[Segmentation]]:
        """In batches, since the features of a large vocabulary's candidates would take gigabytes."""
        batches = (words[start : start + WORDS_AT_ONCE] for start in range(0, len(words), WORDS_AT_ONCE))
        return [options for batch in batches for options in self._segment_batch(batch, n)]

    def _segment_batch(self, words: Sequence[str], n: int) -> list[list[Segmentation]]:
        candidates = [_candidates(word, self.generator, self.outside) for word in words]
        choices = [options for options in candidates if len(options) > 1]
        scores = iter((_design(choices, self.word_lexicon) @ self.weights).tolist() if choices else ())
        results = []
        for options in candidates:
            score_of = {pieces: next(scores) if len(options) > 1 else 0.0 for pieces in options}
            ranked = sorted(options, key=score_of.__getitem__, reverse=True)
            # A word whose candidates are all rejected keeps the least bad.
            kept = PASSED_ON if self.is_ranker else max(1, sum(score > 0 for score in score_of.values()))
            results.append(ranked[: min(n, kept)])
        return results

    def save(self, folder: Path) -> None:
        self.generator.save(folder)
        columns = np.flatnonzero(self.weights)
        save_file({"columns": columns, "weights": self.weights[columns].astype(np.float32)}, folder / _WEIGHTS)
        if self.outside:
            write_analyses(folder / _OUTSIDE, self.outside)

    @classmethod
    def load(
        cls, folder: Path, is_ranker: bool, word_lexicon: WordLexicon | None, outside: Analyses
    ) -> SupervisedSegmenter:
        stored = load_file(folder / _WEIGHTS)
        weights = np.zeros(2 + _HASHER.n_features)
        weights[stored["columns"]] = stored["weights"]
        known = read_analyses(folder / _OUTSIDE) if (folder / _OUTSIDE).exists() else {}
        return cls(Generator.load(folder), weights, is_ranker, word_lexicon, known | outside)


def cross_validated_candidates(gold: Analyses, outside: Analyses) -> dict[str, Proposals]:
    """Each word's candidates from a generator that has not seen it, as a new word's will be."""
    words = sorted(gold)
    found: dict[str, Proposals] = {}
    progress = Progress("candidates", len(words))
    for fold in range(FOLDS):
        held_out = set(words[fold::FOLDS])
        generator = train_generator([pieces for word in words if word not in held_out for pieces in gold[word]])
        found |= {word: _candidates(word, generator, outside) for word in words[fold::FOLDS]}
        progress.update(len(found))
    return found


def fit_filter(design: sparse.csr_matrix, is_right: Array, sizes: Array, is_ranker: bool) -> Array:
    """Maximum likelihood with an L2 penalty. `sizes` are the numbers of candidates of the words, in order."""
    columns = np.union1d([0, 1], design.indices)
    # The generator's score is on a far larger scale than the counts, which would slow the optimiser.
    matrix = design[:, columns] @ sparse.diags(scale := np.where(columns < 2, 0.05, 1.0))
    starts, word_of = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    prior = np.where(columns == 0, 1 / scale, 0.0)
    penalty = L2 * scale**2

    def log_sums(scores: Array) -> Array:
        return np.logaddexp.reduceat(scores, starts)

    def loss(weights: Array) -> tuple[float, Array]:
        scores = matrix @ weights
        if is_ranker:
            right = np.where(is_right, scores, -np.inf)
            total, wanted = log_sums(scores), log_sums(right)
            value, errors = (total - wanted).sum(), np.exp(scores - total[word_of]) - np.exp(right - wanted[word_of])
        else:
            value, errors = np.logaddexp(0, np.where(is_right, -scores, scores)).sum(), special.expit(scores) - is_right
        pull = penalty * (weights - prior)
        return value + pull @ (weights - prior) / 2, matrix.T @ errors + pull

    weights = np.zeros(design.shape[1])
    weights[columns] = scale * optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return weights


def train_filter(
    candidates: dict[str, Proposals], gold: Analyses, is_ranker: bool, word_lexicon: WordLexicon | None
) -> Array:
    reachable = [word for word in candidates if any(pieces in candidates[word] for pieces in gold[word])]
    say(f"the candidates hold a gold segmentation for {len(reachable) / len(gold):.1%} of held-out words")
    words = reachable if is_ranker else list(candidates)
    if not words:
        return np.eye(1, 2 + _HASHER.n_features).ravel()
    is_right = np.array([pieces in gold[word] for word in words for pieces in candidates[word]])
    design = _design([candidates[word] for word in words], word_lexicon)
    return fit_filter(design, is_right, np.array([len(candidates[word]) for word in words]), is_ranker)


def train_supervised(
    gold: Analyses, outside: Analyses, is_ranker: bool, word_lexicon: WordLexicon | None
) -> SupervisedSegmenter:
    def propose() -> tuple[dict[str, Proposals], Generator]:
        """Most of the work, and the same for every kind of filter."""
        generator = train_generator([pieces for word in sorted(gold) for pieces in gold[word]])
        return cross_validated_candidates(gold, outside), generator

    candidates, generator = reused(propose, "candidates", repr(gold), repr(outside))
    weights = train_filter(candidates, gold, is_ranker, word_lexicon)
    return SupervisedSegmenter(generator, weights, is_ranker, word_lexicon, outside)
