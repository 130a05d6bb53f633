"""The first monophones, one Gaussian a state, by annealed Baum-Welch.

Viterbi training commits to its first, even alignment, and on fast or reverberant speech stays close to it. Summing over
all alignments, with the acoustic scale raised gradually, does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from utils.arrays import Floats

STATES = 3
SILENCE_ROW = 0  # silence has a single state here
ACOUSTIC_SCALES = np.geomspace(0.05, 0.3, 20)
TIED_ITERATIONS = 6  # a phone's states start out as one
PAUSE_WEIGHT = 0.05
PRIOR_FRAMES = 10.0  # draws rare states towards the mean of all speech
NEGLIGIBLE = 1e-280


@dataclass(frozen=True)
class Gaussians:
    means: Floats
    variances: Floats

    def weights(self) -> Floats:
        """Log-likelihoods are these times a frame's (1, x, x squared)."""
        constants = -0.5 * (self.means**2 / self.variances + np.log(self.variances)).sum(axis=1, keepdims=True)
        return np.hstack([constants, self.means / self.variances, -0.5 / self.variances])

    def kaldi_text(self, rows: list[int]) -> str:
        """With these rows as its pdfs."""
        lines = [f"<DIMENSION> {self.means.shape[1]} <NUMPDFS> {len(rows)}"]
        for row in rows:
            precisions = 1 / self.variances[row]
            means, inverses = (" ".join(map(str, values)) for values in (self.means[row] * precisions, precisions))
            lines.append(f"<DiagGMM> <WEIGHTS> [ 1 ] <MEANS_INVVARS> [ {means} ] <INV_VARS> [ {inverses} ] </DiagGMM>")
        return "\n".join(lines) + "\n"


def state_row(phone: int, state: int) -> int:
    return phone * STATES + state


def state_chain(words: Sequence[Sequence[int]]) -> NDArray[np.int64]:
    """The rows of an utterance's states in order, with a silence, which may be skipped, around every word."""
    rows = [SILENCE_ROW]
    for phones in words:
        rows += [*(state_row(phone, state) for phone in phones for state in range(STATES)), SILENCE_ROW]
    return np.array(rows)


@numba.njit(cache=True, fastmath=True)
def occupancies(likelihoods: Floats, chain: NDArray[np.int64]) -> Floats:
    """Each row's posterior at each frame, or all zeros if the chain does not fit."""
    frames, length = len(likelihoods), len(chain)
    enter, skip = np.ones(length + 2), np.zeros(length + 2)
    for position in range(2, length):
        skip[position] = chain[position - 1] == SILENCE_ROW
        if chain[position] == SILENCE_ROW and position < length - 1:
            enter[position] = PAUSE_WEIGHT
    # Two columns of zeros on the left spare the loops their edge cases.
    forward = np.zeros((frames, length + 2))
    forward[0, 2], forward[0, 3] = likelihoods[0, chain[0]], likelihoods[0, chain[1]]
    for frame in range(1, frames):
        before, now = forward[frame - 1], forward[frame]
        scale = 1 / max(before.sum(), NEGLIGIBLE)
        for position in range(length):
            mass = before[position + 2] + enter[position] * before[position + 1] + skip[position] * before[position]
            mass *= scale * likelihoods[frame, chain[position]]
            now[position + 2] = mass if mass > NEGLIGIBLE else 0.0
    posteriors = np.zeros_like(likelihoods)
    backward, emitted = np.zeros(length), np.zeros(length + 2)
    backward[-2:] = 1
    for frame in range(frames - 1, -1, -1):
        total = 0.0
        for position in range(length):
            total += forward[frame, position + 2] * backward[position]
        if total < NEGLIGIBLE:
            return np.zeros_like(likelihoods)
        scale = 1 / total
        for position in range(length):
            share = forward[frame, position + 2] * backward[position] * scale
            emitted[position] = 0.0
            if share > 1e-9:
                posteriors[frame, chain[position]] += share
                emitted[position] = backward[position] * likelihoods[frame, chain[position]]
        scale = 1 / max(emitted.sum(), NEGLIGIBLE)
        for position in range(length):
            onwards = enter[position + 1] * emitted[position + 1] + skip[position + 2] * emitted[position + 2]
            backward[position] = (emitted[position] + onwards) * scale
    return posteriors


def _moments(features: Floats) -> Floats:
    return np.hstack([np.ones((len(features), 1), np.float32), features, features**2])


def _estimate(sums: NDArray[np.float64]) -> Gaussians:
    means, squares = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
    variances = np.maximum(squares - means**2, 1e-3)
    # With variances of their own, a few phones grow broad and soak up whatever is steady, such as reverberation.
    variances[STATES:] = np.average(variances[STATES:], axis=0, weights=sums[STATES:, 0])
    return Gaussians(means.astype(np.float32), variances.astype(np.float32))


def train_gaussians(speech: Sequence[tuple[Floats, NDArray[np.int64]]], silence: Floats, phones: int) -> Gaussians:
    """`speech` pairs features with their state chains. `silence` holds frames that are known to be silent."""
    utterances = [(_moments(features), chain) for features, chain in speech]
    overall = np.array([moments.sum(axis=0) for moments, _ in utterances], np.float64).sum(axis=0)
    prior = np.tile(PRIOR_FRAMES * overall / overall[0], (phones * STATES, 1))
    prior[SILENCE_ROW] += _moments(silence).sum(axis=0)
    model = _estimate(prior)
    for iteration, scale in enumerate(ACOUSTIC_SCALES):
        sums, weights = prior.copy(), (scale * model.weights().T).astype(np.float32)
        for moments, chain in utterances:
            scores = moments @ weights
            likelihoods = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
            sums += occupancies(likelihoods, chain).T @ moments
        if iteration < TIED_ITERATIONS:
            sums[STATES:] = sums[STATES:].reshape(-1, STATES, sums.shape[1]).sum(axis=1).repeat(STATES, axis=0)
        model = _estimate(sums)
    return model
