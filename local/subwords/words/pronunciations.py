"""Words' pronunciations, and which of their letters make which phones."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from local.subwords.words.letters import Segmentation, cut, letters, offsets
from local.subwords.words.reuse import reused
from steps.lang.formats.symbols import read_lexicon
from steps.lexicon.dictionary import SYLLABLE_BREAK, without_syllables
from steps.lexicon.ipa import Phones
from steps.lexicon.pronouncer import load_pronouncer
from utils.errors import UserError
from utils.stamps import fingerprint_file
lazy from steps.lexicon.alignment import LetterAligner


class Alignment(NamedTuple):
    """One pronunciation. `before` has, for each character offset, the number of phones that come before it."""

    word: str
    phones: Phones
    before: Sequence[int]

    def divide(self, pieces: Sequence[str]) -> list[Phones]:
        """The phones of each piece of the spelling."""
        divided, start = [], 0
        for piece in pieces:
            end = start + len(piece)
            divided.append(self.phones[self.before[start] : self.before[end]])
            start = end
        return divided

    def spell(self, starts: Iterable[int]) -> Segmentation:
        """Cut the spelling before the letter that makes each of these phones."""
        edges = offsets(letters(self.word))
        made = [self.before[edge] for edge in edges]
        holders = (bisect_right(made, start) - 1 for start in starts)
        return cut(self.word, (edges[letter] for letter in holders if made[letter]))


class WordLexicon:
    """A word inventory, which also serves the words that it lacks."""

    def __init__(self, folder: Path) -> None:
        if not (folder / "pronouncer.json").is_file():
            raise UserError(f"{folder} is not a word inventory: make one with steps/lexicon/words.py")
        self.folder = folder
        self._content = " ".join(fingerprint_file(path) for path in sorted(folder.iterdir()) if path.is_file())
        self.lexicon = reused(lambda: read_lexicon(folder / "lexicon.txt"), "lexicon", self._content)
        self._pronouncer = load_pronouncer(folder)

    def pronounce(self, word: str) -> list[Phones]:
        return self.lexicon.get(word) or self._pronouncer.pronounce(word)

    def _start_aligning(self) -> tuple[LetterAligner, dict[str, list[Alignment]]]:
        return LetterAligner.train([(word, variants[0]) for word, variants in self.lexicon.items()]), {}

    def alignments(self, words: Sequence[str]) -> list[list[Alignment]]:
        aligner, known = reused(self._start_aligning, "alignments", self._content)
        variants = {word: self.pronounce(word) for word in words if word not in known}
        aligned = iter(aligner.offsets([(word, phones) for word, options in variants.items() for phones in options]))
        for word, options in variants.items():
            known[word] = [Alignment(word, phones, next(aligned)) for phones in options]
        return [known[word] for word in words]

    def marked_syllables(self) -> dict[str, list[int]]:
        """Where the syllables start, in each pronunciation that comes from a dictionary with syllable breaks."""
        path = self.folder / "syllables.txt"
        marked = {}
        for variants in read_lexicon(path).values() if path.exists() else ():
            for symbols in variants:
                phones = without_syllables(symbols)
                breaks = (index for index, symbol in enumerate(symbols) if symbol == SYLLABLE_BREAK)
                starts = {index - earlier for earlier, index in enumerate(breaks)}
                marked[" ".join(phones)] = sorted({0, *starts} - {len(phones)})
        return marked
