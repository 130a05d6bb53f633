"""Timed transcripts become utterances of the recordings that they belong to."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from local.corpora.sources.finding import Recordings, find_audio
from local.corpora.sources.utterance import Utterance
from local.corpora.timed.elan import read_elan
from local.corpora.timed.labels import read_labels
from local.corpora.timed.praat import read_textgrid
from local.corpora.timed.subtitles import read_subtitles
from local.corpora.timed.tiers import TRANSCRIPT, WORDS, Tier, TimedTranscript, choose_tiers, describe_choice
from utils.problems import Problems
from utils.step import say

READERS = {".eaf": read_elan, ".textgrid": read_textgrid, ".srt": read_subtitles, ".vtt": read_subtitles}


def read_timed(path: Path) -> list[TimedTranscript]:
    """Nothing, if the file is plain text or a table."""
    return [read(path)] if (read := READERS.get(path.suffix.lower())) else read_labels(path)


def recording_of(transcript: TimedTranscript, recordings: Recordings) -> tuple[Path | None, float]:
    """The recording, and the offset of the transcript's times in it.

    A link is often to the machine that the transcript was made on, and the files may have been renamed since.
    """
    folder, links = transcript.path.parent, transcript.links
    names = [PurePath(link.path).name for link in links]
    for link, name in zip(links, names, strict=True):
        for place in (link.path if not os.path.isabs(link.path) else name, name):  # noqa: PTH117
            if os.path.isfile(path := find_audio(place, [folder])):  # noqa: PTH113
                return path, link.offset
    namesake = folder / f"{transcript.stem}.eaf" if transcript.stem else transcript.path
    found = recordings.beside(namesake)
    for link, name in zip([] if found else links, names, strict=False):
        if elsewhere := (Path(link.path) if os.path.isfile(link.path) else recordings.anywhere(folder / name)):  # noqa: PTH113
            return elsewhere, link.offset
    return found or recordings.anywhere(namesake), links[0].offset if links else 0.0


def timed_utterances(
    located: Sequence[tuple[TimedTranscript, Path, float]], tier: str | None, problems: Problems
) -> Iterator[Utterance]:
    """`located` has each transcript's recording and offset."""
    transcripts = [transcript for transcript, _, _ in located]
    chosen = choose_tiers(transcripts, tier, problems)
    if not problems.refusals and (choice := describe_choice(transcripts, chosen)):
        say(choice)
    # Where tiers differ in name, and the names are not those of a transcript, they are people's.
    names = {each.name for tiers in chosen for each in tiers if _may_name_a_person(each)}
    for (transcript, audio, offset), tiers in zip(located, chosen, strict=True):
        for each in tiers:
            speaker = each.speaker or (each.name if len(tiers) > 1 or names > {each.name} else "")
            for start, end, text, line in each.phrases():
                yield Utterance(
                    "",
                    audio,
                    text,
                    speaker,
                    start=max(0.0, start + offset),
                    end=None if end is None else end + offset,
                    origin=f"{transcript.path}:{line}" if line else f"{transcript.path} ({each.name}, {start:g} s)",
                )


def _may_name_a_person(tier: Tier) -> bool:
    return tier.name not in ("", "default") and not (TRANSCRIPT.search(tier.role) or WORDS.search(tier.role))
