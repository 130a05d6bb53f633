#!/usr/bin/env python3
"""Measures the pronunciations that polyspot makes against a dictionary."""

from pathlib import Path

from steps.lexicon.dictionary import read_dictionary
from steps.lexicon.ipa import simple_phones
from utils.cli import run_command
from utils.errors import UserError
from utils.language import load_language
from utils.problems import Problems
lazy from steps.lexicon.accuracy import held_out_errors, in_symbols_of, measure
lazy from steps.lexicon.espeak import Espeak


def phone_error(reference: Path, *, lang: str) -> None:
    """Print the phone and word error of eSpeak NG's route, and of a G2P learnt from the dictionary itself.

    Both sides are first written in one notation, without stress, tone and the finer diacritics. "Symbols
    matched" also forgives a phone that the dictionary always writes another way, which a recogniser never notices.

    reference: a dictionary in IPA, with spaces between the phones
    lang: the language's code
    """
    language, problems = load_language(lang), Problems()
    if not language.espeak:
        raise UserError(f"language {lang} has no eSpeak voice: set `espeak` in conf/lang/{lang}.toml")
    given = read_dictionary(reference, language, problems)
    problems.report(reference)
    dictionary = {word: [simple_phones(phones) for phones in variants] for word, variants in given.items()}
    espeak = Espeak(language)
    guesses = {word: list(map(simple_phones, espeak(word))) for word in dictionary}
    renamed = in_symbols_of(dictionary, guesses)
    rows = {
        f"eSpeak NG, {len(dictionary):,} words": measure(guesses.__getitem__, dictionary),
        "eSpeak NG, symbols matched": measure(renamed.__getitem__, dictionary),
        "G2P, held-out words": held_out_errors(dictionary, language)["g2p"],
    }
    for name, errors in rows.items():
        print(f"{name}: phone error {errors.phone:.1f} %, word error {errors.word:.1f} %")


if __name__ == "__main__":
    run_command(phone_error)
