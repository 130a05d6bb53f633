"""Subtitles: SubRip (.srt) and WebVTT."""

import re
from pathlib import Path

from local.corpora.sources.times import seconds_of
from local.corpora.timed.tiers import Annotation, Tier, TimedTranscript
from utils.errors import UserError
from utils.files import numbered_lines

MAX_LINE_CHARACTERS = 2000
_TIMES = re.compile(r"\s*([\d:.,]+)\s*(?:--?|[–—])>\s*([\d:.,]+)(\s.*)?")
_STYLING = re.compile(r"\{\\[^{}]*\}|<[\d:.]+>")
# WebVTT's voice, or a name in capitals before a colon.
_SPEAKER = re.compile(r"<v(?:\.\S+)?\s+([^<>]+)>|^[\s>-]*\[?([A-Z]{2}[A-Z\d _]*|Speaker[ _]\w+)\]?:\s(?=.*[^A-Z\W\d])")


def read_subtitles(path: Path) -> TimedTranscript:
    lines = dict(numbered_lines(path))
    is_vtt = next(iter(lines.values()), "").startswith("WEBVTT")
    cues: list[tuple[int, float, float, list[str]]] = []
    is_in_cue = False
    for number, line in lines.items():
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(f"{path}:{number}: the line is longer than {MAX_LINE_CHARACTERS:,} characters")
        begins_block = number - 1 not in lines
        if found := _TIMES.fullmatch(line):
            start, end = seconds_of(found[1]), seconds_of(found[2])
        if found and start is not None and end is not None:
            cues.append((number, start, end, []))
            is_in_cue = True
        elif "-->" in line or (begins_block and line.strip().isdecimal() and ":" not in lines.get(number + 1, ":")):
            raise UserError(f"{path}:{number}: expected times such as 00:01:02,500 --> 00:01:04,000, near {line!r}")
        elif line.strip().isdecimal() and _TIMES.fullmatch(lines.get(number + 1) or lines.get(number + 2, "")):
            continue  # the cue's number
        elif is_vtt and begins_block:
            is_in_cue = False  # a cue's name, a note or a style
        elif is_in_cue:
            cues[-1][3].append(_STYLING.sub("", line))
    if lines and not cues and not is_vtt:
        raise UserError(f"{path} holds no subtitles: no line has times such as 00:01:02,500 --> 00:01:04,000")
    by_speaker: dict[str, list[Annotation]] = {}
    for number, start, end, texts in cues:
        names = {found[1] or found[2] for text in texts for found in _SPEAKER.finditer(text)}
        text = " ".join(_SPEAKER.sub("", text) for text in texts)
        by_speaker.setdefault(names.pop() if len(names) == 1 else "", []).append(Annotation(start, end, text, number))
    return TimedTranscript(path, [Tier("", said, name) for name, said in by_speaker.items()], has_choice=False)
