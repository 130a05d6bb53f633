"""The kinds of SOURCE: a table or manifest, a Kaldi data directory, a timed transcript, or a folder."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from local.corpora.sources.columns import set_named
from local.corpora.sources.finding import files_of, is_recording
from local.corpora.sources.folder import Folder
from local.corpora.sources.kaldi import KALDI_TABLES, read_kaldi_directory
from local.corpora.sources.manifests import is_manifest, lhotse_recordings, read_listing
from local.corpora.sources.table import columns_misread_by_release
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


def of_set(rows: list[Utterance], split: str | None, default: str, source: Path, problems: Problems) -> list[Utterance]:
    """Of a source that holds several sets, those that --split names."""
    sizes = Counter(utterance.set_name or "none" for utterance in rows)
    names = {set_named(name) or name.strip().lower() for name in (split or default).split(",")}
    if split == "all" or (len(sizes) < 2 and not split):
        return rows
    if not names <= sizes.keys():
        listed = ", ".join(f"{name} ({size:,})" for name, size in sizes.items())
        held = "several sets" if len(sizes) > 1 else "only one set"
        raise UserError(f"{source} holds {held}, {listed}: choose with --split")
    for name in sorted(sizes.keys() - names):
        problems.note("other sets, not used (--split)", source, f"{name} ({sizes[name]:,})")
    return [utterance for utterance in rows if (utterance.set_name or "none") in names]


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


class _ReadsSource(Reads):
    """Of the imports that version 0.1 made, only those that it got wrong are redone."""

    def fingerprints(self, path: Path, own_step: str = "") -> dict[str, str]:
        found = super().fingerprints(path, own_step)
        is_table = path.is_file() and not is_manifest(path) and not _is_timed(path)
        misread = columns_misread_by_release(path) if is_table else []
        return found | {f"the meaning of the column {name}": "read" for name in misread}


Source = Annotated[Path, _ReadsSource(also=_files_named_in)]
