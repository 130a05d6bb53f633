"""Finds the recordings that a corpus names, or that its transcripts are named after."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from utils.media.listing import MEDIA_SUFFIXES

# Of one recording in several forms, the first of these is the nearest to the original.
BEST_SUFFIXES = (".wav", ".flac", ".sph", ".aiff", ".aif", ".opus", ".ogg", ".m4a", ".mp3")
# Where Common Voice and others keep the files that their tables name without a folder.
AUDIO_FOLDERS = ("clips", "audios", "audio", "wavs", "wav", "Audios")
QUOTED = "'([^']*)'|\"([^\"]*)\""


def current_folders() -> list[Path]:
    """Steps run in the work directory, and the user's relative paths start where the recipe was called."""
    return [*map(Path, filter(None, [os.environ.get("POLYSPOT_STARTED_IN")])), Path()]


def table_folders(table: Path) -> list[Path]:
    return [table.parent, *current_folders(), *(table.parent / name for name in AUDIO_FOLDERS)]


def recipe_folders(data: Path) -> list[Path]:
    """Kaldi's and Lhotse's paths are relative to their recipe, which is two levels above data/train."""
    return [*current_folders(), data.absolute().parent.parent, data]


def find_audio(name: str, folders: Sequence[Path]) -> Path:
    """The first folder that has the file. Its name may lack the suffix, or be spelt as on Windows or macOS."""
    name = os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises on a file named ~x.wav)
    if (first := folders[0] / name).is_file():
        return first
    spellings = [name, *(unicodedata.normalize(form, name.replace("\\", "/")) for form in ("NFC", "NFD"))]
    suffixes = [""] if is_recording(name) else ["", *BEST_SUFFIXES]
    names = dict.fromkeys(spelling + suffix for suffix in suffixes for spelling in spellings)
    return next(filter(Path.is_file, (folder / name for name in names for folder in folders)), first)


def names_in(command: str) -> list[str]:
    """The words of a wav.scp command, any of which may be a file."""
    return [re.sub(QUOTED, r"\1\2", word[0]) for word in re.finditer(rf"""(?:{QUOTED}|[^\s'"|<])+""", command)]


def in_its_folder(command: str, folders: Sequence[Path]) -> str:
    """A command with relative paths runs in the first folder that has most of them."""
    relative = [name for name in names_in(command) if not name.startswith("/")]
    folder = max(folders, key=lambda folder: sum((folder / name).is_file() for name in relative))
    is_needed = folder != Path() and any((folder / name).is_file() for name in relative)
    return f"cd {shlex.quote(str(folder.absolute()))} && {command}" if is_needed else command


def files_of(audio: Path | str | None) -> list[Path]:
    """The file, or those that a command names."""
    named = [audio] if isinstance(audio, Path) else list(map(Path, names_in(audio or "")))
    if isinstance(audio, str) and audio.startswith("cd "):
        named = [named[1] / name for name in named[2:]]
    return list(filter(Path.is_file, named))


class Recordings:
    """A folder's recordings, by the name of a transcript: talk.txt or talk.wav.txt, in any case or Unicode form."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_name: dict[str, dict[Path, list[Path]]] = {}
        ranks = {suffix: rank for rank, suffix in enumerate(BEST_SUFFIXES)}
        for path in sorted(paths, key=lambda path: ranks.get(path.suffix.lower(), len(ranks))):
            for name in (path.stem, path.name):
                self._by_name.setdefault(_folded(name), {}).setdefault(path.parent, []).append(path)

    def beside(self, transcript: Path) -> Path | None:
        found = self._by_name.get(_folded(transcript.stem), {}).get(transcript.parent, [])
        return min(found, key=lambda path: transcript.stem not in (path.stem, path.name), default=None)

    def anywhere(self, transcript: Path) -> Path | None:
        """In another folder: the only one that has the name, or the only one named as the transcript's own."""
        folders = list(self._by_name.get(_folded(transcript.stem), {}))
        if len(folders) > 1:
            folders = [folder for folder in folders if folder.name == transcript.parent.name]
        return self.beside(folders[0] / transcript.name) if len(folders) == 1 else None


def is_recording(name: str | Path) -> bool:
    return Path(name).suffix.lower() in MEDIA_SUFFIXES


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
