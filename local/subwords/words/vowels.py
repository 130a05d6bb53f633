"""Tells vowels from consonants by how they alternate, for any alphabet or phone set."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise


def guess_vowels(words: Iterable[Sequence[str]]) -> set[str]:
    """Sukhotin's algorithm: the next vowel is the symbol that most prefers the company of consonants."""
    neighbours: dict[str, Counter[str]] = defaultdict(Counter)
    for (left, right), count in Counter(pair for word in words for pair in pairwise(word)).items():
        if left != right:
            neighbours[left][right] += count
            neighbours[right][left] += count
    preference = {symbol: counts.total() for symbol, counts in sorted(neighbours.items())}
    vowels = set()
    while preference and preference[vowel := max(preference, key=preference.__getitem__)] > 0:
        vowels.add(vowel)
        preference = {symbol: value - 2 * neighbours[symbol][vowel] for symbol, value in preference.items()}
        del preference[vowel]
    return vowels
