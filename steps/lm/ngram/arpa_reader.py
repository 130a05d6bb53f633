"""Reads an ARPA file from another toolkit."""

import gzip
import math
import re
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from steps.lm.ngram.model import BOS, EOS, SPECIAL_WORDS, UNK, Level, NgramModel
from steps.lm.sources.folder import RESERVED_WORDS
from utils.arrays import Ints
from utils.errors import UserError
from utils.files import MAX_LINE_CHARACTERS

# What <unk> gets in a model that has none.
LOG_UNK = -5.0
# Toolkits that sum in single precision write a probability of 1 as a little more.
MAX_ROUNDING = 1e-3
DECLARATION = re.compile(r"ngram\s+(\d+)\s*=\s*(\d+)")


@dataclass
class _Section:
    words: array[int] = field(default_factory=lambda: array("q"))
    scores: array[float] = field(default_factory=lambda: array("d"))


def read_arpa(path: Path) -> NgramModel:
    """Prefixes and suffixes that pruning has removed are put back, at the probability that they had by back-off."""
    words, sections = _parse(path)
    rows = [np.array(section.words).reshape(-1, order) for order, section in enumerate(sections, 1)]
    scores = [10 ** np.array(section.scores).reshape(-1, 2) for section in sections]
    for depth in range(len(rows) - 1, 1, -1):
        rows[depth - 1] = np.concatenate([rows[depth - 1], rows[depth][:, :-1], rows[depth][:, 1:]])
    model = NgramModel(words, [])
    suffixes: Ints = np.empty(0, np.int64)
    for depth, (table, listed) in enumerate(zip(rows, scores, strict=True)):
        if not len(table):
            break
        histories = model.find_rows(table.T[:-1]) if depth else 0
        keys, first = np.unique(histories * len(words) + table[:, -1], return_index=True)
        level = Level.of(keys, np.zeros(len(keys)))
        model.levels.append(level)
        if depth:
            lower, suffixes = model.levels[-2], model.suffixes(depth, suffixes)
            level.prob = lower.backoff[keys // len(words)] * lower.prob[suffixes]
        is_listed = first < len(listed)
        level.prob[is_listed], level.backoff[is_listed] = listed[first[is_listed]].T
    return model


def _parse(path: Path) -> tuple[list[str], list[_Section]]:
    ids = {word: index for index, word in enumerate(SPECIAL_WORDS)}
    declared: dict[int, int] = {}
    found: dict[int, int] = {}
    sections: list[_Section] = []
    for number, line in _body(path):
        if line.startswith(f"\\{len(sections) + 1}-grams:"):
            sections.append(_Section())
        elif not sections and (match := DECLARATION.fullmatch(line)):
            declared[int(match[1])] = int(match[2])
        else:
            try:
                _add(line.split(), len(sections), sections[-1], ids)
            except ValueError, IndexError:
                entry = f"a log probability, {len(sections)} word(s) and perhaps a back-off weight"
                expected = entry if sections else "`ngram N=count` or \\1-grams:"
                raise UserError(f"{path}:{number}: expected {expected}, not {line[:80]!r}") from None
            except UserError as error:
                raise UserError(f"{path}:{number}: {error}") from None
            found[len(sections)] = found.get(len(sections), 0) + 1
    for order in declared | found:
        if declared.get(order, 0) != found.get(order, 0):
            raise UserError(f"{path} declares {declared.get(order, 0)} {order}-grams, and has {found.get(order, 0)}")
    if not sections or EOS not in sections[0].words:
        raise UserError(f"{path} has no unigram for </s>, so no sentence could end")
    # The first of two entries counts, so these only fill in.
    sections[0].words.extend((BOS, UNK))
    sections[0].scores.extend((-99, 0, LOG_UNK, 0))
    return list(ids), sections


def _add(fields: list[str], order: int, section: _Section, ids: dict[str, int]) -> None:
    log_prob, log_backoff = map(float, [fields[0], *(fields[order + 1 :] or ["0"])])
    ngram = ["<unk>" if word == "<UNK>" else word for word in fields[1 : order + 1]]
    if len(ngram) < order or math.isnan(log_prob + log_backoff):
        raise ValueError
    if log_prob > MAX_ROUNDING:
        raise UserError(f"the log probability {fields[0]} is above 0, and so the probability above 1")
    if log_backoff >= 100:
        raise UserError(f"the log back-off weight {fields[-1]} is too large to be true")
    for word in ngram:
        if word not in ids:
            if order > 1 or word in RESERVED_WORDS:
                raise UserError(f"{word} has no unigram" if order > 1 else f"{word} is reserved, and can't be a word")
            ids[word] = len(ids)
    # Some toolkits list n-grams that no sentence can hold, such as <s> <s>.
    if "<s>" not in ngram[1:] and "</s>" not in ngram[:-1]:
        section.words.extend(map(ids.__getitem__, ngram))
        section.scores.extend((min(max(log_prob, -99), 0), max(log_backoff, -99)))


def _body(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines between \\data\\ and \\end\\."""
    has_begun = False
    with (gzip.open if path.suffix == ".gz" else open)(
        path, "rt", encoding="utf-8", errors="surrogateescape"
    ) as stream:
        try:
            for number, raw in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS + 1), ""), 1):
                if len(raw) > MAX_LINE_CHARACTERS:
                    raise UserError(f"{path}:{number}: the line is longer than {MAX_LINE_CHARACTERS:,} characters")
                raw.encode()  # fails on what was not UTF-8
                line = raw.removeprefix("\ufeff").strip()
                if has_begun and line == "\\end\\":
                    return
                if has_begun and line:
                    yield number, line
                has_begun |= line == "\\data\\"
        except UnicodeEncodeError:
            raise UserError(f"{path}:{number}: the text is not UTF-8; save the file as UTF-8") from None
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{path}: {error}") from None
    raise UserError(f"{path} is not a complete ARPA file: it has no " + ("\\end\\" if has_begun else "\\data\\"))
