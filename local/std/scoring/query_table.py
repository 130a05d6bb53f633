"""A set's queries, and the utterances that hold each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from utils.errors import UserError
from utils.tsv import read_rows, table_version, write_rows

# Format 1 had no quoting.
QUERIES_FORMAT = 2
# The queries that a ranker learns from. They owe nothing to the test set, whose audio dev's own queries are cut from.
PRACTICE = "practice"


class Query(NamedTuple):
    """A spoken query has a `clip`, cut from an `utterance` of the set `source`. Its `text` serves only to score."""

    id: str
    text: str
    oov: bool
    clip: str = ""
    source: str = ""
    utterance: str = ""

    @property
    def kind(self) -> str:
        return "spoken" if self.clip else "text"

    @property
    def subsets(self) -> list[str]:
        if self.clip:
            return ["spoken", "spoken_train" if self.source == "train" else "spoken_held_out"]
        return ["all", "oov" if self.oov else "iv"]


def write_queries(path: Path, queries: Iterable[Query]) -> None:
    rows = ((query.id, query.text, int(query.oov), *query[3:]) for query in queries)
    write_rows(path, Query._fields, rows, kind="queries", version=QUERIES_FORMAT)


def read_queries(path: Path) -> list[Query]:
    if not (version := table_version(path, "queries", QUERIES_FORMAT)):
        raise UserError(f"{path} is not a table of queries: make it with local/std/queries.py")
    rows = islice(read_rows(path, escaped=version > 1), 2, None)
    return [Query(name, text, oov == "1", *rest) for _, (name, text, oov, *rest) in rows]


class Concordance:
    """Where words and phrases are said, according to a set's transcripts."""

    def __init__(self, text: Mapping[str, str]) -> None:
        self.words = {utterance: text[utterance].split() for utterance in sorted(text)}
        self.places: dict[str, list[tuple[str, int]]] = {}
        for utterance, words in self.words.items():
            for position, word in enumerate(words):
                self.places.setdefault(word, []).append((utterance, position))

    def occurrences(self, text: str) -> Iterator[tuple[str, int]]:
        """Each one's utterance and first word, in the order of the ids."""
        words = text.split()
        # Many phrases begin with a common word, which has a great many places.
        rarest = min(range(len(words)), key=lambda rank: len(self.places.get(words[rank], ())))
        for utterance, position in self.places.get(words[rarest], ()):
            if (first := position - rarest) >= 0 and self.words[utterance][first : first + len(words)] == words:
                yield utterance, first

    def utterances(self, text: str) -> Sequence[str]:
        return list(dict.fromkeys(utterance for utterance, _ in self.occurrences(text)))
