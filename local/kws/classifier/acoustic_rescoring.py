"""Rescores a candidate on the network's outputs: the keyword is aligned in place of a decode's 1-best path.

The keyword pays its acoustic cost, and a cost for starting or ending where the lattice has no word boundary. It
saves the unigram costs of the words that it replaces. So it loses inside a longer word, and wins against several
short ones.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from local.kws.matching.patterns import Matches
from local.kws.matching.spellings import Spelling
from local.search.frame_store import DEFICIT_STEPS_PER_NAT
from local.search.index.one_best import (
    BOUNDARY,
    CONFIDENCE,
    COST,
    PDF_HIGH,
    PDF_LOW,
    STEPS_PER_NAT,
)
from local.search.index.store import Shard
from utils.arrays import Bytes, Doubles, Ints, Mask
from utils.kernel import kernel

# How many frames the alignment's ends may lie from the candidate's.
SLACK = 5
# A pdf that was not kept is taken to be this far behind the last that was.
UNKEPT_PENALTY = 1.0
MAX_BOUNDARY_COST = 6.0
FRAMES_IN_MEMORY = 1 << 20
# In these keys of detector.json, "rival" is the 1-best path: its unigram cost, and its mean negative log posterior.
MEASURES = (
    "gain", "start_boundary", "end_boundary", "inner_boundary", "rival_cost", "rival_doubt", "fit", "worst_phone",
    "first_phone", "last_phone",
)  # fmt: skip


def state_pdfs(spelt: Sequence[Spelling], pdfs: Ints) -> tuple[Ints, Ints]:
    """The pdfs that each state may use, and where each state's begin. A phone has two: its first frame, and the rest.

    A word's first phone may follow any phone, and silence may follow its last, if another word comes.
    """
    after_any = [[sorted(set(column)) for column in phone] for phone in pdfs.transpose(1, 2, 0).tolist()]
    table, states = pdfs.tolist(), list[list[int]]()
    for words in spelt:
        for number, word in enumerate(words):
            if number:
                states[-1] = states[-1] + after_any[0][0] + after_any[0][1]
            states += after_any[word[0]]
            states += [[pdf] for left, phone in pairwise(word) for pdf in table[left][phone]]
    return np.array([pdf for state in states for pdf in state], np.int64), np.cumsum([0, *map(len, states)])


def rescore_candidates(
    candidates: Matches, offsets: Ints, states: tuple[Ints, Ints], frames: Shard, decodes: Sequence[Shard]
) -> Doubles:
    """For each decode, a row of MEASURES for each candidate. `offsets` are the patterns'."""
    row = frames.utterance_at((candidates.start + candidates.end) // 2)
    first, stop = frames.frame_range(row)
    low, high = np.maximum(candidates.start - SLACK, first), np.minimum(candidates.end + SLACK, stop)
    high, measures = np.maximum(high, low + 1), np.zeros((len(decodes), len(row), len(MEASURES)))
    length, phones = (high - low).max(initial=0), np.diff(offsets).max(initial=0)
    work = (
        np.empty((length, 2 * phones)),
        np.empty((len(decodes), length)),
        np.empty(phones),
        np.empty((length, phones), np.bool_),
    )
    stored, unkept = (frames["best_pdfs"], frames["deficits"]), np.full(1 << 16, 255, np.uint8)
    for stretch in set((low // FRAMES_IN_MEMORY).tolist()):
        rows = np.flatnonzero(low // FRAMES_IN_MEMORY == stretch)
        # Each window begins a frame early, for the boundary before its first.
        windows = np.minimum(low[rows, None] + np.arange(-1, length), len(decodes[0]["track"]) - 1)
        tracks = np.stack([decode["track"].take(windows, axis=0) for decode in decodes], axis=1)
        _rescore(rows, *candidates[:3], low, high, offsets, *states, *stored, tracks, unkept, *work, measures)
        frames.release("best_pdfs")
        frames.release("deficits")
    return measures


@kernel
def _rescore(
    rows: Ints,
    patterns: Ints,
    starts: Ints,
    ends: Ints,
    lows: Ints,
    highs: Ints,
    offsets: Ints,
    pdfs: Ints,
    pdf_offsets: Ints,
    best_pdfs: Ints,
    deficits: Bytes,
    tracks: Bytes,
    stored: Bytes,
    fit: Doubles,
    one_bests: Doubles,
    score: Doubles,
    enters: Mask,
    measures: Doubles,
) -> None:
    for turn in range(len(rows)):
        row = rows[turn]
        pattern, low, length = patterns[row], lows[row], highs[row] - lows[row]
        first_state, phones = 2 * offsets[pattern], offsets[pattern + 1] - offsets[pattern]
        for t in range(length):
            for k in range(best_pdfs.shape[1]):
                stored[best_pdfs[low + t, k]] = deficits[low + t, k]
            floor = -(deficits[low + t, -1] / DEFICIT_STEPS_PER_NAT) - UNKEPT_PENALTY
            for n in range(len(one_bests)):
                pdf = tracks[turn, n, t + 1, PDF_LOW] + 256 * tracks[turn, n, t + 1, PDF_HIGH]
                one_bests[n, t] = max(-(stored[pdf] / DEFICIT_STEPS_PER_NAT), floor)
            for state in range(2 * phones):
                least = np.uint8(255)
                for at in range(pdf_offsets[first_state + state], pdf_offsets[first_state + state + 1]):
                    least = min(least, stored[pdfs[at]])
                fit[t, state] = max(floor, -(least / DEFICIT_STEPS_PER_NAT))
            for k in range(best_pdfs.shape[1]):
                stored[best_pdfs[low + t, k]] = 255
        start, end = starts[row] - low, ends[row] - low
        for n in range(len(one_bests)):
            _align(
                fit, one_bests[n], tracks[turn, n][: length + 1], start, end, score[:phones], enters, measures[n, row]
            )


def _align(
    fit: Doubles,
    one_best: Doubles,
    track: Bytes,
    start: int,
    end: int,
    score: Doubles,
    enters: Mask,
    measures: Doubles,
) -> None:
    """Viterbi. `track` begins a frame early, for the boundary before the first."""
    length, phones = len(track) - 1, len(score)
    for k in range(phones):
        score[k] = -np.inf
    best, last = -np.inf, -1
    for t in range(length):
        saved = track[t + 1, COST] / STEPS_PER_NAT - one_best[t]
        opening = -min(track[t, BOUNDARY] / STEPS_PER_NAT, MAX_BOUNDARY_COST) if t <= start + SLACK else -np.inf
        for k in range(phones - 1, -1, -1):
            entering, staying = (score[k - 1] if k else opening) + fit[t, 2 * k], score[k] + fit[t, 2 * k + 1]
            enters[t, k], score[k] = entering >= staying, max(entering, staying) + saved
        closed = score[phones - 1] - min(track[t + 1, BOUNDARY] / STEPS_PER_NAT, MAX_BOUNDARY_COST)
        if t + 1 >= min(end - SLACK, length) and closed > best:
            best, last = closed, t
    if last < 0:
        measures[0] = -np.inf
        return

    t, k = last, phones - 1
    gain = phone_gain = worst = last_gain = first_gain = total_fit = cost = uncertainty = 0.0
    inner = 255.0
    while k >= 0:
        own = fit[t, 2 * k + (not enters[t, k])]
        phone_gain, total_fit = phone_gain + own - one_best[t], total_fit + own
        cost, uncertainty = cost + track[t + 1, COST], uncertainty + track[t + 1, CONFIDENCE]
        if enters[t, k]:
            last_gain = phone_gain if k == phones - 1 else last_gain
            inner = min(inner, track[t, BOUNDARY]) if k else inner
            gain, worst, first_gain, phone_gain, k = gain + phone_gain, min(worst, phone_gain), phone_gain, 0.0, k - 1
        t -= 1
    frames, nat = last - t, 1 / STEPS_PER_NAT
    measures[0], measures[1], measures[2] = gain, nat * track[t + 1, BOUNDARY], nat * track[last + 1, BOUNDARY]
    measures[3], measures[4], measures[5] = nat * inner, nat * cost, nat * uncertainty / frames
    measures[6], measures[7], measures[8], measures[9] = total_fit / frames, worst, first_gain, last_gain
