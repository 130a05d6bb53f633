"""Kaldi's symbol tables and lexicon files."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from utils.datadir import read_table
from utils.errors import UserError
from utils.files import numbered_lines, write_lines
from utils.stamps import Reads
from utils.words import as_token, tokens_by_name

SILENCE_PHONE, NOISE_PHONE = "SIL", "SPN"
NON_SPEECH_PHONES = (SILENCE_PHONE, NOISE_PHONE)
_RESERVED = re.compile(r"#\d+|<eps>|</?s>")

LexiconEntry = tuple[str, tuple[str, ...]]
# By content, so that a lexicon corrected by hand takes effect.
InventoryFolder = Annotated[Path, Reads("lexicon.txt")]


def read_symbols(path: Path) -> dict[str, int]:
    return {symbol: int(number) for symbol, number in read_table(path).items()}


def read_word_numbers(path: Path) -> dict[str, int]:
    """A words.txt, with each token also under the spelling that texts and LMs of words have."""
    numbers = read_symbols(path)
    return {name: numbers[token] for name, token in tokens_by_name(numbers).items()}


def read_numbered_symbols(path: Path) -> dict[str, str]:
    """The symbol of each number, as Kaldi's programs print it."""
    return {number: symbol for symbol, number in read_table(path).items()}


def write_symbols(path: Path, symbols: Iterable[str]) -> dict[str, int]:
    table = {symbol: number for number, symbol in enumerate(["<eps>", *symbols])}
    write_lines(path, (f"{symbol} {number}" for symbol, number in table.items()))
    return table


def read_phones(folder: Path) -> dict[str, int]:
    """The phones in a folder's phones.txt, without epsilon and the disambiguation symbols."""
    return {
        phone: number for phone, number in read_symbols(folder / "phones.txt").items() if number and phone[0] != "#"
    }


def require_same_phones(lang: Path, model: Path) -> None:
    if read_phones(lang) != read_phones(model):
        raise UserError(f"{lang} and {model} have different phones.txt: build the lang directory on the model's phones")


def non_speech_list(folder: Path) -> str:
    """The silence phones' numbers as Kaldi's options take them."""
    phones = read_phones(folder)
    return ":".join(str(phones[phone]) for phone in NON_SPEECH_PHONES)


def read_lexicon(path: Path) -> dict[str, list[tuple[str, ...]]]:
    """Each token's distinct pronunciations, in the file's order."""
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    for number, line in numbered_lines(path):
        token, *phones = line.split()
        if not phones or _RESERVED.fullmatch(token):
            raise UserError(f"{path}:{number}: {token} {'is reserved' if phones else 'has no pronunciation'}")
        variants = lexicon.setdefault(token, [])
        if tuple(phones) not in variants:
            variants.append(tuple(phones))
    return lexicon


def read_entries(inventory: Path) -> list[LexiconEntry]:
    """The entries of an inventory's lexicon.txt, as they are written."""
    return [(token, phones) for token, several in read_lexicon(inventory / "lexicon.txt").items() for phones in several]


def read_token_entries(inventory: Path) -> list[LexiconEntry]:
    """In the lexicon of steps/lexicon/words.py, + and : are letters. In any other they are marks."""
    holds_words = (inventory / "pronouncer.json").exists()
    return [(as_token(name) if holds_words else name, phones) for name, phones in read_entries(inventory)]
