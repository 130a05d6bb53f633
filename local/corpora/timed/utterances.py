"""Timed transcripts become utterances of the recordings that they belong to."""

import re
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

# The commonest of them. X-SAMPA has backslashes too.
_TRIGRAPH = re.compile(r"""\\(sw|[sz]h|n[gj~]|e[fp]|ct|[ih][cs]|a[es]|vt|tf|dh|\?g|:f|'[12]|o/|c,|[aeiou]['`"^~])""")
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
    namesake = folder / f"{transcript.stem}.eaf" if transcript.stem else transcript.path
    found = recordings.beside(namesake)
    for link, name in zip(links, names, strict=True):
        path = find_audio(name if PurePath(link.path).is_absolute() else link.path, [folder])
        path = path if path.is_file() else find_audio(name, [folder])
        # A file that began as a copy of another still links to that one's recording.
        if path.is_file() and not (found and path.stem != namesake.stem and path.with_suffix(".eaf").exists()):
            return path, link.offset
    for link, name in zip([] if found else links, names, strict=False):
        if elsewhere := (Path(link.path) if Path(link.path).is_file() else recordings.anywhere(folder / name)):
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
    names = {each.name.casefold() for tiers in chosen for each in tiers if _may_name_a_person(each)}
    for (transcript, audio, offset), tiers in zip(located, chosen, strict=True):
        for each in tiers:
            speaker = each.speaker or (each.name if len(tiers) > 1 or names > {each.name.casefold()} else "")
            for start, end, text, line in each.phrases():
                if transcript.path.suffix.lower() == ".textgrid" and (found := _TRIGRAPH.search(text)):
                    kind = 'Praat\'s backslash trigraphs: use its "Convert to Unicode", and save'
                    problems.refuse(kind, transcript.path, f"{found[0]} at {start:g} s")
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
