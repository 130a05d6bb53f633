"""The kinds of SOURCE: a table or manifest, a Kaldi data directory, a timed transcript, or a folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from local.corpora.sources.finding import files_of, is_recording
from local.corpora.sources.folder import Folder
from local.corpora.sources.kaldi import KALDI_TABLES, read_kaldi_directory
from local.corpora.sources.manifests import is_manifest, lhotse_recordings, read_listing
from local.corpora.sources.utterance import Utterance
from local.corpora.timed.utterances import read_timed
from utils.errors import UserError
from utils.problems import Problems
from utils.stamps import Reads


def read_source(source: Path, problems: Problems, tier: str | None = None, lang: str = "") -> Iterator[Utterance]:
    if (source / "wav.scp").exists():
        return read_kaldi_directory(source, problems)
    if source.is_dir():
        return Folder(source, problems, tier, lang).utterances()
    if is_recording(source):
        raise UserError(f"{source} is a recording: give its folder, or its transcript")
    if not _is_timed(source):
        return read_listing(source, problems)
    return Folder(source.parent, problems, tier, lang, only=source).timed_utterances()


def _is_timed(file: Path) -> bool:
    return not is_manifest(file) and file.suffix.lower() != ".parquet" and bool(read_timed(file))


def _files_named_in(source: Path) -> Iterator[Path]:
    """The files that count for the stamp, besides the source itself."""
    if (source / "wav.scp").exists():
        yield from (source / name for name in KALDI_TABLES)
    elif source.is_dir() or (not is_recording(source) and _is_timed(source)):
        only = None if source.is_dir() else source
        yield from Folder(source.parent if only else source, Problems(), None, "", only).linked_files()
        return
    elif is_manifest(source):
        yield lhotse_recordings(source)
    for audio in dict.fromkeys(utterance.audio for utterance in read_source(source, Problems())):
        yield from files_of(audio)


Source = Annotated[Path, Reads(also=_files_named_in)]
