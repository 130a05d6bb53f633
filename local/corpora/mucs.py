#!/usr/bin/env python3
"""The corpora of MUCS 2021's first subtask, as released or as the challenge's baseline arranges them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from local.corpora.sources.kaldi import read_keyed_lines
from local.corpora.sources.table import write_source_table
from local.corpora.sources.utterance import Utterance
from utils.errors import UserError
from utils.media.listing import recordings_under
from utils.problems import Problems
from utils.step import Output, step

CODES = {"hindi": "hi", "marathi": "mr", "odia": "or", "gujarati": "gu", "tamil": "ta", "telugu": "te"}
NAMES = CODES | {code: code for code in CODES.values()}
TRANSCRIPTS = "transcription.txt"
BLIND = "blind"


@step()
def mucs(corpus: Path, out: Output) -> str:
    """Write the MUCS 2021 corpora as tables: OUT/<lang>/{train,test}.tsv, and OUT/blind.tsv with no text.

    Ids stay as they are, so each language has tables of its own.

    corpus: a folder with, at any depth, <Language>/{train,test}/{audio/,transcription.txt} or
        <ll>-in-{Train,Test}/{Audios/,transcription.txt}, and the blind set's audio/; links will do
    """
    problems = Problems()
    folders: dict[str, Path] = {}
    for audio in _audio_folders(corpus):
        name = _set_name(audio, corpus, problems)
        if name and folders.setdefault(name, audio) != audio:
            problems.refuse("sets that are there twice", audio, f"{name}, also in {folders[name]}")
    if not folders and not problems.refusals:
        raise UserError(f"{corpus} has no MUCS set, such as Hindi/train/audio or gu-in-Train/Audios")
    sets = {name: _read_set(audio, name != BLIND, problems) for name, audio in sorted(folders.items())}
    problems.report(corpus, out / "problems.txt")
    for name, utterances in sets.items():
        write_source_table(out / f"{name}.tsv", utterances)
    return f"{out}: {', '.join(f'{name} {len(utterances):,}' for name, utterances in sets.items())} utterances"


def _audio_folders(corpus: Path) -> Iterator[Path]:
    for parent, folders, _ in os.walk(corpus, followlinks=True):
        audio = sorted(name for name in folders if name.lower() in ("audio", "audios"))
        yield from (Path(parent, name) for name in audio)
        folders[:] = sorted(name for name in folders if name not in audio and not name.startswith((".", "__MACOSX")))


def _set_name(audio: Path, corpus: Path, problems: Problems) -> str | None:
    """`hi/train` or `blind`, from the innermost folder names that tell."""
    words = re.findall("[a-z]+", str(audio.parent.relative_to(corpus)).lower())[::-1]
    code = next((NAMES[word] for word in words if word in NAMES), None)
    part = next((word for word in words if word in ("train", "test", "measurement", BLIND)), None)
    has_transcripts = (audio.parent / TRANSCRIPTS).exists()
    if not code and not has_transcripts:
        return BLIND
    if not code:
        problems.refuse("sets of no known language: put each in a folder such as Hindi/", audio.parent)
    elif part not in ("train", "test") or BLIND in words:
        problems.note("neither train nor test, so not used", audio.parent)
    elif not has_transcripts:
        problems.refuse(f"sets with no {TRANSCRIPTS}", audio.parent)
    else:
        return f"{code}/{part}"
    return None


def _read_set(folder: Path, is_transcribed: bool, problems: Problems) -> list[Utterance]:
    clips, _ = recordings_under(folder)
    if not is_transcribed:
        return [Utterance(clip.stem, clip, None) for clip in clips]
    by_name = {clip.stem: clip for clip in clips}
    lines = read_keyed_lines(folder.parent / TRANSCRIPTS, problems)
    for name in sorted(by_name.keys() - lines.keys()):
        problems.note("audio with no transcript, not used", by_name[name])
    return [Utterance(name, by_name.get(name) or folder / f"{name}.wav", text) for name, (_, text) in lines.items()]


if __name__ == "__main__":
    mucs.main()
