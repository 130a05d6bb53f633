"""Writes checked utterances as a Kaldi data directory."""

import os
import re
from pathlib import Path

from local.corpora.sources.utterance import Utterance
from utils.datadir import moves_with_work, write_tables
from utils.drafts import final_path
from utils.ownership import ForeignFilesError, stamps_listing


def write_data_directory(utterances: list[Utterance], data: Path) -> None:
    recordings = {u.recording: u for u in utterances}
    has_documents = any(u.document for u in utterances)
    tables = {
        "wav.scp": {name: _entry(u.audio, data, number) for number, (name, u) in enumerate(recordings.items())},
        "text": {u.id: u.text for u in utterances if u.text is not None},
        "utt2spk": {u.id: u.speaker for u in utterances},
        "utt2dur": {u.id: f"{u.seconds:.4f}" for u in utterances},
        "segments": {u.id: f"{u.recording} {u.start:.4f} {u.end:.4f}" for u in utterances if u.start is not None},
        "reco2file_and_channel": {
            name: f"{u.recording_file} {u.channel}" for name, u in recordings.items() if u.channel
        },
        "utt2doc": {u.id: u.document or u.recording for u in utterances if has_documents},
    }
    # A table of the user's that stayed would be read as one of these.
    left = [path for name, table in tables.items() if not table and (path := final_path(data / name)).exists()]
    if foreign := sorted(path.name for path in set(left) - stamps_listing(left).keys()):
        raise ForeignFilesError(final_path(data), foreign)
    write_tables(data, tables)


def _entry(audio: Path | str | None, data: Path, number: int) -> str:
    if not isinstance(audio, Path):
        return audio or os.devnull
    path = audio.absolute()
    # In wav.scp such a name would be a command, or two lines, or another name.
    if re.search(r"[|\s]\Z|[\r\n\ud800-\udfff]", str(path)):
        link = data.absolute() / "audio" / str(number)
        link.parent.mkdir(exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(path)
        path = link
    return os.path.relpath(path) if moves_with_work(path) else str(path)
