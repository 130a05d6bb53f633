"""A query's N-best: a typed one is its text, and a spoken one any of the words that fit its audio."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from local.std.matching.integration_and_hrc import nearest
from local.std.spoken.clips import Clip
from local.std.spoken.isolated_word import IsolatedWords
from local.std.spoken.vocabulary import QueryVocabulary
from local.std.units.transcripts import PhoneTranscript, pronounced
from steps.lexicon.pronouncer import Pronouncer
from utils.arrays import Ints

# People look for rarer and longer words than they say, so a word's unigram cost counts half, and each phone earns a
# bonus. The scale allows for the network's overconfidence.
SCALE, PHONE_BONUS = 0.5, 1.0
# The unigram cost of a transcript, which may be a phrase or no word at all.
UNKNOWN_COST, UNKNOWN_COST_PER_PHONE = 5.0, 1.5
BEAM = 30.0
MOST_HYPOTHESES, LEAST_WEIGHT = 20, 0.001


class Hypothesis(NamedTuple):
    """`text` is empty for a string of phones."""

    text: str
    phones: tuple[int, ...]
    weight: float = 1.0


def numbered(transcript: PhoneTranscript, numbers: Mapping[str, int]) -> tuple[int, ...]:
    """Its phones, without pauses."""
    return tuple(filter(None, map(numbers.__getitem__, transcript.phones)))


def typed_phones(text: str, pronouncer: Pronouncer, numbers: Mapping[str, int]) -> tuple[int, ...]:
    """Empty if one of its words has no pronunciation."""
    typed = pronounced(pronouncer.language.normalise(text), 0, pronouncer)
    phones = numbered(typed, numbers)
    return phones if len(phones) == len(typed.phones) else ()


def spoken_hypotheses(
    clip: Clip, vocabulary: QueryVocabulary, pdfs: Ints, numbers: Mapping[str, int]
) -> list[Hypothesis]:
    """The likeliest first, with weights that sum to one. Without frames there are none."""
    # Only the word system's transcript is made of words.
    one_bests = [
        Hypothesis("" if n else " ".join(t.words), numbered(t, numbers)) for n, t in enumerate(clip.transcripts)
    ]
    own = IsolatedWords.of([hypothesis.phones for hypothesis in one_bests])
    lengths = np.append(own.lengths, vocabulary.pronunciations.lengths)
    costs = np.append(UNKNOWN_COST + UNKNOWN_COST_PER_PHONE * lengths[: len(one_bests)], vocabulary.costs)
    fits = np.append(own.fit(clip.outputs, pdfs), vocabulary.pronunciations.fit(clip.outputs, pdfs, BEAM))
    totals = (SCALE * (costs - fits) - PHONE_BONUS * lengths).astype(np.float32)
    weights: dict[tuple[str, tuple[int, ...]], float] = {}
    best = nearest(totals, MOST_HYPOTHESES)
    for number, weight in zip(
        best.tolist(), np.exp(totals.min() - totals[best]).tolist() if len(best) else (), strict=True
    ):
        word = number - len(one_bests)
        key = one_bests[number][:2] if word < 0 else (vocabulary.words[word], vocabulary.pronunciations[word])
        if weight >= LEAST_WEIGHT:
            weights[key] = weights.get(key, 0) + weight
    return sorted((Hypothesis(*key, w / sum(weights.values())) for key, w in weights.items()), key=lambda r: -r.weight)
