#!/usr/bin/env python3
"""A source of words becomes a source of subword units."""

import random
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from steps.lm.sources.folder import GAP, WORDS_PER_SENTENCE, Source, summarise, write_sentences
from utils.errors import UserError
from utils.files import numbered_lines
from utils.offload import as_job
from utils.step import Output, step
from utils.words import NON_WORDS

# Bounds the pseudo-text of a list whose counts span many orders of magnitude.
MAX_MEAN_REPEATS = 5


@step()
@as_job(mem="4G")
def to_units(table: Path, source: Path, out: Output, *, temper: float = 0.5) -> str:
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
    units = _read_units(table)
    words = Source.load(source)
    counts = words.counts()
    known = {word: count for word, count in counts.items() if word in units}
    if not known.keys() - NON_WORDS:
        raise UserError(f"{table} has none of the words of {source}")
    sentences = _pseudo_text(known, temper) if words.kind == "counts" else words.sentences()
    rewritten = (" ".join([units.get(word, GAP) for word in sentence.split()]) for sentence in sentences)
    result = write_sentences(out, "text" if words.kind == "counts" else words.kind, rewritten)
    return summarise(result, Counter({"distinct words that the table lacks": len(counts) - len(known)}))


def _read_units(table: Path) -> dict[str, str]:
    units = {tag: tag for tag in NON_WORDS}
    for number, line in numbered_lines(table):
        word, *parts = line.split()
        if not parts:
            raise UserError(f"{table}:{number}: the word {word} has no units")
        units.setdefault(word, " ".join(parts))
    return units


def _pseudo_text(counts: Mapping[str, int], temper: float) -> Iterator[str]:
    tempered = {word: count**temper for word, count in counts.items()}
    unit = max(min(tempered.values()), sum(tempered.values()) / (MAX_MEAN_REPEATS * len(tempered)))
    words = [word for word, weight in tempered.items() for _ in range(max(1, round(weight / unit)))]
    random.Random(0).shuffle(words)
    return (" ".join(words[start : start + WORDS_PER_SENTENCE]) for start in range(0, len(words), WORDS_PER_SENTENCE))


if __name__ == "__main__":
    to_units.main()
