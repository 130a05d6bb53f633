"""Ids for a corpus: the user's own where there are any, and otherwise the names of its files."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from local.corpora.sources.utterance import Utterance
from utils.errors import UserError
from utils.problems import Problems

CHANNEL_NAMES = {"": "", "A": "A", "1": "A", "B": "B", "2": "B"} | {str(n): str(n) for n in range(3, 65)}


def as_token(name: str) -> str:
    """Kaldi's keys hold no space and no control character."""
    return re.sub(r"[\s\x00-\x1f\x7f\ud800-\udfff]+", "_", name.strip())


def file_names(paths: Iterable[Path]) -> dict[Path, str]:
    """The stems, or as much more of the paths as tells all the files apart."""
    files = {path: path.absolute() for path in paths}
    names = {path: as_token(path.stem) for path in files}
    for keep_suffix in (False, True):
        if len(set(names.values())) < len(set(files.values())):
            root = os.path.commonpath([path.parent for path in files.values()])
            inside = {path: absolute.relative_to(root) for path, absolute in files.items()}
            names = {
                p: as_token("-".join((*r.parent.parts, r.name if keep_suffix else r.stem))) for p, r in inside.items()
            }
    return names


def with_ids(utterances: list[Utterance], problems: Problems) -> list[Utterance]:
    """Give each utterance an id, a speaker and a recording that Kaldi accepts, and find those that clash."""
    files = file_names({utterance.audio for utterance in utterances if isinstance(utterance.audio, Path)})
    has_segments = any(utterance.start is not None for utterance in utterances)
    sides = Counter(recording for recording, _ in {(u.recording, u.channel) for u in utterances})
    named: dict[str, Utterance] = {}
    recordings: dict[str, Utterance] = {}
    for utterance in utterances:
        where = utterance.origin
        if (channel := CHANNEL_NAMES.get(utterance.channel.upper())) is None:
            problems.refuse("channels other than A, B and numbers from 1", where, utterance.channel)
        file = utterance.recording or (files[utterance.audio] if isinstance(utterance.audio, Path) else utterance.id)
        needs_side = channel and (not utterance.recording or sides[utterance.recording] > 1)
        recording = f"{file}-{channel}" if needs_side else file
        name = as_token(utterance.id)
        if name != utterance.id:
            problems.note("ids with spaces, which Kaldi can't hold: written with _", where, name)
        if not name:
            name = recording if utterance.start is None else f"{recording}-{round(utterance.start * 1000):08d}"
            if utterance.start is not None and name in named and named[name].speaker != as_token(utterance.speaker):
                name += f"-{as_token(utterance.speaker)}" * bool(utterance.speaker)  # two people began at once
        if name in named:
            problems.refuse("ids that occur twice", where, f"{name}, also at {named[name].origin}")
            continue
        named[name] = replace(
            utterance,
            id=name,
            speaker=as_token(utterance.speaker) or name,
            document=as_token(utterance.document),
            start=(utterance.start or 0.0) if has_segments else None,
            channel=channel or "",
            recording=recording if has_segments else name,
            recording_file=utterance.recording_file or file,
        )
        first = recordings.setdefault(named[name].recording, utterance)
        if first.audio != utterance.audio and _absolute(first.audio) != _absolute(utterance.audio):
            problems.refuse("recordings that would share an id: rename one", where, f"{recording}, as {first.origin}")
    return list(named.values())


def with_speakers(utterances: list[Utterance], pattern: str, problems: Problems) -> list[Utterance]:
    """Take each speaker from the end of the audio's path, without its suffix, or else from the id."""
    if pattern.count("{speaker}") != 1:
        raise UserError(f"--speaker-pattern needs {{speaker}} once, as in '{{speaker}}_*', and is {pattern!r}")
    before, after = (re.escape(part).replace(r"\*", "[^/]*?") for part in pattern.split("{speaker}"))
    search = re.compile(rf"(?:^|/){before}([^/]+?){after}\Z").search
    named = []
    for utterance in utterances:
        path = str(_absolute(utterance.audio)) if isinstance(utterance.audio, Path) else ""
        found = search(os.path.splitext(path)[0]) or search(path) or search(utterance.id)  # noqa: PTH122
        if not found:
            problems.refuse(f"names unlike --speaker-pattern {pattern}", utterance.origin, path or utterance.id)
        named.append(replace(utterance, speaker=found[1] if found else ""))
    return named


def _absolute(audio: Path | str | None) -> Path | str | None:
    return audio.absolute() if isinstance(audio, Path) else audio
