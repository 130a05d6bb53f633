"""The Python API, which `import polyspot` gives and the `polyspot` command wraps. docs/python.md has examples."""

import os
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import groupby
from pathlib import Path

lazy from numpy.typing import ArrayLike

from local.model.results import Hit, SearchResult, Segment, Transcript, Word
from local.model.stored.folder import ModelFolder
from local.model.stored.index_folder import AudioIndex
from utils.errors import UserError
from utils.launch.machine import core_count
lazy from local.model.audio.recordings import Recording, find_recordings, require_all_read
lazy from local.model.running.batch import LoadedSystem
lazy from local.model.running.indexing import add_to_index
lazy from local.model.running.recognition import Recognised, recognise_all
lazy from local.model.running.searching import TermSearch, names_audio

type PathName = str | os.PathLike[str]
type Audio = PathName | ArrayLike


def _recording(audio: Audio, rate: int | None, channel: str | int, number: int) -> Recording:
    if rate is None:
        raise UserError("an array of samples needs its rate, as in rate=16000")
    return Recording.from_array(audio, rate, number, f"audio{number + 1}", channel)  # type: ignore[arg-type]


def _recordings(audio: PathName | Iterable[Audio], rate: int | None, channel: str | int) -> list[Recording]:
    given = [audio] if isinstance(audio, str | os.PathLike) else list(audio)
    paths = [Path(each) for each in given if isinstance(each, str | os.PathLike)]
    if not paths:
        return [_recording(each, rate, channel, number) for number, each in enumerate(given)]
    if len(paths) < len(given):
        raise UserError("give paths or arrays, and not both in one call")
    return find_recordings(paths, channel)


def _segment(result: Recognised) -> Segment:
    words = tuple(Word(*word) for word in result.words)
    return Segment(
        result.segment.start, result.segment.end, result.lang, result.posterior, result.segment.channel, words
    )


class Model:
    """An exported model. Its graphs are read on first use, and stay in memory for later calls."""

    def __init__(self, folder: PathName, *, nj: int | None = None, use_gpu: bool = False) -> None:
        if nj is not None and nj < 1:
            raise UserError(f"--nj must be 1 or more, not {nj}")
        self._folder, self._nj, self._use_gpu = ModelFolder.load(Path(folder)), nj or core_count(), use_gpu

    @cached_property
    def _loaded(self) -> LoadedSystem:
        return LoadedSystem(self._folder.system, self._use_gpu)

    @property
    def languages(self) -> list[str]:
        return list(self._folder.system.langs)

    def transcribe(
        self, audio: Audio, rate: int | None = None, *, lang: str | None = None, channel: str | int = "auto"
    ) -> Transcript:
        """Transcribe a file, or an array of samples with its `rate`. Raises UserError if none of it can be read."""
        if isinstance(audio, str | os.PathLike) and Path(audio).is_dir():
            raise UserError(f"{audio} is a folder: transcribe_all takes those")
        (transcript,) = self.transcribe_all([audio], rate, lang=lang, channel=channel)
        if transcript.problems and not transcript.seconds:
            raise UserError("; ".join(transcript.problems))
        return transcript

    def transcribe_all(
        self,
        audio: PathName | Iterable[Audio],
        rate: int | None = None,
        *,
        lang: str | None = None,
        channel: str | int = "auto",
    ) -> Iterator[Transcript]:
        """Transcribe files and folders, or arrays, in order and in batches. One that can't be read has `problems`."""
        for recording, found in self.stream(_recordings(audio, rate, channel), lang):
            segments, path = tuple(found), None if recording.array else recording.path
            yield Transcript(path, recording.seconds, segments, tuple(recording.problems))

    def stream(
        self, recordings: Sequence[Recording], lang: str | None
    ) -> Generator[tuple[Recording, Iterator[Segment]]]:
        """Every recording, with its segments as they are recognised. Read these before taking the next."""
        with closing(recognise_all(self._loaded, recordings, self._folder.system.languages(lang), self._nj)) as results:
            groups = groupby(results, lambda result: result.segment.recording)
            ahead = next(groups, None)
            for recording in recordings:
                if ahead and ahead[0] is recording:
                    yield recording, map(_segment, ahead[1])
                    ahead = next(groups, None)
                else:
                    yield recording, iter(())

    def index(
        self,
        audio: PathName | Iterable[PathName],
        folder: PathName,
        *,
        lang: str | None = None,
        channel: str | int = "auto",
    ) -> Index:
        """Add files and folders to an index, or to a new one. UserError names those that could not be read whole."""
        recordings = _recordings(audio, None, channel)
        self.add_to_index(recordings, Path(folder), lang)
        require_all_read(recordings)
        return Index(folder)

    def add_to_index(self, recordings: Sequence[Recording], folder: Path, lang: str | None) -> list[Recording]:
        """Returns those that were not there already."""
        return add_to_index(
            self._folder, self._loaded, recordings, self._folder.system.languages(lang), self._nj, folder
        )


class Index:
    """Audio that was made searchable, as it was when this was opened."""

    def __init__(self, folder: PathName) -> None:
        self._folder = AudioIndex.load(Path(folder))
        self._system = ModelFolder.load(self._folder.folder / "model").system

    @property
    def recordings(self) -> dict[Path, float]:
        """Each one's seconds."""
        return {Path(name): entry["seconds"] for name, entry in self._folder.files.items()}

    @property
    def has_channels(self) -> bool:
        """Whether the channels of any recording were indexed singly."""
        return any(entry.get("by_channel") for entry in self._folder.files.values())

    def search(
        self, term: Audio, rate: int | None = None, *, lang: str | None = None, limit: int = 20, threshold: float = 0.01
    ) -> list[Hit]:
        """Find a word or a phrase, or a term that a file or an array says. The best hit comes first."""
        (result,) = self.search_all([term], rate, lang=lang, limit=limit, threshold=threshold)
        if result.problem:
            raise UserError(f"the term can't be searched for: {result.problem}")
        return list(result.hits)

    def search_all(
        self,
        terms: Iterable[Audio],
        rate: int | None = None,
        *,
        lang: str | None = None,
        limit: int = 20,
        threshold: float = 0.01,
    ) -> list[SearchResult]:
        """One result for each term, in order. This reads the index once for all."""
        if limit < 1 or not 0 <= threshold <= 1:
            raise UserError("--limit must be 1 or more, and --threshold from 0 to 1")
        queries: list[str | Recording] = []
        for number, term in enumerate([terms] if isinstance(terms, str | os.PathLike) else terms):
            if isinstance(term, str) and not names_audio(term):
                queries.append(term)
            elif isinstance(term, str | os.PathLike):
                queries.append(Recording(number, Path(term), str(number)))
            else:
                queries.append(_recording(term, rate, "auto", number))
        return TermSearch(self._folder, self._system, queries, lang, limit).results(threshold)
