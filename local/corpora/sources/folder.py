"""A folder as a SOURCE: recordings, with a transcript for each or with one table for all."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from local.corpora.importing.naming import file_names
from local.corpora.sources.finding import Recordings, files_of, is_recording
from local.corpora.sources.manifests import is_manifest, lhotse_recordings, read_listing
from local.corpora.sources.utterance import Utterance
from local.corpora.timed.tiers import TRANSLATION, TimedTranscript
from local.corpora.timed.utterances import read_timed, recording_of, timed_utterances
from utils.errors import UserError
from utils.files import numbered_lines
from utils.media.listing import recordings_under
from utils.problems import Problems

# Of a recording's transcripts the first counts. Aligners and recognisers write the last three beside a person's own.
TRANSCRIPTS = (".eaf", ".txt", ".lab", ".textgrid", ".srt", ".vtt")
TIERS_FIRST = (".eaf", ".textgrid", ".txt", ".lab", ".srt", ".vtt")
TABLES = (".csv", ".tsv")
_SET_NAME = re.compile(r"(?<![a-z])(train|test|dev|valid|eval)(ing|ation|uation)?(?![a-z])")


class Folder:
    """Pairs transcripts with recordings. Given `only`, it reads that one transcript of the folder."""

    def __init__(self, root: Path, problems: Problems, tier: str | None, lang: str, only: Path | None = None) -> None:
        self.root, self.problems, self.tier, self.lang = root, problems, tier, lang
        self.media, self.others = (
            (sorted(filter(is_recording, root.iterdir())), [only]) if only else recordings_under(root)
        )
        self.recordings = Recordings(self.media)
        self.plain: dict[Path, Path] = {}
        self.timed: list[tuple[TimedTranscript, Path, float]] = []
        self.transcript_of: dict[Path, Path] = {}
        self.unused: dict[Path, str] = {}
        order = (*(TIERS_FIRST if tier else TRANSCRIPTS), *TABLES)
        found = [path for path in self.others if path == only or path.suffix.lower() in order]
        ranks = {suffix: rank for rank, suffix in enumerate(order)}
        for path in sorted(found, key=lambda p: (not self.recordings.beside(p), ranks.get(p.suffix.lower(), 0))):
            if not path.name.startswith("."):
                self._pair(path)

    def _pair(self, path: Path) -> None:
        suffix = path.suffix.lower()
        # talk.cs.srt is in the language cs.
        stem = re.sub(rf"\.{re.escape(self.lang)}(-\w+)?$", "", path.stem, flags=re.IGNORECASE)
        beside = self.recordings.beside(path) or self.recordings.beside(path.with_stem(stem or path.stem))
        is_aside = not beside and TRANSLATION.search(str(path.parent.relative_to(self.root)).casefold())
        named = beside or (None if is_aside else self.recordings.anywhere(path))
        if is_aside or (beside and self._is_taken(beside, path)):
            return
        try:
            timed = read_timed(path)
            for transcript in timed:
                audio, offset = recording_of(transcript, self.recordings)
                if not (audio := audio or named):
                    link = f" ({transcript.links[0].path})" if transcript.links else ""
                    self.unused[path] = f"its recording{link} was not found"
                elif not self._is_taken(audio, path):
                    self.timed.append((transcript, audio, offset))
                    self.transcript_of[_real(audio)] = path
            if not timed and named and suffix not in TABLES and not self._is_taken(named, path):
                self.plain[named] = self.transcript_of[_real(named)] = path
        except UserError as error:
            if suffix == ".eaf" or (named and suffix not in TABLES):
                self.problems.refuse("transcripts that can't be read", error)

    def _is_taken(self, audio: Path, path: Path) -> bool:
        """A file of another kind, or in another folder, gives way. Between equals, only the user can choose."""
        first = self.transcript_of.get(_real(audio))
        if first is None:
            return False
        is_equal = first.suffix.lower() == path.suffix.lower() and not self.recordings.beside(first)
        if is_equal:
            self.problems.refuse("recordings with two transcripts: move one away", audio, f"{first} and {path}")
        self.unused[path] = f"{first.name} is the transcript of {audio.name}"
        return True

    def utterances(self) -> Iterator[Utterance]:
        if tables := self.tables():
            utterances = [utterance for table in tables for utterance in read_listing(table, self.problems)]
            used = {*tables, *(lhotse_recordings(table) for table in tables)}
        else:
            utterances, used = list(self._paired_utterances()), set(self.transcript_of.values())
        if not (utterances or self.media or self.unused or self.problems.refusals):
            raise UserError(f"{self.root} holds neither a wav.scp nor audio files")
        heard = {_real(path) for audio in {each.audio for each in utterances} for path in files_of(audio)}
        for path in (path for path in self.media if _real(path) not in heard):
            self.problems.note("recordings that are not used: no transcript is theirs", path)
        for path in (path for path in self.others if path not in used or path in self.unused):
            self.problems.note("files that are not used", path, self.unused.get(path, ""))
        return iter(utterances)

    def linked_files(self) -> Iterator[Path]:
        """The recordings that may lie outside the folder: all but those with a .txt beside them."""
        for audio, path in self.transcript_of.items():
            yield from [] if audio.with_suffix(".txt").exists() or path.stem == audio.name else [audio]
        for table in self.tables():
            named = dict.fromkeys(utterance.audio for utterance in read_listing(table, Problems()))
            yield from (path for audio in named for path in files_of(audio))

    def _paired_utterances(self) -> Iterator[Utterance]:
        yield from self.timed_utterances()
        speakers = self._subfolders(self.media)
        for audio in self.media:
            is_other_form = _real(self.recordings.beside(audio) or audio) in self.transcript_of
            if transcript := self.plain.get(audio):
                try:
                    text = " ".join(line for _, line in numbered_lines(transcript))
                    yield Utterance("", audio, text, speakers[audio], origin=str(transcript))
                except UserError as error:
                    self.problems.refuse("transcripts that can't be read", error)
            # Beside timed transcripts, the other recordings are long ones that nobody has got to yet.
            elif not (self.timed or is_other_form or self.problems.refusals):
                yield Utterance("", audio, None, speakers[audio], origin=str(audio))

    def timed_utterances(self) -> Iterator[Utterance]:
        """Where nobody is named, and subfolders don't tell, a recording is taken as one person's."""
        for path, reason in () if self.transcript_of else self.unused.items():
            self.problems.refuse("transcripts with no recording: put it beside them, under their name", path, reason)
        audio = [audio for _, audio, _ in self.timed]
        stems, subfolders = file_names(audio), self._subfolders(audio)
        for each in timed_utterances(self.timed, self.tier, self.problems):
            path = Path(each.audio or "")
            yield replace(each, speaker=each.speaker or subfolders[path] or stems[path])

    def _subfolders(self, paths: list[Path]) -> dict[Path, str]:
        """Recordings in several subfolders are those of several speakers."""
        folders = {path: Path(os.path.relpath(path.parent, self.root)).parts for path in paths}
        are_several = len(set(folders.values())) > 1
        return {path: "-".join(parts) * (are_several and ".." not in parts) for path, parts in folders.items()}

    def tables(self) -> list[Path]:
        """Hugging Face's metadata files, or else the one table or manifest that lists transcripts."""
        if self.transcript_of and 2 * len(self.transcript_of) >= len({path.with_suffix("") for path in self.media}):
            return []
        found = [path for path in self.others if path.suffix.lower() in (*TABLES, ".parquet") or is_manifest(path)]
        metadata = [path for path in found if path.name.lower().startswith("metadata.")]
        tables = [path for path in found if _lists_transcripts(path)]
        tables = [path for path in tables if path in metadata] or tables or ([] if self.transcript_of else metadata[:1])
        folders = {table.parent for table in tables}
        sets = {name[1] for path in folders if (name := _SET_NAME.search(str(path.relative_to(self.root)).lower()))}
        if len(tables) > 1 and (len(folders) < len(tables) or len(sets) > 1 or tables[0] not in metadata):
            raise UserError(f"{self.root} holds several sets: give one of {', '.join(map(str, tables[:12]))}")
        return tables


def _lists_transcripts(path: Path) -> bool:
    try:
        return any(utterance.text is not None for utterance in read_listing(path, Problems()))
    except UserError:
        return False


def _real(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100
