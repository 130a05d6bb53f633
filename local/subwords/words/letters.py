"""Where a word may be cut, and how its pieces are written."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Protocol

import regex

from utils.words import CONTINUES, as_token

Segmentation = tuple[str, ...]

# A grapheme cluster, which holds an Indic conjunct together, with the few spacing marks that Unicode leaves out of it.
_LETTER = regex.compile(r"\X(?:(?=\p{M})\X)*")
_FIRST_MARK = "\u0300"


class Segmenter(Protocol):
    def segment(self, words: Sequence[str], n: int = 1) -> list[list[Segmentation]]:
        """For each normalised word, from 1 to n ways to cut it, best first. The pieces of each spell the word."""


def letters(word: str) -> list[str]:
    """The smallest pieces of a word: each letter with its combining marks."""
    return list(word) if max(word, default="") < _FIRST_MARK else _LETTER.findall(word)


def offsets(pieces: Iterable[Sequence[object]]) -> list[int]:
    """Where each piece starts, and where the last one ends."""
    return list(accumulate(map(len, pieces), initial=0))


def cut(word: str, positions: Iterable[int]) -> Segmentation:
    """Cut a word at these character offsets. A cut inside a letter moves to the letter's end."""
    edges = offsets(letters(word))
    kept = {next(edge for edge in edges if edge >= position) for position in positions} | {0, len(word)}
    return tuple(word[start:end] for start, end in pairwise(sorted(kept)))


def mark(pieces: Sequence[str]) -> Segmentation:
    """A word's pieces as units of a lexicon: all but the last say that the word goes on."""
    return (*[piece + CONTINUES for piece in pieces[:-1]], *pieces[-1:])


def spelt_units(pieces: Sequence[str]) -> Segmentation:
    """The same for pieces of a spelling, in which + may be a letter."""
    return mark([as_token(piece) for piece in pieces])


def unmark(unit: str) -> str:
    return unit.removesuffix(CONTINUES)
