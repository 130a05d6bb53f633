"""A conditional logit over the shortlisted languages: each scores its own features, and a softmax compares them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax
lazy from scipy.optimize import minimize

from local.lid.scores.mbr_features import FEATURES, LanguageDecodes
from utils.arrays import Doubles
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

MODEL_FORMAT = 2
ARRAYS = ("means", "deviations", "weights")
# With a small or an easy dev set, the model falls back on the first two features, which are log probabilities already.
PRIOR_WEIGHTS = np.array([1.0, 3.5] + [0.0] * (len(FEATURES) - 1))
SHARED_PENALTY, OWN_PENALTY = 2.0, 8.0
# The likelihood counts in tens of nats for each second of speech, behind the best system's, and only so far behind.
LIKELIHOOD, LIKELIHOOD_UNIT, FURTHEST_BEHIND = FEATURES.index("likelihood"), 10.0, 2.0


def _table(decodes: LanguageDecodes, utterances: Sequence[str]) -> tuple[Doubles, NDArray[np.bool_]]:
    """Features by utterance and language, and which languages are shortlisted."""
    values = np.array([[decodes.features(u, lang) for lang in decodes.langs] for u in utterances])
    return values, np.array([[lang in decodes.shortlists[u] for lang in decodes.langs] for u in utterances])


def _standardised(values: Doubles, listed: NDArray[np.bool_], means: Doubles, deviations: Doubles) -> Doubles:
    scaled = (values - means) / deviations
    best = scaled[..., LIKELIHOOD].max(axis=1, where=listed, initial=-np.inf, keepdims=True)
    scaled[..., LIKELIHOOD] = np.maximum(scaled[..., LIKELIHOOD] - best, -FURTHEST_BEHIND)
    return np.concatenate([scaled, np.ones((*values.shape[:2], 1))], axis=2)


def _likelihood_offsets(likelihoods: Doubles, truth: NDArray[np.bool_]) -> Doubles:
    """Some networks and LMs score all speech higher. Without these, each of two systems leads as far on its own."""
    gaps = np.array([np.median(likelihoods[own] - likelihoods[own][:, [n]], axis=0) for n, own in enumerate(truth.T)])
    offsets: Doubles = (gaps - gaps.T).mean(axis=0) / 2
    return offsets


def _log_posteriors(inputs: Doubles, listed: NDArray[np.bool_], weights: Doubles) -> Doubles:
    result: Doubles = log_softmax(np.where(listed, (inputs * weights).sum(axis=2), -np.inf), axis=1)
    return result


@dataclass(frozen=True)
class Calibration:
    """Each language's features are centred on what its system gives for its own speech."""

    langs: list[str]
    means: Doubles
    deviations: Doubles
    weights: Doubles

    def posteriors(self, decodes: LanguageDecodes, utterances: Sequence[str]) -> Doubles:
        if decodes.langs != self.langs:
            raise UserError(f"the language ID model is for --langs {' '.join(self.langs)!r}")
        values, listed = _table(decodes, utterances)
        inputs = _standardised(values, listed, self.means, self.deviations)
        posteriors = np.exp(_log_posteriors(inputs, listed, self.weights))
        # Silence says nothing about its language.
        posteriors[[not decodes.speech_seconds[u] for u in utterances]] = 1 / len(self.langs)
        return posteriors

    @classmethod
    def fit(cls, decodes: LanguageDecodes, languages: Mapping[str, str]) -> Calibration:
        if set(languages.values()) != set(decodes.langs):
            raise UserError(f"the dev set must hold exactly these languages: {' '.join(decodes.langs)}")
        utterances = sorted(languages)
        values, listed = _table(decodes, utterances)
        truth = np.array([[lang == languages[u] for lang in decodes.langs] for u in utterances])
        means = (values * truth[..., None]).sum(axis=0) / truth.sum(axis=0)[:, None]
        deviations = values.std(axis=(0, 1)) + 1e-3
        means[:, 0], deviations[0] = 0, 1
        means[:, LIKELIHOOD] = _likelihood_offsets(values[..., LIKELIHOOD], truth)
        deviations[LIKELIHOOD] = LIKELIHOOD_UNIT
        listed |= truth
        inputs = _standardised(values, listed, means, deviations)
        penalties = np.array([SHARED_PENALTY] + [OWN_PENALTY] * len(decodes.langs))[:, None]

        def weights_of(offsets: Doubles) -> Doubles:
            """The first row is shared, and each language adds its own."""
            weights: Doubles = PRIOR_WEIGHTS + offsets[0] + offsets[1:]
            return weights

        def loss(flat: Doubles) -> tuple[float, Doubles]:
            offsets = flat.reshape(len(penalties), -1)
            log_posteriors = _log_posteriors(inputs, listed, weights_of(offsets))
            own = np.einsum("ul,ulf->lf", np.exp(log_posteriors) - truth, inputs)
            gradient = np.vstack([own.sum(axis=0), own]) + 2 * penalties * offsets
            return (penalties * offsets**2).sum() - log_posteriors[truth].sum(), gradient.ravel()

        best = minimize(loss, np.zeros(len(penalties) * len(PRIOR_WEIGHTS)), jac=True, method="L-BFGS-B").x
        return cls(decodes.langs, means, deviations, weights_of(best.reshape(len(penalties), -1)))

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self, name).tolist() for name in ARRAYS}
        write_versioned(folder / "lid.json", MODEL_FORMAT, {"langs": self.langs, "features": FEATURES} | arrays)

    @classmethod
    def load(cls, folder: Path) -> Calibration:
        content = read_versioned(folder / "lid.json", MODEL_FORMAT)
        return cls(content["langs"], *(np.array(content[name]) for name in ARRAYS))
