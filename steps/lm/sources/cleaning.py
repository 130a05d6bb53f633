"""Turns users' files into normalised sentences or word counts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import regex

from steps.lm.sources.folder import GAP
from steps.lm.sources.lost_joiners import mend_lost_joiners
from utils.datadir import read_table
from utils.language import Language

# Numbers, symbols and addresses are spoken, but not as they are written.
UNSPELLED = regex.compile(r"[\p{N}\p{Sc}\p{Sm}\p{So}%‰&#@§]|:(?=//)|(?<=\w)\.(?=\w)")
STOP = re.compile(r"[.!?…।॥。！？؟۔]+[\"'”“’»«)\]」]*\s*")
GAPS = re.compile(f"{GAP}(?: {GAP})+")
MAX_CACHED_TOKENS = 2_000_000
# A list of frequencies, rather than of counts, is scaled to this many words.
LIST_WORDS = 1e9


def split_sentences(paragraph: str) -> Iterator[str]:
    """A full stop ends no sentence inside a token, after an initial, or before a small letter or a digit."""
    start = 0
    for stop in STOP.finditer(paragraph):
        if stop[0][0] in ".!?…":
            before = paragraph[max(0, stop.start() - 2) : stop.start()]
            is_initial = stop[0][0] == "." and before.isupper() and len(before.strip(" .")) == 1
            after = paragraph[stop.end() : stop.end() + 1]
            if is_initial or not stop[0][-1].isspace() or after.islower() or after.isdigit():
                continue
        yield paragraph[start : stop.end()]
        start = stop.end()
    if start < len(paragraph):
        yield paragraph[start:]


class TokenCleaner(dict[str, str]):
    """Maps a token of outside text to its words, with a gap for each that the language can't spell.

    Most tokens recur, so remembering them is many times quicker than normalising each sentence.
    """

    def __init__(self, language: Language) -> None:
        self.language = language

    def __missing__(self, token: str) -> str:
        if len(self) >= MAX_CACHED_TOKENS:
            self.clear()
        language, words = self.language, self.language.normalise(token)
        spelling = set(language.signs + language.inside_words).intersection("".join(words))
        if not spelling.issuperset(UNSPELLED.findall(language.respell(token))):
            words = [GAP]
        cleaned = self[token] = " ".join(word if word != GAP and language.in_script(word) else GAP for word in words)
        return cleaned


def clean_sentences(paragraphs: Iterable[str], language: Language, left_out: Counter[str]) -> Iterator[str]:
    clean = TokenCleaner(language).__getitem__
    for paragraph in paragraphs:
        for raw in split_sentences(language.with_plain_tags(paragraph)):
            sentence = " ".join(filter(None, map(clean, raw.split())))
            if gaps := sentence.count(GAP):
                if 2 * gaps > sentence.count(" ") + 1:
                    left_out["sentences mostly of numbers, symbols or another script"] += 1
                    continue
                left_out["numbers, symbols and words in another script"] += gaps
                sentence = GAPS.sub(GAP, sentence)
            if sentence:
                yield sentence


def clean_transcripts(path: Path, language: Language, left_out: Counter[str]) -> Iterator[str]:
    """Every transcribed word stays, in whatever script: the acoustic model was trained on it."""
    for transcript in read_table(path).values():
        if words := language.normalise(transcript):
            yield " ".join(words)
        else:
            left_out["empty transcripts"] += 1


def clean_counts(entries: Iterable[tuple[str, float]], language: Language, left_out: Counter[str]) -> dict[str, int]:
    """Spellings that normalise alike are added up."""
    cleaner = TokenCleaner(language)
    totals: dict[str, float] = {}
    for entry, count in entries:
        words = " ".join(cleaner[token] for token in entry.split()).split()
        if not words or GAP in words or not count:
            left_out["entries with a number, a symbol, another script or a count of 0"] += 1
            continue
        for word in words:
            totals[word] = totals.get(word, 0) + count
    totals = mend_lost_joiners(totals, language, left_out)
    scale = LIST_WORDS / sum(totals.values()) if min(totals.values(), default=1) < 1 else 1
    return {word: max(1, round(total * scale)) for word, total in totals.items()}
