"""What stages 11 and 12 do with their queries, for typed and spoken terms in an index's parts."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from local.kws.classifier.candidates import Archive
from local.kws.classifier.detector import LEXICON, Detector
from local.model.results import Hit, SearchResult
from local.model.stored.index_folder import FRAME_STORES, AudioIndex
from local.model.system import System
from local.search.nist.keywords import MAX_KEYWORD_CHARACTERS
from steps.lexicon.pronouncer import load_pronouncer
from utils.files import temporary_folder
from utils.stamps import AUDIO_SUFFIXES
lazy from local.model.audio.recordings import Recording
lazy from local.model.running.spoken_terms import recognise_terms
lazy from local.std.spoken.clips import Clip
lazy from local.std.systems.finder import TermFinder

type Term = str | Recording


def names_audio(term: str) -> bool:
    """A word stays a word, even if a file has its name."""
    suffix = Path(term).suffix.lower()
    return suffix in AUDIO_SUFFIXES or (bool(suffix or "/" in term) and os.path.isfile(term))  # noqa: PTH113


class TermSearch:
    """Terms go by their numbers, as text. `problems` gets the reason why one can't be searched for."""

    def __init__(self, index: AudioIndex, system: System, terms: Sequence[Term], lang: str | None, limit: int) -> None:
        self.index, self.system, self.limit, self.count = index, system, limit, len(terms)
        self.files = {(entry["part"], str(entry["number"])): name for name, entry in index.files.items()}
        self.langs = [each for each in system.languages(lang) if any(each in part for part in index.parts)]
        typed = {str(number): term for number, term in enumerate(terms) if isinstance(term, str)}
        self.typed = {key: term for key, term in typed.items() if len(term) <= MAX_KEYWORD_CHARACTERS}
        self.problems = dict.fromkeys(
            typed.keys() - self.typed, f"a term has {MAX_KEYWORD_CHARACTERS} characters at most"
        )
        self.unpronounced = set(self.typed if self.langs else ())
        self.clips: Mapping[str, Mapping[str, Clip]] = {}
        if spoken := {str(number): term for number, term in enumerate(terms) if not isinstance(term, str)}:
            with temporary_folder() as temporary:
                self.clips = recognise_terms(system, self.langs, spoken, self.problems, temporary)

    def results(self, threshold: float) -> list[SearchResult]:
        found: dict[str, list[Hit]] = {str(number): [] for number in range(self.count)}
        for key, hit in (pair for lang in self.langs for pair in self._hits_in(lang)):
            if hit.score >= threshold:
                found[key].append(hit)
        problems = self.problems | dict.fromkeys(
            self.unpronounced, f"it has no pronunciation in {' or '.join(self.langs)}"
        )
        return [
            SearchResult(tuple(sorted(hits, key=lambda hit: -hit.score)[: self.limit]), problems.get(key))
            for key, hits in found.items()
        ]

    def _hits_in(self, lang: str) -> Iterator[tuple[str, Hit]]:
        search = self.system.search(lang)
        detector, pronouncer = Detector.load(search.detector), load_pronouncer(search.detector / LEXICON)
        for number in sorted({number for number, _ in self.files if lang in self.index.parts[number]}):
            part = self.index.part(number) / lang
            archive = Archive([part / name for name in search.indexes], part / FRAME_STORES["output"])
            spellings = archive.spell(list(self.typed.values()), pronouncer)
            self.unpronounced -= {key for key, its in zip(self.typed, spellings, strict=True) if its}
            hits = detector.find(archive, self.typed, pronouncer)
            if search.terms and (clips := self.clips.get(lang)):
                finder = TermFinder(search.terms, search.detector, archive, part / FRAME_STORES["output-xent"])
                hits += [hit for key, clip in clips.items() for hit in finder.search(clip, key, limit=self.limit)]
            for hit in hits:
                if name := self.files.get((number, hit.recording)):
                    channel = hit.channel if self.index.files[name].get("by_channel") else None
                    yield hit.query, Hit(Path(name), hit.start, hit.end, hit.score, lang, channel)
