"""Learns how a decode confuses phones, by aligning its phone networks to the reference."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from local.kws.matching.fuzzy import Confusions
from local.search.index.confusion_network import CODE_BITS, CODE_MASK, POSTERIOR_OF_CODE
from local.search.index.store import Index
from local.search.nist.formats import Lexeme
from utils.arrays import Doubles, Floats, Ints
from utils.kernel import kernel

ROUNDS = 2
# Pseudo-counts, which smooth the rare phones.
CORRECT_COUNT, ANY_COUNT, DELETION_COUNT = 5.0, 2.0, 0.5
# An alignment's memory grows with the square of its length, so a longer utterance is aligned in pieces.
WORDS_PER_PIECE = 200


def learn_confusions(index: Index, lexemes: Sequence[Lexeme], phones_of: Mapping[str, Sequence[int]]) -> Confusions:
    """An utterance, or a piece of a long one, is left out if it has a word that `phones_of` lacks."""
    size, pairs = len(index.symbols("phones")), list(_pieces(index, lexemes, phones_of))
    counts, deletions = np.zeros((size, size)), np.zeros(size)
    prior = np.bincount([phone for _, reference in pairs for phone in reference], minlength=size) + 1.0
    prior /= prior.sum()

    def estimate() -> Confusions:
        smoothed = counts + CORRECT_COUNT * np.eye(size) + ANY_COUNT * prior
        smoothed[:, 0] += ANY_COUNT / 10
        tables = smoothed / smoothed.sum(axis=1, keepdims=True), (deletions + DELETION_COUNT) / smoothed.sum(), prior
        return Confusions(*(table.astype(np.float32) for table in tables))

    for _ in range(ROUNDS):
        confusions = estimate()
        counts[:], deletions[:] = 0, 0
        for (entries, offsets), reference in pairs:
            bins = np.zeros((len(offsets) - 1, size))
            rows = np.repeat(np.arange(len(bins)), np.diff(offsets))
            bins[rows, entries >> CODE_BITS] = POSTERIOR_OF_CODE[entries & CODE_MASK]
            logs = (np.log(bins @ confusions.substitution), np.log(confusions.deletion))
            shape = (len(bins) + 1, len(reference) + 1)
            _count(bins, *logs, reference, counts, deletions, np.full(shape, -np.inf), np.zeros(shape, np.int64))
    return estimate()


def _pieces(
    index: Index, lexemes: Sequence[Lexeme], phones_of: Mapping[str, Sequence[int]]
) -> Iterator[tuple[tuple[Ints, Ints], Ints]]:
    """Each piece's bins, and the phones that were said in it."""

    def middle(lexeme: Lexeme) -> float:
        return (lexeme.start + lexeme.end) / 2

    by_side: dict[tuple[bytes, int], list[Lexeme]] = {}
    for lexeme in sorted(lexemes, key=middle):
        by_side.setdefault((lexeme.recording.encode(), lexeme.channel), []).append(lexeme)
    for shard in index.shards:
        network = shard.network("phones")
        bounds = np.searchsorted(network.starts, shard["first_frames"])
        places = zip(shard["recordings"], shard["channels"], shard["offsets"], shard["durations"], strict=True)
        for row, (recording, channel, offset, seconds) in enumerate(places):
            side = by_side.get((recording, channel), [])
            first, stop = (bisect_right(side, time, key=middle) for time in (offset, offset + seconds))
            pieces = [side[at : min(at + WORDS_PER_PIECE, stop)] for at in range(first, stop, WORDS_PER_PIECE)]
            frames = [shard["first_frames"][row] + (p[0].start - offset) / shard.frame_seconds for p in pieces[1:]]
            cuts = bounds[row] + np.searchsorted(network.starts[bounds[row] : bounds[row + 1]], np.rint(frames))
            for piece, bins in zip(pieces, pairwise([bounds[row], *cuts, bounds[row + 1]]), strict=False):
                if all(lexeme.word in phones_of for lexeme in piece):
                    entries, offsets, *_ = network.bins(*bins)
                    reference = np.array([phone for lexeme in piece for phone in phones_of[lexeme.word]])
                    yield (entries.astype(np.int64), offsets.astype(np.int64)), reference


@kernel
def _count(
    bins: Doubles,
    log_emission: Doubles,
    log_deletion: Floats,
    reference: Ints,
    counts: Doubles,
    deletions: Doubles,
    score: Doubles,
    moves: Ints,
) -> None:
    """Add the counts of the best alignment, in which a bin holds a phone that was said or is an insertion."""
    score[0, 0] = 0
    for b in range(len(bins) + 1):
        for k in range(len(reference) + 1):
            if b and score[b - 1, k] + log_emission[b - 1, 0] > score[b, k]:
                score[b, k], moves[b, k] = score[b - 1, k] + log_emission[b - 1, 0], 1
            if k and score[b, k - 1] + log_deletion[reference[k - 1]] > score[b, k]:
                score[b, k], moves[b, k] = score[b, k - 1] + log_deletion[reference[k - 1]], 2
            if b and k and score[b - 1, k - 1] + log_emission[b - 1, reference[k - 1]] > score[b, k]:
                score[b, k], moves[b, k] = score[b - 1, k - 1] + log_emission[b - 1, reference[k - 1]], 3
    b, k = len(bins), len(reference)
    while b or k:
        takes_bin, takes_phone = moves[b, k] & 1, moves[b, k] >> 1
        b, k = b - takes_bin, k - takes_phone
        for symbol in range(bins.shape[1] if takes_bin else 0):
            counts[symbol, reference[k] if takes_phone else 0] += bins[b, symbol]
        if not takes_bin:
            deletions[reference[k]] += 1
