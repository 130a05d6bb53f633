"""Reads word lists and gold segmentations, and maps cuts between typed and normalised spellings."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from pathlib import Path
from statistics import fmean

from local.subwords.words.letters import Segmentation, Segmenter, cut, letters, offsets
from local.subwords.words.reuse import reused
from steps.lm.sources.word_list import counted_word, read_word_list
from utils.errors import UserError
from utils.files import numbered_lines, write_lines
from utils.language import TAGS, Language
from utils.stamps import fingerprint_file

MAX_ENTRY_CHARACTERS = 300
Analyses = dict[str, list[Segmentation]]

_NUMBER = r"\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_GOLD_LINE = re.compile(r"\t.*(@@|\S:\S)")
# A title and a header may come before the first entry.
OPENING_LINES = 30


def word_on(line: str, where: str) -> str:
    """The word on a line of a plain list, a list with counts, or a gold file."""
    is_counted = len(line) <= MAX_ENTRY_CHARACTERS and not _GOLD_LINE.search(line)
    word = (is_counted and counted_word(line)) or line.strip().split("\t")[0].strip()
    if len(word) > MAX_ENTRY_CHARACTERS:
        raise UserError(f"{where}: expected one word a line, of at most {MAX_ENTRY_CHARACTERS} characters")
    return word


def list_entries(path: Path) -> Iterator[tuple[str, float]]:
    opening = [line[:MAX_ENTRY_CHARACTERS] for _, line in islice(numbered_lines(path), OPENING_LINES)]
    if any(map(counted_word, opening)) and not any(map(_GOLD_LINE.search, opening)):
        return read_word_list(path)
    return ((word_on(line, f"{path}:{number}"), 1.0) for number, line in numbered_lines(path))


def read_counts(path: Path, language: Language) -> Mapping[str, float]:
    """The normalised words of a list, commonest first. Tags such as <unk> are not words."""
    return reused(lambda: _count_words(path, language), "counts", fingerprint_file(path), repr(language))


def _count_words(path: Path, language: Language) -> dict[str, float]:
    counts: dict[str, float] = {}
    for entry, count in list_entries(path):
        for word in language.normalise(entry):
            if word not in TAGS:
                counts[word] = counts.get(word, 0.0) + count
    if not counts:
        raise UserError(f"{path} holds no words")
    # Ties fall by hash, so that the top of an alphabetical list with no counts is a fair sample of it.
    return dict(sorted(counts.items(), key=lambda item: (-item[1], zlib.crc32(item[0].encode()))))


def _parse_analyses(word: str, text: str) -> Iterator[Segmentation]:
    if "@@" in text or text == word:
        yield tuple(text.replace("@@", " ").split())
        return
    for analysis in re.split(r",\s+", text):
        surfaces = (re.split(r"(?<!\\):", morph)[0].replace("\\:", ":") for morph in analysis.split())
        yield tuple(surface for surface in surfaces if surface != "~")


def read_analyses(path: Path) -> Analyses:
    """Segmentations as they are written, in SIGMORPHON's format, Morpho Challenge's, or that of segment.py."""
    analyses: Analyses = {}
    for number, line in numbered_lines(path):
        word = word_on(line, f"{path}:{number}")
        fields = [field.strip() for field in line.strip().split("\t")]
        if len(fields) < 2 or not fields[1] or (re.fullmatch(_NUMBER, fields[1]) and fields[1] != word):
            raise UserError(
                f"{path}:{number}: expected a word, a tab and its morphs, as in adresátů<TAB>adres @@át @@ů"
            )
        known = analyses.setdefault(word, [])
        known.extend(morphs for morphs in _parse_analyses(word, fields[1]) if morphs not in known)
    if not analyses:
        raise UserError(f"{path} holds no segmentations")
    return analyses


def gold_morph_length(path: Path) -> float | None:
    """The mean letters in a morph, if the file is one of segmentations."""
    if not any(_GOLD_LINE.search(line) for _, line in numbered_lines(path)):
        return None
    return fmean(len(letters(morph)) for analyses in read_analyses(path).values() for morph in analyses[0])


def write_analyses(path: Path, analyses: Analyses) -> None:
    write_lines(path, (f"{word}\t{' @@'.join(morphs)}" for word in analyses for morphs in analyses[word]))


def normalise_analyses(analyses: Analyses, language: Language) -> tuple[Analyses, list[str]]:
    """The same cuts in the normalised words, and the analyses whose morphs don't spell their word."""
    normalised: Analyses = {}
    unusable: list[str] = []
    for entry, alternatives in analyses.items():
        words = language.normalise(entry)
        for morphs in alternatives:
            spelt = "".join(morphs)
            if words == [spelt]:
                cuts = offsets(morphs)
            elif words and _spelling(spelt, language) == "".join(words):
                cuts = [len(_spelling(spelt[:end], language)) for end in offsets(morphs)]
            else:
                unusable.append(f"{entry}\t{' '.join(morphs)}")
                continue
            for word, start in zip(words, offsets(words), strict=False):
                pieces = cut(word, (end - start for end in cuts if start < end < start + len(word)))
                if pieces not in normalised.setdefault(word, []):
                    normalised[word].append(pieces)
    return normalised, unusable


def _spelling(text: str, language: Language) -> str:
    return "".join(language.normalise(text))


def read_candidates(path: Path | None, language: Language) -> Analyses:
    if not path:
        return {}
    candidates, unusable = normalise_analyses(read_analyses(path), language)
    if unusable:
        raise UserError(f"{path}: the morphs of {len(unusable)} candidates don't spell their word, as in {unusable[0]}")
    return candidates


def _cut_as_typed(typed: str, pieces: Segmentation, language: Language) -> Segmentation:
    if "".join(pieces) == typed:
        return pieces
    reached = {len(_spelling(typed[:edge], language)): edge for edge in offsets(letters(typed))}
    return cut(typed, (reached[end] for end in offsets(pieces)[1:-1] if end in reached))


def segment_as_typed(
    entries: Sequence[str], segmenter: Segmenter, language: Language, n: int
) -> list[list[Segmentation]]:
    """Cut each entry, with its case and punctuation, where its normalised words are cut. Tags stay whole."""
    normalised = [language.normalise(entry) for entry in entries]
    words = sorted({word for words in normalised for word in words}.difference(TAGS))
    options = {tag: [(tag,)] for tag in TAGS} | dict(zip(words, segmenter.segment(words, n), strict=True))
    return [
        [
            _cut_as_typed(entry, sum(choice, ()), language)
            for choice in islice(product(*map(options.__getitem__, parts)), n)
        ]
        for entry, parts in zip(entries, normalised, strict=True)
    ]
