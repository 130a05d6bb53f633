"""A conditional logit over the shortlisted languages: each scores its own evidence, and a softmax compares them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from local.lid.evidence import FEATURES, LEAST_SHARE, Evidence
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

Array = NDArray[np.float64]

MODEL_FORMAT = 1
# With a small or an easy dev set, the model falls back on the pooled decode's vote.
PRIOR_WEIGHTS = np.array([1.0] + [0.0] * len(FEATURES))
SHARED_PENALTY, OWN_PENALTY = 0.5, 2.0
# No feature is expected further than this many deviations from its mean.
EXTREME = 4.0


def _table(evidence: Evidence, utterances: Sequence[str]) -> tuple[Array, NDArray[np.bool_]]:
    """Features by utterance and language, and which languages are shortlisted."""
    values = np.array([[evidence.features(u, lang) for lang in evidence.langs] for u in utterances])
    return values, np.array([[lang in evidence.shortlists[u] for lang in evidence.langs] for u in utterances])


def _standardised(values: Array, means: Array, deviations: Array) -> Array:
    return np.concatenate([(values - means) / deviations, np.ones((*values.shape[:2], 1))], axis=2)


def _log_posteriors(inputs: Array, listed: NDArray[np.bool_], weights: Array) -> Array:
    result: Array = log_softmax(np.where(listed, (inputs * weights).sum(axis=2), -np.inf), axis=1)
    return result


@dataclass(frozen=True)
class Calibration:
    """Each language's features are centred on what its system gives for its own speech."""

    langs: list[str]
    means: Array
    deviations: Array
    weights: Array

    def posteriors(self, evidence: Evidence, utterances: Sequence[str]) -> Array:
        if evidence.langs != self.langs:
            raise UserError(f"the language ID model is for --langs {' '.join(self.langs)!r}")
        values, listed = _table(evidence, utterances)
        posteriors = np.exp(_log_posteriors(_standardised(values, self.means, self.deviations), listed, self.weights))
        # Silence says nothing about its language.
        posteriors[[not evidence.speech_seconds[u] for u in utterances]] = 1 / len(self.langs)
        return posteriors

    def contenders(self, shares: Mapping[str, float], listed: Sequence[str]) -> list[str]:
        """The listed languages that their own decodes could still make the likeliest, given the pooled one."""
        rows = [self.langs.index(lang) for lang in listed]
        weights = self.weights[rows]
        known = weights[:, 0] * np.log([shares[lang] + LEAST_SHARE for lang in listed]) + weights[:, -1]
        swing = EXTREME * np.abs(weights[:, 1:-1]).sum(axis=1)
        return [lang for lang, best in zip(listed, known + swing, strict=True) if best >= (known - swing).max()]

    @classmethod
    def fit(cls, evidence: Evidence, languages: Mapping[str, str]) -> "Calibration":
        from scipy.optimize import minimize

        if set(languages.values()) != set(evidence.langs):
            raise UserError(f"the dev set must hold exactly these languages: {' '.join(evidence.langs)}")
        utterances = sorted(languages)
        values, listed = _table(evidence, utterances)
        truth = np.array([[lang == languages[u] for lang in evidence.langs] for u in utterances])
        means = (values * truth[..., None]).sum(axis=0) / truth.sum(axis=0)[:, None]
        deviations = values.std(axis=(0, 1)) + 1e-3
        # The pooled share is a log probability already.
        means[:, 0], deviations[0] = 0, 1
        inputs, listed = _standardised(values, means, deviations), listed | truth
        penalties = np.array([SHARED_PENALTY] + [OWN_PENALTY] * len(evidence.langs))[:, None]

        def weights_of(offsets: Array) -> Array:
            """The first row is shared, and each language adds its own."""
            weights: Array = PRIOR_WEIGHTS + offsets[0] + offsets[1:]
            return weights

        def loss(flat: Array) -> tuple[float, Array]:
            offsets = flat.reshape(len(penalties), -1)
            log_posteriors = _log_posteriors(inputs, listed, weights_of(offsets))
            own = np.einsum("ul,ulf->lf", np.exp(log_posteriors) - truth, inputs)
            gradient = np.vstack([own.sum(axis=0), own]) + 2 * penalties * offsets
            return (penalties * offsets**2).sum() - log_posteriors[truth].sum(), gradient.ravel()

        best = minimize(loss, np.zeros(len(penalties) * len(PRIOR_WEIGHTS)), jac=True, method="L-BFGS-B").x
        return cls(evidence.langs, means, deviations, weights_of(best.reshape(len(penalties), -1)))

    def save(self, folder: Path) -> None:
        arrays = {
            "means": self.means.tolist(),
            "deviations": self.deviations.tolist(),
            "weights": self.weights.tolist(),
        }
        write_versioned(folder / "lid.json", MODEL_FORMAT, {"langs": self.langs, "features": FEATURES} | arrays)

    @classmethod
    def load(cls, folder: Path) -> "Calibration":
        content = read_versioned(folder / "lid.json", MODEL_FORMAT)
        return cls(content["langs"], *(np.array(content[name]) for name in ("means", "deviations", "weights")))
