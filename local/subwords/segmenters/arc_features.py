"""What weights the generator's arcs: hashed features of a morph, and of the letters around its start.

A word is two rows of positive numbers: its letters, and whether each is a vowel.
A feature is a row of the weight table.
"""

import numpy as np
from numba import njit

from utils.arrays import Array

LONGEST_MORPH = 20
MAX_FEATURES = 64
_CONTEXT = 7
# Letters to the left and right of a cut, and how many of each count as themselves and not as vowel or consonant.
_PATTERNS = np.array([
    (2, 2, 0, 0), (4, 3, 0, 0), (12, 1, 0, 0), (1, 12, 0, 0), (3, 1, 0, 1), (3, 2, 0, 2), (4, 3, 0, 3),
    (1, 3, 1, 0), (2, 3, 2, 0), (3, 4, 3, 0), (3, 3, 1, 1), (12, 2, 0, 2), (2, 12, 2, 0), (12, 4, 0, 4),
])  # fmt: skip
# Letters before and after a known morph.
_NEIGHBOURS = np.array([(0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (2, 0), (3, 0), (1, 1)])


@njit(cache=True)
def mix(state: int, value: int) -> int:
    """One step of a 63-bit hash."""
    mixed = (np.uint64(state) + np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(0x632BE59BD9B4E019)
    return int(np.int64((mixed ^ (mixed >> np.uint64(29))) >> np.uint64(1)))


@njit(cache=True)
def span_key(state: int, row: Array, start: int, end: int) -> int:
    """Hash a span. One that passes an edge of the word includes that edge."""
    for index in range(max(start, -1), min(end, len(row) + 1)):
        state = mix(state, row[index] if 0 <= index < len(row) else 0)
    return state


@njit(cache=True)
def _bucket(count: int) -> int:
    return count if count < 4 else int(np.log2(count)) + 2


@njit(cache=True)
def cut_features(word: Array, position: int, keys: Array) -> int:
    """Fill `keys` with the features of a morph's starting here, and return their number."""
    spelling, classes = word[0], word[1]
    size = 0
    for left in range(min(_CONTEXT, position + 1) + 1):
        key = span_key(mix(1, left), spelling, position - left, position)
        for right in range(min(_CONTEXT - left, len(spelling) - position + 1) + 1):
            keys[size] = key
            size += 1
            key = span_key(key, spelling, position + right, position + right + 1)
    for shift in (-4, -3, 1, 2):
        keys[size] = span_key(mix(100, shift), spelling, position + shift, position + shift + 2)
        size += 1
    for index, (left, right, exact_left, exact_right) in enumerate(_PATTERNS):
        key = span_key(mix(200, index), classes, position - left, position - exact_left)
        key = span_key(mix(key, 0), spelling, position - exact_left, position + exact_right)
        keys[size] = span_key(key, classes, position + exact_right, position + right)
        size += 1
    return size


@njit(cache=True)
def morph_features(word: Array, start: int, end: int, morphs: Array, counts: Array, keys: Array) -> int:
    """The same for a morph. `morphs` are the known morphs' sorted keys, and `counts` their uses in each role."""
    spelling, classes = word[0], word[1]
    morph = span_key(0, spelling, start, end)
    known = min(np.searchsorted(morphs, morph), len(morphs) - 1)
    total = counts[known].sum() if morphs[known] == morph else 0
    place = (start == 0) + 2 * (end == len(spelling))
    keys[0] = mix(mix(mix(300, place), end - start), _bucket(total))
    keys[1] = span_key(mix(400, min(total, 1)), classes, start, end)
    keys[2] = span_key(mix(500, min(total, 1)), spelling, max(start, end - 2), end)
    keys[3] = span_key(mix(600, min(total, 1)), spelling, start, min(end, start + 2))
    # Stems often differ only in their vowels.
    skeleton = 700
    for index in range(start, end):
        skeleton = mix(skeleton, spelling[index] if classes[index] == 1 else 0)
    keys[4] = skeleton
    size = 5 if end - start < 8 else 4
    if total:
        keys[size] = mix(mix(mix(800, _bucket(counts[known, 0])), _bucket(counts[known, 1])), _bucket(counts[known, 2]))
        size += 1
        for index, (before, after) in enumerate(_NEIGHBOURS):
            keys[size] = span_key(mix(900, index), spelling, start - before, end + after)
            size += 1
    return size
