"""A set's queries, and the utterances that hold each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from utils.errors import UserError
from utils.files import numbered_lines, write_lines

QUERIES_FORMAT = 1
_BANNER = f"# polyspot queries, format {QUERIES_FORMAT}"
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
    rows = ("\t".join((query.id, query.text, str(int(query.oov)), *query[3:])) for query in queries)
    write_lines(path, [_BANNER, "\t".join(Query._fields), *rows])


def read_queries(path: Path) -> list[Query]:
    lines = [line for _, line in numbered_lines(path)]
    if lines[:1] != [_BANNER]:
        raise UserError(
            f"{path} is not a table of queries in format {QUERIES_FORMAT}: make it with local/std/queries.py"
        )
    return [Query(name, text, oov == "1", *rest) for name, text, oov, *rest in (line.split("\t") for line in lines[2:])]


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
