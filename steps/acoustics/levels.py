"""Networks read filter banks as they are, so a recording far quieter than their training data is raised."""

from collections.abc import Sequence

import numpy as np

from utils.audio import Samples
from utils.data.perturb import LOUDNESS_RANGE

MOST_GAIN = 100.0
HOP_SECONDS = 0.005
# Speech keeps up its level for this many hops, or this share of them, and its peaks are at most so many times higher.
SUSTAINED_HOPS, SUSTAINED_SHARE, CREST = 30, 0.02, 4.0
# A knock dies away within this many hops.
RINGING_HOPS = 12


def _hop_peaks(samples: Samples, hop: int) -> Samples:
    return np.maximum.reduceat(np.abs(samples), np.arange(0, len(samples), hop)) if len(samples) else samples


def levelled(utterances: Sequence[Samples], rate: int, wanted_peak: float) -> Sequence[Samples]:
    """One gain for a recording's utterances, so that a rustle between its sentences stays faint.

    Clicks and knocks don't count, and where they would be raised too they are turned down instead.
    """
    hop = round(HOP_SECONDS * rate)
    peaks = [_hop_peaks(samples, hop) for samples in utterances]
    ranked = np.sort(joined := np.concatenate(peaks))
    if len(ranked) < 2 * SUSTAINED_HOPS:
        return utterances
    sustained = ranked[-max(SUSTAINED_HOPS, round(SUSTAINED_SHARE * len(ranked)))]
    is_noise = np.convolve(joined > CREST * sustained, np.ones(2 * RINGING_HOPS + 1), "same") > 0
    peak = float(joined[~is_noise].max(initial=sustained))
    # Training has heard copies that are this much quieter.
    if not 0 < peak < wanted_peak * 2 ** LOUDNESS_RANGE[0]:
        return utterances
    gain = min(MOST_GAIN, wanted_peak / peak)
    results = []
    for samples, its_peaks in zip(utterances, peaks, strict=True):
        gains = np.where(its_peaks > peak, 0, gain).astype(np.float32)
        results.append(samples * np.repeat(gains, hop)[: len(samples)])
    return results
