"""Which channels have a speaker of their own, and when: an interview with a microphone each, or a call's two sides.

One sound in two channels, however it is panned, delayed or turned over, has much the same ratio between them in every
band and moment. Two sounds lie in different bands and moments, so each channel leads where its own energy is.
"""

from collections.abc import Iterable, Iterator
from itertools import combinations, groupby

import numpy as np
lazy import scipy.fft
lazy from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from utils.arrays import Doubles, Mask
from utils.media.decoder import Block, Samples

# A whole number of samples at every usual rate, and 25 Hz between the spectrum's bins. Lengths below are in hops.
HOP_SECONDS = 0.04
BAND_EDGES = np.geomspace(8, 140, 17).round().astype(int)
WINDOW, SHORTEST_TURN, MARGIN, SHORTEST_GAP = 9, 20, 25, 7
ABOVE_FLOOR_DB, BELOW_PEAK_DB = 10.0, 40.0
# The sum of two channels' leads: at one moment if both speak, and each at its best if both ever do.
OVERLAP_DB, APART_DB = 10.0, 14.0
LARGEST_LEAD_DB = 20.0
# A sound in the middle goes to the first channel.
FIRST_CHANNEL_DB = 3.0


def _band_powers(blocks: Iterable[Block]) -> Iterator[Samples]:
    """By channel, hop and band."""
    for (rate, channels), run in groupby(blocks, lambda block: (block.rate, len(block.samples))):
        hop, pending = round(HOP_SECONDS * rate), np.zeros((channels, 0), np.float32)
        window = np.hanning(hop).astype(np.float32) / hop
        for block in run:
            pending = np.hstack([pending, block.samples])
            whole = pending.shape[1] // hop
            frames, pending = pending[:, : whole * hop].reshape(channels, whole, hop), pending[:, whole * hop :]
            spectra = scipy.fft.rfft(frames * window)[..., : BAND_EDGES[-1]]
            powers = np.zeros((channels, whole, BAND_EDGES[-1]), np.float32)
            powers[..., : spectra.shape[-1]] = np.abs(spectra) ** 2
            yield np.add.reduceat(powers, BAND_EDGES[:-1], axis=-1) + np.float32(1e-12)


def _around(values: Samples) -> Doubles:
    return np.convolve(np.pad(values.sum(axis=1, dtype=float), WINDOW // 2), np.ones(WINDOW), "valid")


def _sounding(powers: Samples) -> Mask:
    levels = 10 * np.log10(powers.sum(axis=1))
    floor, peak = np.quantile(levels, 0.05), np.sort(levels)[-SHORTEST_TURN // 2]
    return np.asarray(10 * np.log10(_around(powers) / WINDOW) > max(floor + ABOVE_FLOOR_DB, peak - BELOW_PEAK_DB))


def _lead(powers: Samples, other: Samples) -> Doubles:
    """How much louder a channel is than another, in the bands and moments that hold its energy."""
    return _around(powers * 10 * np.log10(powers / other)) / _around(powers)


def _best(leads: Doubles) -> float:
    """What a channel reaches for at least a short turn."""
    rank = max(SHORTEST_TURN, len(leads) // 200)
    return min(float(np.sort(leads)[-rank]), LARGEST_LEAD_DB) if len(leads) >= rank else -np.inf


def own_speech(blocks: Iterable[Block]) -> dict[int, Mask]:
    """For each channel that has its own speaker, the hops to listen to. Empty unless there are two or more."""
    pieces = list(_band_powers(blocks))
    if sum(piece.shape[1] for piece in pieces) < SHORTEST_TURN:
        return {}
    channels = range(max(map(len, pieces)))
    powers = [np.vstack([piece[min(channel, len(piece) - 1)] for piece in pieces]) for channel in channels]
    sounding = list(map(_sounding, powers))
    losses: dict[tuple[int, int], Mask] = {}
    for a, b in combinations(channels, 2):
        lead_a, lead_b = _lead(powers[a], powers[b]), _lead(powers[b], powers[a])
        best_a, best_b = _best(lead_a[sounding[a]]), _best(lead_b[sounding[b]])
        if best_a + best_b > APART_DB:
            is_one_sound = (lead_a + lead_b < OVERLAP_DB) & sounding[a] & sounding[b]
            is_a = uniform_filter1d(lead_a - lead_b, WINDOW) > best_a - best_b - 2 * FIRST_CHANNEL_DB
            losses[a, b], losses[b, a] = is_one_sound & ~is_a, is_one_sound & is_a
    chosen: list[int] = []
    for channel in sorted({a for a, _ in losses}):
        if all((other, channel) in losses for other in chosen):
            chosen.append(channel)
    heard = {}
    for channel in chosen:
        is_another_voice = np.any([losses[channel, other] for other in chosen if other != channel], axis=0)
        near_own = maximum_filter1d(sounding[channel] & ~is_another_voice, MARGIN) & ~is_another_voice
        whole = minimum_filter1d(maximum_filter1d(near_own, SHORTEST_GAP), SHORTEST_GAP)
        heard[channel + 1] = maximum_filter1d(minimum_filter1d(whole, WINDOW + 2), WINDOW + 2)
    return heard if len(heard) > 1 else {}


def only_during(marks: Mask, pieces: Iterable[Samples], rate: int) -> Iterator[Samples]:
    """Silences a channel where it holds another's voice, so that no word is written twice."""
    passed, gains = 0, marks.astype(np.float32)
    for piece in pieces:
        hops = (passed + np.arange(len(piece))) / (HOP_SECONDS * rate) - 0.5
        passed += len(piece)
        yield piece * np.interp(hops, np.arange(len(gains)), gains).astype(np.float32)
