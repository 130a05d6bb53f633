"""A Kaldi data directory as a SOURCE."""

from collections.abc import Iterator
from pathlib import Path

from local.corpora.sources.columns import parse_times
from local.corpora.sources.finding import find_audio, in_its_folder, recipe_folders
from local.corpora.sources.utterance import Utterance
from utils.files import numbered_lines
from utils.problems import Problems

KALDI_TABLES = ("wav.scp", "text", "utt2spk", "segments", "reco2file_and_channel", "utt2doc")
# These say nothing that the tables above and the audio don't.
DERIVED_FILES = ("spk2utt", "utt2dur", "reco2dur", "problems.txt")


def read_keyed_lines(path: Path, problems: Problems) -> dict[str, tuple[str, str]]:
    """The `file:line` and the value for each id in a file of `id value` lines."""
    entries: dict[str, tuple[str, str]] = {}
    for number, line in numbered_lines(path):
        key, *value = line.split(maxsplit=1)
        if key in entries:
            problems.refuse("ids that occur twice", f"{path}:{number}", f"{key}, also at {entries[key][0]}")
        entries.setdefault(key, (f"{path}:{number}", "".join(value).strip()))
    return entries


def read_kaldi_directory(source: Path, problems: Problems) -> Iterator[Utterance]:
    recordings, texts, speakers, segments, sides, documents = (
        read_keyed_lines(source / name, problems) if (source / name).exists() else {} for name in KALDI_TABLES
    )
    for path in sorted(source.iterdir()):
        if path.is_file() and path.name not in (*KALDI_TABLES, *DERIVED_FILES) and not path.name.startswith("."):
            problems.note("files that are not used", path)
    folders = recipe_folders(source)
    audio: dict[str, Path | str] = {
        recording: in_its_folder(entry, folders) if entry.endswith("|") else find_audio(entry, folders)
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
