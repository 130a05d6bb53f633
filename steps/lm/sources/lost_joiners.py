"""Mends a word list whose maker took the zero-width joiner for a space.

Older Malayalam text writes a chillu letter as consonant, virama and joiner. Cut at the joiner, such a word becomes
a misspelt twin of itself. Real words end in consonant and virama too, so the counts have to tell which is which.
"""

import heapq
import statistics
from collections import Counter

from utils.language import Language

JOINER = "\u200d"
# A list is taken as cut if most of this many of its commonest words with such a letter have a twin.
WITNESSES = 200
FEWEST_WITNESSES = 20
# A twin that is this many times commoner than cutting explains is a word in its own right.
REAL_WORD_EXCESS = 4


def mend_lost_joiners(counts: dict[str, float], language: Language, left_out: Counter[str]) -> dict[str, float]:
    """A list that was not cut comes back as it is."""
    letters = {old.removesuffix(JOINER): new for old, new in language.replace.items() if old.endswith(JOINER)}
    twins = {
        word: word.removesuffix(letter) + stump
        for stump, letter in letters.items()
        for word in counts
        if word.endswith(letter)
    }
    witnesses = heapq.nlargest(WITNESSES, twins, key=counts.__getitem__)
    ratios = [counts[twins[word]] / counts[word] for word in witnesses if twins[word] in counts]
    if len(witnesses) < FEWEST_WITNESSES or 2 * len(ratios) <= len(witnesses):
        return counts
    cut_per_whole, rarest = statistics.median(ratios), min(counts.values())

    mended = dict(counts)
    for stump, letter in letters.items():
        stems = [word.removesuffix(stump) for word in counts if word.endswith(stump)]
        cut_after = Counter(stem[-1:] for stem in stems)
        whole_after = Counter(word.removesuffix(letter)[-1:] for word in twins if word.endswith(letter))
        for stem in stems:
            # A rare word's right spelling may have missed the list, so words that end like it speak for it.
            is_usual = 2 * cut_per_whole * whole_after[stem[-1:]] > cut_after[stem[-1:]]
            whole = counts.get(stem + letter, rarest if is_usual else 0)
            if counts[stem + stump] <= REAL_WORD_EXCESS * cut_per_whole * whole:
                mended[stem + letter] = mended.get(stem + letter, 0) + mended.pop(stem + stump)
                left_out["spellings that had lost a joiner (counted with the right ones)"] += 1
    # What followed a joiner mostly starts with a doubled consonant, as no word does.
    viramas = {stump[-1] for stump in letters}
    tails = [word for word in mended if word[1:2] in viramas and word[0] == word[2:3]]
    left_out["ends of words that were cut at a joiner"] += len(tails)
    for word in tails:
        del mended[word]
    return mended
