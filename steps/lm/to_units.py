#!/usr/bin/env python3
"""A source of words becomes a source of subword units."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from steps.lm.sources.folder import GAP, WORDS_PER_SENTENCE, Source, summarise, write_sentences
from utils.errors import UserError
from utils.files import numbered_lines
from utils.offload import as_job
from utils.step import Output, step
from utils.words import NON_WORDS

# Bounds the pseudo-text of a list whose counts span many orders of magnitude.
MAX_MEAN_REPEATS = 5
TEMPER = 0.5


@step()
@as_job(mem="4G")
def to_units(table: Path, source: Path, out: Output, *, temper: float = TEMPER) -> str:
    """Rewrite a source folder in subword units.

    A word list becomes text in which its words follow each other at random, so that the units' n-grams learn how
    words begin and end as well as their insides.

    table: lines of a word and its units; of a word's several lines, the first counts
    source: a source folder; no n-gram reaches across a word that the table lacks
    out: the source folder of units
    temper: a listed word occurs in proportion to its count to this power: 0 gives each word once
    """
    if not 0 <= temper <= 1:
        raise UserError("--temper must be between 0 and 1")
    return rewrite_source(_read_units(table), source, out, temper)


def rewrite_source(units: Mapping[str, str], source: Path, out: Path, temper: float = TEMPER) -> str:
    """`units` has each word's units, with spaces between them."""
    words, units = Source.load(source), {**units, **{tag: tag for tag in NON_WORDS}}
    counts = words.counts()
    known = [word for word in counts if word in units]
    if NON_WORDS.issuperset(known):
        raise UserError(f"none of the words of {source} has any units")
    if words.kind == "counts":
        result = write_sentences(out, "text", _pseudo_text([(units[w], counts[w] ** temper) for w in known]))
    else:
        rewritten = (" ".join([units.get(word, GAP) for word in sentence.split()]) for sentence in words.sentences())
        result = write_sentences(out, words.kind, rewritten)
    return summarise(result, Counter({"distinct words that the table lacks": len(counts) - len(known)}))


def _read_units(table: Path) -> dict[str, str]:
    units: dict[str, str] = {}
    for number, line in numbered_lines(table):
        word, *parts = line.split()
        if not parts:
            raise UserError(f"{table}:{number}: the word {word} has no units")
        units.setdefault(word, " ".join(parts))
    return units


def _pseudo_text(weighted: Sequence[tuple[str, float]]) -> Iterator[str]:
    weights = [weight for _, weight in weighted]
    least = max(min(weights), sum(weights) / (MAX_MEAN_REPEATS * len(weights)))
    words = [word for word, weight in weighted for _ in range(max(1, round(weight / least)))]
    random.Random(0).shuffle(words)
    return (" ".join(words[start : start + WORDS_PER_SENTENCE]) for start in range(0, len(words), WORDS_PER_SENTENCE))


if __name__ == "__main__":
    to_units.main()
