"""NIST's references, made from a data directory and its word times."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from local.search.nist.formats import Excerpt, Lexeme
from utils.ctm import Placements, TimedWord, read_ctm
from utils.datadir import read_durations, read_table, repeatable_sample, repeatable_shuffle
from utils.language import TAGS


def excerpts_of(data: Path, source_type: str) -> list[Excerpt]:
    """The utterances, joined where they touch."""
    placements, excerpts = Placements(data), list[Excerpt]()
    spans = ((placements[utterance], seconds) for utterance, seconds in read_durations(data).items())
    for file, channel, start, end in sorted((p.file, int(p.channel), p.offset, p.offset + s) for p, s in spans):
        if excerpts and excerpts[-1][:2] == (file, channel) and start <= excerpts[-1].end + 0.001:
            excerpts[-1] = excerpts[-1]._replace(end=max(round(end, 3), excerpts[-1].end))
        else:
            excerpts.append(Excerpt(file, channel, round(start, 3), round(end, 3), source_type))
    return excerpts


def lexemes_of(data: Path, alignment: Path) -> Iterator[Lexeme]:
    """Every word of the transcripts. Where the alignment lacks some, the utterance's words share its time evenly."""
    placements, durations, speakers = Placements(data), read_durations(data), read_table(data / "utt2spk")
    aligned = read_ctm([alignment / "tokens.ctm"])
    for utterance, text in read_table(data / "text").items():
        words, times, seconds = text.split(), aligned.get(utterance, []), durations[utterance]
        if len(times) != len(words):
            times = [
                TimedWord(w, n * seconds / len(words), (n + 1) * seconds / len(words)) for n, w in enumerate(words)
            ]
        file, channel, offset = placements[utterance]
        for word, timed in zip(words, times, strict=True):
            start, end = (round(offset + min(time, seconds), 3) for time in (timed.start, timed.end))
            yield Lexeme(file, int(channel), start, end, word, "un-lex" if word in TAGS else "lex", speakers[utterance])


def vocabulary_of(data: Path) -> set[str]:
    return {word for text in read_table(data / "text").values() for word in text.split()}


def long_words(words: Iterable[str], min_letters: int) -> list[str]:
    """Vowel signs count as letters, and apostrophes don't."""
    return sorted(
        w for w in words if w not in TAGS and sum(unicodedata.category(c)[0] in "LM" for c in w) >= min_letters
    )


def sorted_sample[Sortable: str | tuple[Any, ...]](items: Sequence[Sortable], count: int) -> list[Sortable]:
    return sorted(repeatable_sample(items, count))


def never_said(sources: Iterable[Path], avoid: Collection[str], min_letters: int, count: int) -> list[str]:
    """A repeatable sample of other sets' words, from the first set as far as it goes."""
    chosen: dict[str, None] = {}
    for source in sources:
        words = [word for word in long_words(vocabulary_of(source), min_letters) if word not in avoid]
        chosen |= dict.fromkeys(repeatable_shuffle(words))
    return sorted(list(chosen)[:count])
