"""JSON manifests: NeMo's, Hugging Face's metadata.jsonl, SpeechBrain's, and Lhotse's."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from local.corpora.importing.naming import as_token
from local.corpora.sources.columns import COLUMNS, KNOWN_NAMES, column_name
from local.corpora.sources.finding import find_audio, in_its_folder, recipe_folders
from local.corpora.sources.rows import Rows
from local.corpora.sources.table import read_source_table, utterances_of
from local.corpora.sources.utterance import Utterance
from local.corpora.sources.whole_files import read_unicode
from utils.errors import UserError
from utils.problems import Problems

# Lhotse's cuts of one stretch of one recording. The others are mixed or padded when they are loaded.
PLAIN_CUTS = ("Cut", "MonoCut", "MultiCut")
_BETWEEN_ENTRIES = re.compile(r"[\s,\ufeff]*")

Entry = dict[str, Any]


def is_manifest(path: Path) -> bool:
    return bool(re.search(r"\.(jsonl?|ndjson|manifest)(\.gz)?$", path.name.lower()))


def read_listing(path: Path, problems: Problems) -> Iterator[Utterance]:
    """A manifest or a table."""
    if path.suffix.lower() == ".parquet":
        raise UserError(f"{path} is Parquet, which is not read: save it as CSV or JSON lines, with the audio in files")
    return (_read_manifest if is_manifest(path) else read_source_table)(path, problems)


def _read_manifest(path: Path, problems: Problems) -> Iterator[Utterance]:
    entries = list(_entries(path))
    keys = list(dict.fromkeys(key for _, entry in entries for key in entry))
    if entries and not _names_audio(keys):
        if {"recording_id", "supervisions", "tracks"} & set(keys):
            return _read_lhotse(path, entries, problems)
        if "sources" in keys:
            raise UserError(f"{path} lists Lhotse's recordings: give the supervisions beside it, or the cuts")
        raise UserError(f"{path}: no key is named audio, audio_filepath or file_name; there are {', '.join(keys[:20])}")
    rows = [(where, _cells(entry, where, problems)) for where, entry in entries]
    names = list(dict.fromkeys(name for _, cells in rows for name in cells))
    return utterances_of(path, Rows(str(path), names, rows), problems)


def _names_audio(keys: list[str]) -> bool:
    return any(column_name(key) in COLUMNS["audio"] for key in keys)


def _entries(path: Path) -> Iterator[tuple[str, Entry]]:
    """Objects with their `file:line`: one after another, in a list, or in one object by their ids."""
    text = read_unicode(path).rstrip()
    if text.lstrip().startswith("[") and text.endswith("]"):
        text = text.replace("[", " ", 1)[:-1]
    decode, line, start, end = json.JSONDecoder().raw_decode, 1, 0, 0
    while (between := _BETWEEN_ENTRIES.match(text, end)) and between.end() < len(text):
        line, start = line + text.count("\n", start, between.end()), between.end()
        try:
            entry, end = decode(text, start)
        except json.JSONDecodeError as error:
            raise UserError(f"{path}:{error.lineno}: not JSON: {error.msg}, at column {error.colno}") from None
        except RecursionError, ValueError:
            entry = None
        if not isinstance(entry, dict):
            raise UserError(f'{path}:{line}: expected an object, as in {{"audio": "a.wav", "text": "..."}}')
        if entry and all(isinstance(value, dict) for value in entry.values()) and not _names_audio(list(entry)):
            yield from ((f"{path} ({key})", {"id": key} | value) for key, value in entry.items())
        else:
            yield f"{path}:{line}", entry


def _cells(entry: Entry, where: str, problems: Problems) -> dict[str, str]:
    """An entry as a table's row. What is null has no cell."""
    cells = {}
    for key, value in entry.items():
        name = column_name(key)
        if name in COLUMNS["audio"] and isinstance(value, dict) and value.keys().isdisjoint({"start", "stop"}):
            value = value.get("path")
        if name == "channel_selector" and value not in (None, "average"):
            name, value = "channel", value + 1 if isinstance(value, int) else value
        if isinstance(value, list | dict) and name in KNOWN_NAMES:
            problems.refuse("values that are neither text nor a number", where, key)
        if value is not None:
            cells[name] = str(value).strip().encode(errors="replace").decode()
    return cells


def lhotse_recordings(supervisions: Path) -> Path:
    """The manifest of recordings that goes with one of supervisions."""
    named = supervisions.with_name(supervisions.name.replace("supervisions", "recordings"))
    beside = [path for path in sorted(supervisions.parent.glob("*recordings*")) if is_manifest(path)]
    return beside[0] if len(beside) == 1 and named not in beside else named


def _read_lhotse(path: Path, entries: list[tuple[str, Entry]], problems: Problems) -> Iterator[Utterance]:
    recordings: dict[str, Entry] = {}
    if any("recording_id" in entry for _, entry in entries):
        if (listed := lhotse_recordings(path)) == path or not listed.exists():
            raise UserError(f"{path} holds Lhotse's supervisions, and needs their recordings in a manifest beside it")
        recordings = {entry.get("id", ""): entry for _, entry in _entries(listed)}
    for where, entry in entries:
        try:
            if "recording_id" in entry:
                yield _supervised(entry, recordings[entry["recording_id"]], 0.0, path, where)
            elif entry.get("type", "Cut") not in PLAIN_CUTS:
                problems.refuse("cuts that are mixed or padded", where, entry["type"])
            else:
                whole = {"id": entry["id"], "start": 0, "duration": entry["duration"], "channel": entry.get("channel")}
                for each in entry.get("supervisions") or [whole]:
                    yield _supervised(each, entry["recording"], entry["start"], path, where)
        except (LookupError, TypeError, AttributeError) as error:
            problems.refuse("entries that lack something, or name a recording that is not listed", where, str(error))
        except ValueError as error:
            problems.refuse("entries that can't be read as they are", where, str(error))


def _supervised(supervision: Entry, recording: Entry, offset: float, path: Path, where: str) -> Utterance:
    """Lhotse numbers a recording's channels from 0, across all its files."""
    if changes := {transform["name"] for transform in recording.get("transforms") or []} - {"Resample", "Volume"}:
        raise ValueError(f"the recording is changed by {', '.join(sorted(changes))}: give the original's manifest")
    sources, channel = recording["sources"], supervision.get("channel") or 0
    channels = channel if isinstance(channel, list) else [channel]
    source = {number: source for source in sources for number in source["channels"]}[channels[0]]
    folders = recipe_folders(path.parent)
    if source["type"] not in ("file", "command"):
        raise ValueError(f"audio of the type {source['type']} is not read: save it in files")
    is_file = source["type"] == "file"
    is_one_side = len(channels) == 1 and len(source["channels"]) > 1
    start = float(offset) + float(supervision["start"])
    return Utterance(
        str(supervision["id"]),
        find_audio(source["source"], folders) if is_file else in_its_folder(f"{source['source']} |", folders),
        None if supervision.get("text") is None else str(supervision["text"]),
        speaker=str(supervision.get("speaker") or ""),
        start=max(0.0, start),
        end=start + float(supervision["duration"]),
        channel=str(source["channels"].index(channels[0]) + 1) if is_one_side else "",
        recording=as_token(str(recording["id"])) + f"-{source['channels'][0]}" * (len(sources) > 1),
        origin=where,
    )
