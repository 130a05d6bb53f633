"""A folder as a SOURCE: recordings, with a transcript for each or with one table for all."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from local.corpora.importing.naming import file_names
from local.corpora.sources.columns import set_named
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
        # What a refused transcript would have used is not known yet.
        for path in () if self.problems.refusals else (*self.media, *self.others):
            if is_recording(path) and path.name[0] != "." and _real(path) not in heard:
                self.problems.note("recordings that are not used: no transcript is theirs", path)
            elif _real(path) not in heard and (path not in used or path in self.unused):
                self.problems.note("files that are not used", path, self.unused.get(path, ""))
        sets = {audio: self._set_of(audio) for audio in {each.audio for each in utterances}}
        has_sets = all(sets.values()) and set(sets.values()) > {"train"}
        return (replace(each, set_name=sets[each.audio]) if has_sets else each for each in utterances)

    def _set_of(self, audio: Path | str | None) -> str:
        return set_named(os.path.relpath(audio.parent, self.root)) if isinstance(audio, Path) else ""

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
                    yield Utterance("", audio, _plain_text(transcript), speakers[audio], origin=str(transcript))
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
        inside = {path: Path(os.path.relpath(path.parent, self.root)).parts for path in paths}
        folders = {path: tuple(p for p in parts if p not in ("train", "test")) for path, parts in inside.items()}
        are_several = len(set(folders.values())) > 1
        return {path: "-".join(parts) * (are_several and ".." not in parts) for path, parts in folders.items()}

    def tables(self) -> list[Path]:
        """Hugging Face's metadata files, or else the one table, or the one of each folder, that lists transcripts."""
        if self.transcript_of and 2 * len(self.transcript_of) >= len({path.with_suffix("") for path in self.media}):
            return []
        others = sorted(set(self.others) - set(self.transcript_of.values()))
        found = [path for path in others if path.suffix.lower() in (*TABLES, ".txt", ".parquet") or is_manifest(path)]
        metadata = [path for path in found if path.name.lower().startswith("metadata.")]
        tables = [path for path in found if not TRANSLATION.search(path.stem.casefold()) and _lists_transcripts(path)]
        tables = [path for path in tables if path in metadata] or tables or ([] if self.transcript_of else metadata[:1])
        # LibriSpeech has a 19-198.trans.txt in each folder.
        are_alike = set(tables) <= set(metadata) or len({table.name.lstrip("0123456789-") for table in tables}) == 1
        if len(tables) > 1 and not (are_alike and len({table.parent for table in tables}) == len(tables)):
            raise UserError(f"{self.root} holds several sets: give one of {', '.join(map(str, tables[:12]))}")
        return tables


def _plain_text(path: Path) -> str:
    """Without what some corpora put before the words: the file's own id, or TIMIT's first and last sample."""
    text = " ".join(line for _, line in numbered_lines(path))
    own_id = f"|{re.escape(path.stem)}" if len(path.stem) > 4 and re.search(r"\d", path.stem) else ""
    return re.sub(rf"^(?:0 \d{{4,}}{own_id})\s+(?=\S)", "", text)


def _lists_transcripts(path: Path) -> bool:
    try:
        return any(utterance.text is not None for utterance in read_listing(path, Problems()))
    except UserError:
        return False


def _real(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100
