"""Language ID's features: the mean MBR word confidence, which is the published method, and those added to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from steps.acoustics.settings import FRAME_SECONDS
from steps.decoding.hypotheses import read_likelihoods, read_tokens
from utils.ctm import TimedWord
from utils.datadir import read_table
from utils.files import read_versioned
from utils.words import NON_WORDS, pair_with_languages

FIRST_PASS_FORMAT = 1
LEAST_SHARE = 1e-3
FEATURES = ("pooled_share", "likelihood", "confidence", "timed_confidence", "doubt", "speech_share", "tokens_a_second")
# The log-likelihood of a system that has no lattice.
HOPELESS = -1e6


def speech_seconds(data: Path) -> dict[str, float]:
    return {key: int(frames) * FRAME_SECONDS for key, frames in read_table(data / "utt2speech_frames").items()}


def real_words(tokens: Sequence[TimedWord]) -> list[TimedWord]:
    return [token for token in tokens if token.word not in NON_WORDS]


def mean_confidence(tokens: Sequence[TimedWord]) -> float:
    """BUT's whole measure: the mean MBR confidence of the words."""
    words = real_words(tokens)
    return sum(word.confidence for word in words) / len(words) if words else 0.0


@dataclass(frozen=True)
class LanguageDecodes:
    """`shares` and `shortlists` come from the pooled decode, and the rest from each language's own."""

    langs: list[str]
    speech_seconds: dict[str, float]
    shares: dict[str, dict[str, float]]
    shortlists: dict[str, list[str]]
    tokens: dict[str, dict[str, list[TimedWord]]]
    likelihoods: dict[str, dict[str, float]]

    @classmethod
    def load(cls, data: Path, first_pass: Path, passes: Sequence[Path], langs: str) -> LanguageDecodes:
        pooled = read_versioned(first_pass / "first_pass.json", FIRST_PASS_FORMAT)
        tokens = {lang: read_tokens(folder) for lang, folder in pair_with_languages(langs, passes)}
        likelihoods = {lang: read_likelihoods(folder) for lang, folder in pair_with_languages(langs, passes)}
        return cls(list(tokens), speech_seconds(data), pooled["shares"], pooled["shortlists"], tokens, likelihoods)

    def hypothesis(self, utterance: str, lang: str) -> list[TimedWord]:
        return self.tokens[lang].get(utterance, [])

    def features(self, utterance: str, lang: str) -> list[float]:
        """In the order of FEATURES. A small vocabulary can be confident by dropping foreign speech as silence."""
        words, speech = real_words(self.hypothesis(utterance, lang)), max(self.speech_seconds[utterance], 0.3)
        seconds = sum(word.end - word.start for word in words)
        return [
            math.log(self.shares[utterance][lang] + LEAST_SHARE),
            self.likelihoods[lang].get(utterance, HOPELESS) / speech,
            mean_confidence(words),
            sum(word.confidence * (word.end - word.start) for word in words) / max(seconds, 0.1),
            math.sqrt(sum(-math.log(max(word.confidence, 0.01)) for word in words)),
            min(seconds / speech, 1.5),
            len(words) / speech,
        ]
