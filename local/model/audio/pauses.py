"""Cuts a stream of audio into segments at its pauses, with a minute of it in memory."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from utils.arrays import Doubles, Mask
from utils.audio import Samples

Span = tuple[int, int]

# Lengths are in hops. A hop is one output frame, so that where a cut falls moves no frame.
HOP_SECONDS = 0.03
WINDOW = 2000
# A recording of up to 20 s is taken for one utterance, unless it has a long pause.
CLIP, PAUSE_IN_CLIP = 667, 40
PAUSE = 12
# A segment over 10 s is cut at a short pause too, and one over 20 s wherever it is quietest.
LONG, SHORT_PAUSE, LONGEST = 333, 5, 667
SHORTEST = 33
# A pause is judged against the peak of this much on each side, and this much stays around anything audible.
AROUND, MARGIN = 50, 33
BELOW_PEAK_DB, ABOVE_FLOOR_DB, SILENT_DB = 25.0, 4.0, -85.0
# What is this far above anything near it that lasts is a click, and no peak of speech.
CLICK_DB = 24.0


def levels_of(samples: Samples, hop: int) -> Doubles:
    """Decibels below full scale. Differences between samples leave out hum and rumble."""
    changes = np.diff(samples[: len(samples) // hop * hop].reshape(-1, hop), axis=1)
    levels: Doubles = 10 * np.log10(np.einsum("hs,hs->h", changes, changes).astype(float) / hop + 1e-12)
    return levels


def _nearby_maximum(values: Doubles, reach: int) -> Doubles:
    return np.asarray(sliding_window_view(np.pad(values, reach, mode="edge"), 2 * reach + 1).max(axis=1))


def _runs(marks: Mask) -> list[Span]:
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _divide(levels: Doubles, pauses: list[Span], span: Span, is_clip: bool) -> list[Span]:
    """Cut at the longest pause, for as long as one is long enough."""
    start, end = span
    needed = PAUSE_IN_CLIP if is_clip else SHORT_PAUSE if end - start > LONG else PAUSE
    inner = [(a, b) for a, b in pauses if start < a and b < end and start + SHORTEST <= (a + b) // 2 <= end - SHORTEST]
    first, last = max(inner, key=lambda pause: pause[1] - pause[0], default=(0, 0))
    if last - first >= needed:
        # An echo dies away, so its pause is quietest at the end. Weak consonants lie just outside speech.
        first, last = first + 2, last - 2
        quiet = np.flatnonzero(levels[first:last] <= levels[first:last].min() + 6)
        cut = first + int(quiet[len(quiet) // 2])
    elif end - start > LONGEST:
        first, last = start + LONG // 2, end - LONG // 2
        cut = first + 1 + int(np.convolve(levels[first:last], np.ones(3), "valid").argmin())
    else:
        return [span]
    return _divide(levels, pauses, (start, cut), is_clip) + _divide(levels, pauses, (cut, end), is_clip)


def speech_spans(levels: Doubles, is_clip: bool) -> list[Span]:
    """Only what is far from anything above the noise is left out, so a quiet speaker beside a loud one stays."""
    if not len(levels):
        return []
    audible_from = max(float(np.quantile(levels, 0.05)) + ABOVE_FLOOR_DB, SILENT_DB)
    sustained = _nearby_maximum(-_nearby_maximum(-levels, 2), AROUND)
    peaks = _nearby_maximum(np.where(levels > sustained + CLICK_DB, sustained, levels), AROUND)
    pauses = _runs(levels < np.maximum(peaks - BELOW_PEAK_DB, audible_from))
    stretches = _runs(_nearby_maximum(levels, MARGIN) >= audible_from)
    spans = [span for stretch in stretches for span in _divide(levels, pauses, stretch, is_clip)]
    if is_clip:
        return spans
    # Digital silence, as between joined clips, is a sound that training has hardly heard.
    sounding = [start + np.flatnonzero(levels[start:end] >= SILENT_DB) for start, end in spans]
    return [(int(hops[0]), int(hops[-1]) + 1) for hops in sounding if len(hops)]


def split_at_pauses(blocks: Iterable[Samples], rate: int, whole_clips: bool = False) -> Iterator[tuple[float, Samples]]:
    """Each segment's start in seconds, and its samples. With `whole_clips`, a clip with any sound is left as it is."""
    hop = round(HOP_SECONDS * rate)
    pending, passed = np.zeros(0, np.float32), 0
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) > WINDOW * hop:
            spans = speech_spans(levels_of(pending[: WINDOW * hop], hop), is_clip=False)
            # Near the window's end, what follows could still move a cut.
            settled = min([WINDOW - 2 * AROUND, *(start for start, end in spans if end > WINDOW - 2 * AROUND)])
            for start, end in spans:
                if end <= settled:
                    yield (passed + start) * hop / rate, pending[start * hop : end * hop].copy()
            pending, passed = pending[settled * hop :], passed + settled
    levels = levels_of(pending, hop)
    is_clip = not passed and len(levels) <= CLIP
    spans = speech_spans(levels, is_clip)
    for start, end in [(0, len(levels))] if spans and is_clip and whole_clips else spans:
        yield (passed + start) * hop / rate, pending[start * hop : end * hop if end < len(levels) else None].copy()
