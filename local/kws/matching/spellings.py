"""Keywords as the symbols of an index."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import islice, product
from pathlib import Path

from local.search.nist.keywords import Keyword
from utils.files import write_lines
from utils.language import Language
from utils.step import say

MAX_SPELLINGS = 16

Ways = Callable[[str], Sequence[Sequence[str]]]
# The symbols of each word.
Spelling = tuple[tuple[int, ...], ...]


def spellings(texts: Sequence[str], language: Language, ways: Ways, symbols: Mapping[str, int]) -> list[list[Spelling]]:
    """For each text, the combinations of its words' ways, the earlier ways first, as far as the index has them."""

    @cache
    def numbered(word: str) -> list[tuple[int, ...]]:
        return [tuple(symbols[s] for s in way) for way in ways(word) if all(s in symbols for s in way)]

    def combinations(words: list[str]) -> list[Spelling]:
        options = [numbered(word) for word in words]
        ranks = sorted(islice(product(*(range(len(each)) for each in options)), MAX_SPELLINGS**2), key=sum)
        return [tuple(each[r] for each, r in zip(options, rank, strict=True)) for rank in ranks[:MAX_SPELLINGS] if rank]

    return [combinations(language.normalise(text)) for text in texts]


def report_unsearchable(keywords: Sequence[Keyword], spelt: Sequence[Sequence[Spelling]], out: Path) -> None:
    if lost := [keyword.text for keyword, found in zip(keywords, spelt, strict=True) if not found]:
        write_lines(out / "unsearchable.txt", lost)
        say(f"{len(lost)} keywords cannot be spelt in this index's symbols, and get no hits: {out}/unsearchable.txt")
