"""The three kinds of SOURCE: a table, a Kaldi data directory, or a folder of audio with .txt files."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from local.corpora.table import current_folders, find_audio, parse_times, read_source_table
from local.corpora.utterance import Utterance
from utils.errors import UserError
from utils.files import numbered_lines
from utils.problems import Problems
from utils.stamps import AUDIO_SUFFIXES, Reads, files_under

KALDI_TABLES = ("wav.scp", "text", "utt2spk", "segments", "reco2file_and_channel", "utt2doc")
# Listed with the rest, so that they are reported as unreadable and not passed over.
FOREIGN_SUFFIXES = {".m4a", ".aac", ".wma", ".amr", ".mp4", ".webm"}
QUOTED = "'([^']*)'|\"([^\"]*)\""


def read_source(source: Path, problems: Problems) -> Iterator[Utterance]:
    if not source.is_dir():
        return read_source_table(source, problems)
    if (source / "wav.scp").exists():
        return _read_kaldi_directory(source, problems)
    return _read_folder(source, problems)


def read_keyed_lines(path: Path, problems: Problems) -> dict[str, tuple[str, str]]:
    """The `file:line` and the value for each id in a file of `id value` lines."""
    entries: dict[str, tuple[str, str]] = {}
    for number, line in numbered_lines(path):
        key, *value = line.split(maxsplit=1)
        if key in entries:
            problems.refuse("ids that occur twice", f"{path}:{number}", f"{key}, also at {entries[key][0]}")
        entries.setdefault(key, (f"{path}:{number}", "".join(value).strip()))
    return entries


def _names_in(command: str) -> list[str]:
    """The words of a wav.scp command, any of which may be a file."""
    return [re.sub(QUOTED, r"\1\2", word[0]) for word in re.finditer(rf"""(?:{QUOTED}|[^\s'"|<])+""", command)]


def _in_its_folder(command: str, folders: list[Path]) -> str:
    """A command with relative paths runs in the first folder that has most of them."""
    relative = [name for name in _names_in(command) if not name.startswith("/")]
    folder = max(folders, key=lambda folder: sum(os.path.isfile(folder / name) for name in relative))  # noqa: PTH113
    is_needed = folder != Path() and any(os.path.isfile(folder / name) for name in relative)  # noqa: PTH113
    return f"cd {shlex.quote(str(folder.absolute()))} && {command}" if is_needed else command


def _read_kaldi_directory(source: Path, problems: Problems) -> Iterator[Utterance]:
    recordings, texts, speakers, segments, sides, documents = (
        read_keyed_lines(source / name, problems) if (source / name).exists() else {} for name in KALDI_TABLES
    )
    # Kaldi's paths are relative to the recipe, which is two levels above data/train.
    folders = [*current_folders(), source.absolute().parent.parent, source]
    audio: dict[str, Path | str] = {
        recording: _in_its_folder(entry, folders) if entry.endswith("|") else find_audio(entry, folders)
        for recording, (_, entry) in recordings.items()
        if entry
    }
    for utterance, (where, _) in (texts | (segments or recordings)).items():
        recording, channel = utterance, ""
        start = end = None
        if utterance in segments:
            fields = segments[utterance][1].split()
            if len(fields) not in (3, 4):
                problems.refuse("segments that are not `utterance recording start end`", where)
                continue
            recording = fields[0]
            start, end = parse_times(fields[1], fields[2], where, problems)
            channel = {"0": "A", "1": "B"}.get(fields[3], f"index {fields[3]}") if fields[3:] else ""
        if speakers and utterance not in speakers:
            problems.note("not in utt2spk, so taken as speakers of their own", where, utterance)
        side = sides.get(recording, ("", ""))[1].split()
        yield Utterance(
            utterance,
            audio.get(recording) if utterance in segments or not segments else None,
            texts[utterance][1] if utterance in texts else None,
            speaker=speakers.get(utterance, ("", ""))[1],
            document=documents.get(utterance, ("", ""))[1],
            start=start,
            end=end,
            channel=channel or "".join(side[1:2]),
            recording=recording,
            recording_file="".join(side[:1]),
            origin=where,
        )


def audio_under(folder: Path) -> list[Path]:
    """Without the hidden `._name.wav` files that macOS leaves in archives."""
    suffixes = AUDIO_SUFFIXES | FOREIGN_SUFFIXES
    paths = files_under(folder, follow_links=True)
    return [path for path in paths if path.suffix.lower() in suffixes and not path.name.startswith(".")]


def _read_folder(source: Path, problems: Problems) -> Iterator[Utterance]:
    recordings = audio_under(source)
    if not recordings:
        raise UserError(f"{source} holds neither a wav.scp nor audio files")
    texts = {path.with_suffix(""): path for path in files_under(source, True) if path.suffix.lower() == ".txt"}
    by_speaker = len({path.parent for path in recordings}) > 1
    for path in recordings:
        text = None
        if transcript := texts.get(path.with_suffix("")) or texts.get(path):
            try:
                text = " ".join(line for _, line in numbered_lines(transcript))
            except UserError as error:
                problems.refuse("transcripts that can't be read", error)
                continue
        speaker = "-".join(path.parent.relative_to(source).parts) if by_speaker else ""
        yield Utterance("", path, text, speaker=speaker, origin=str(transcript or path))
    for name in sorted(texts.keys() - {path.with_suffix("") for path in recordings} - set(recordings)):
        if not name.name.startswith("."):
            problems.note("text files with no audio beside them, not used", texts[name])


def _files_named_in(source: Path) -> Iterator[Path]:
    if source.is_dir() and not (source / "wav.scp").exists():
        return  # the folder's own files are stamped already
    if source.is_dir():
        yield from (source / name for name in KALDI_TABLES)
    for audio in dict.fromkeys(utterance.audio for utterance in read_source(source, Problems())):
        named = [audio] if isinstance(audio, Path) else list(map(Path, _names_in(audio or "")))
        if isinstance(audio, str) and audio.startswith("cd "):
            named = [named[1] / name for name in named[2:]]
        yield from filter(os.path.isfile, named)


Source = Annotated[Path, Reads(also=_files_named_in)]
