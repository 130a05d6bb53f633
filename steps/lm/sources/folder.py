"""A source folder: normalised text for an LM, as sentences.txt, counts.txt and source.json."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from utils.datadir import read_table
from utils.errors import UserError
from utils.files import read_versioned, write_lines, write_versioned

SOURCE_FORMAT = 1
# Stands where words were removed. No n-gram reaches across it.
GAP = "<gap>"
RESERVED_WORDS = {"<s>", "</s>", "<eps>", "#0", GAP}
# Every word of the transcripts enters the vocabulary. A word list has counts and no sentences.
Kind = Literal["transcripts", "text", "counts"]
# A word list doesn't say where sentences end.
WORDS_PER_SENTENCE = 10


@dataclass(frozen=True)
class Source:
    folder: Path
    kind: Kind
    sentence_count: int
    word_count: int

    @classmethod
    def load(cls, folder: Path) -> Source:
        if not (folder / "source.json").is_file():
            raise UserError(f"{folder} is not a source folder: make one with steps/lm/text.py")
        return cls(folder, **read_versioned(folder / "source.json", SOURCE_FORMAT))

    def sentences(self) -> Iterator[str]:
        with (self.folder / "sentences.txt").open(encoding="utf-8") as stream:
            yield from (line[:-1] for line in stream)

    def counts(self) -> dict[str, int]:
        return read_counts(self.folder / "counts.txt")


def read_counts(path: Path) -> dict[str, int]:
    with path.open(encoding="utf-8") as stream:
        return {word: int(count) for word, count in map(str.split, stream)}


def write_counts(path: Path, counts: Mapping[str, int]) -> None:
    """The commonest word comes first."""
    words = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    write_lines(path, (f"{word} {counts[word]}" for word in words))


def write_sentences(out: Path, kind: Kind, sentences: Iterable[str]) -> Source:
    counts: Counter[str] = Counter()
    written = 0

    def counted() -> Iterator[str]:
        nonlocal written
        for sentence in sentences:
            counts.update(sentence.split())
            written += 1
            yield sentence

    write_lines(out / "sentences.txt", counted())
    del counts[GAP]
    return _finish(Source(out, kind, written, counts.total()), counts)


def write_word_list(out: Path, counts: Mapping[str, int]) -> Source:
    write_lines(out / "sentences.txt", [])
    return _finish(Source(out, "counts", 0, sum(counts.values())), counts)


def _finish(source: Source, counts: Mapping[str, int]) -> Source:
    write_counts(source.folder / "counts.txt", counts)
    description = {name: value for name, value in asdict(source).items() if name != "folder"}
    write_versioned(source.folder / "source.json", SOURCE_FORMAT, description)
    return source


def without_duplicates(sentences: Iterable[str], tally: Counter[str]) -> Iterator[str]:
    seen: set[int] = set()
    for sentence in sentences:
        # A digest takes a quarter of a sentence's memory.
        digest = int.from_bytes(hashlib.blake2b(sentence.encode(), digest_size=7).digest())
        if digest in seen:
            tally["duplicate sentences"] += 1
        else:
            seen.add(digest)
            yield sentence


def summarise(source: Source, left_out: Counter[str]) -> str:
    size = f"{source.sentence_count:,} sentences, " if source.sentence_count else ""
    losses = ", ".join(f"{count:,} {what}" for what, count in left_out.items() if count)
    return f"{source.folder}: {size}{source.word_count:,} running words" + (f"; left out: {losses}" if losses else "")


def held_out_sentences(path: Path) -> list[str]:
    """The sentences of a source folder, or of a data directory's `text` file."""
    if path.is_dir():
        sentences = list(Source.load(path).sentences())
    else:
        sentences = [" ".join(words.split()) for words in read_table(path).values() if words]
    if not sentences:
        raise UserError(f"{path} holds no sentences")
    return sentences
