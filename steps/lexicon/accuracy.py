"""How far guessed pronunciations are from a dictionary's, and so which way to fill its gaps."""

import zlib
from collections import Counter
from typing import NamedTuple

from steps.lexicon.dictionary import Dictionary, without_syllables
from steps.lexicon.espeak import Espeak
from steps.lexicon.g2p import G2P
from steps.lexicon.phone_set import PhoneSet
from steps.lexicon.pronouncer import Guesser, Method
from steps.wer.edit_distance import edit_distance
from utils.language import Language

MAX_HELD_OUT_WORDS = 1000


class Errors(NamedTuple):
    phone: float  # both in percent
    word: float


def measure(guess: Guesser, reference: Dictionary) -> Errors:
    """The first guess counts, against the nearest of the word's pronunciations."""
    errors = phones = wrong_words = 0
    for word, variants in reference.items():
        first = next(iter(guess(word)), ())
        distance, length = min((edit_distance(said, first), len(said)) for said in map(without_syllables, variants))
        errors, phones, wrong_words = errors + distance, phones + length, wrong_words + (distance > 0)
    return Errors(100 * errors / max(phones, 1), 100 * wrong_words / max(len(reference), 1))


def in_symbols_of(reference: Dictionary, guesses: Dictionary) -> Dictionary:
    """The guesses with each phone renamed to the one that the reference most often has in its place."""
    pairs = ((guess, said) for word in reference for guess in guesses[word][:1] for said in reference[word])
    matches = Counter(
        match for guess, said in pairs if len(guess) == len(said) for match in zip(guess, said, strict=True)
    )
    names = dict(match for match, _ in reversed(matches.most_common()))
    return {word: [tuple(names.get(p, p) for p in guess) for guess in variants] for word, variants in guesses.items()}


def train_g2p(dictionary: Dictionary) -> G2P:
    return G2P.train([(word, without_syllables(said)) for word in sorted(dictionary) for said in dictionary[word]])


def phones_of(dictionary: Dictionary) -> set[str]:
    return {phone for variants in dictionary.values() for said in variants for phone in without_syllables(said)}


def held_out_errors(dictionary: Dictionary, language: Language) -> dict[Method, Errors]:
    """Each method's errors, in the dictionary's own phones, on a fifth of its words kept from the G2P."""
    words = sorted(dictionary, key=lambda word: zlib.crc32(word.encode()))
    cut = min(MAX_HELD_OUT_WORDS, len(words) // 5 + 1)
    held_out, rest = ({word: dictionary[word] for word in part} for part in (words[:cut], words[cut:]))
    errors: dict[Method, Errors] = {"g2p": measure(train_g2p(rest) if rest else lambda _: [], held_out)}
    if language.espeak:
        espeak, own = Espeak(language), PhoneSet(phones_of(dictionary))
        errors["espeak"] = measure(lambda word: [own.restrict(phones) for phones in espeak(word)], held_out)
    return errors
