"""The work of `polyspot search`."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from local.kws.classifier.candidates import Archive
from local.kws.classifier.detector import LEXICON, Detector
from local.model.index_folder import FRAMES, POSTERIORS, AudioIndex
from local.model.names import printable
from local.search.hits import Hit
from local.search.nist.keywords import MAX_KEYWORD_CHARACTERS
from steps.lexicon.pronouncer import load_pronouncer
from utils.errors import UserError
from utils.stamps import AUDIO_SUFFIXES
lazy from local.model.spoken_terms import clips_of, read_terms
lazy from local.std.spoken.clips import Clip
lazy from local.std.systems.finder import TermFinder

COLUMNS = ("query", "recording", "start", "end", "score", "language")


def is_spoken(term: str) -> bool:
    """A word stays a word, even if a file has its name."""
    suffix = Path(term).suffix.lower()
    return suffix in AUDIO_SUFFIXES or (bool(suffix or "/" in term) and os.path.isfile(term))  # noqa: PTH113


class Search:
    """`problems` gets the reason why a term can't be searched for."""

    def __init__(self, collection: AudioIndex, terms: Sequence[str], lang: str, limit: int) -> None:
        self.collection, self.model, self.limit = collection, collection.model(), limit
        self.files = {(entry["part"], str(entry["number"])): name for name, entry in collection.files.items()}
        self.langs = [each for each in self.model.languages(lang) if any(each in part for part in collection.parts)]
        self.problems = {t: f"a term has {MAX_KEYWORD_CHARACTERS} characters at most" for t in terms if _is_long(t)}
        self.typed = [term for term in terms if not is_spoken(term) and term not in self.problems]
        self.spelt: set[str] = set()
        self.clips = self._hear(list(filter(is_spoken, terms)))

    def _hear(self, terms: Sequence[str]) -> dict[str, dict[str, Clip]]:
        """By language and term."""
        if not terms:
            return {lang: {} for lang in self.langs}
        clips = read_terms(self.model, terms, self.problems)
        with TemporaryDirectory(prefix="polyspot.") as temporary:
            return clips_of(self.model, self.langs, clips, Path(temporary))

    def hits(self) -> Iterator[tuple[Hit, str]]:
        """With their languages."""
        for lang in self.langs:
            for number, hit in self._hits_in(lang):
                if name := self.files.get((number, hit.recording)):
                    yield hit._replace(recording=name), lang
        for term in self.typed if self.langs else ():
            if term not in self.spelt:
                self.problems[term] = f"it has no pronunciation in {' or '.join(self.langs)}"

    def _hits_in(self, lang: str) -> Iterator[tuple[int, Hit]]:
        home, graphs = self.model.of(lang) / "search", self.model.search[lang][1:]
        detector, pronouncer = Detector.load(home / "detector"), load_pronouncer(home / "detector" / LEXICON)
        for number in sorted({number for number, _ in self.files if lang in self.collection.parts[number]}):
            part = self.collection.part(number) / lang
            archive = Archive([part / graph for graph in graphs], part / FRAMES)
            ways = archive.spell(self.typed, pronouncer)
            self.spelt |= {term for term, its in zip(self.typed, ways, strict=True) if its}
            hits = detector.find(archive, {term: term for term in self.typed}, pronouncer)
            if self.clips[lang]:
                hits += self._spoken_hits(home, archive, part, self.clips[lang])
            yield from ((number, hit) for hit in hits)

    def _spoken_hits(self, home: Path, archive: Archive, part: Path, clips: Mapping[str, Clip]) -> list[Hit]:
        finder = TermFinder(home / "terms", home / "detector", archive, part / POSTERIORS)
        return [hit for term, clip in clips.items() for hit in finder.search(clip, term, limit=self.limit)]


def _is_long(term: str) -> bool:
    return len(term) > MAX_KEYWORD_CHARACTERS and not is_spoken(term)


def print_hits(index: Path, terms: Sequence[str], lang: str, limit: int, threshold: float) -> None:
    found: dict[str, list[tuple[Hit, str]]] = {term: [] for term in terms}
    search = Search(AudioIndex.load(index), list(found), lang, limit)
    for hit, its_lang in search.hits():
        if hit.score >= threshold:
            found[hit.query].append((hit, its_lang))
    print(*COLUMNS, sep="\t")
    for term, hits in found.items():
        for hit, its_lang in sorted(hits, key=lambda pair: -pair[0].score)[:limit]:
            times = f"{hit.start:.2f}\t{hit.end:.2f}"
            print(printable(term), printable(hit.recording), times, f"{hit.score:.4f}", its_lang, sep="\t")
        if term in search.problems or not hits:
            note = search.problems.get(term, f"no hit reaches {threshold}")
            print(f"polyspot: {printable(term[:MAX_KEYWORD_CHARACTERS])}: {printable(note)}", file=sys.stderr)
    if search.problems:
        raise UserError(f"{len(search.problems)} of {len(found)} terms could not be searched for")
