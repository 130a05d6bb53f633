"""Subtitles: SubRip (.srt) and WebVTT."""

import re
from itertools import pairwise
from pathlib import Path

from local.corpora.sources.columns import seconds_of
from local.corpora.timed.tiers import Annotation, Tier, TimedTranscript
from utils.errors import UserError
from utils.files import numbered_lines
from utils.text.characters import pattern
from utils.text.html_text import without_html

MAX_LINE_CHARACTERS = 2000
_TIMES = re.compile(r"\s*([\d:.,]+)\s*(?:--?|[–—])>\s*([\d:.,]+)(\s.*)?")
_COMMENT = re.compile(r"(NOTE|STYLE|REGION)\b")
_STYLING = re.compile(r"\{\\[^{}]*\}|<[\d:.]+>")
# WebVTT's voice, or a name in capitals before a colon.
_SPEAKER = r"<v(?:\.\S+)?\s+([^<>]+)>|^[\s>\-]*\[?(\p{Lu}{2}[\p{Lu}\d _]*|Speaker[ _]\w+)\]?:\s(?=.*[\p{L}--\p{Lu}])"
# Meeting programs begin every cue with a name.
_NAME = r"^((?:\p{Lu}[\w.'\-]*+ ?){1,4}):\s"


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
        elif is_vtt and begins_block and (_COMMENT.match(line) or _TIMES.fullmatch(lines.get(number + 1, ""))):
            is_in_cue = False
        elif is_in_cue:
            cues[-1][3].append(_STYLING.sub("", line))
    if lines and not cues and not is_vtt:
        raise UserError(f"{path} holds no subtitles: no line has times such as 00:01:02,500 --> 00:01:04,000")
    if any("><c>" in line for line in lines.values()):
        # Automatic captions scroll: a cue shows the last one's line again, above its own.
        shown = [[without_html(text).strip() for text in texts] for *_, texts in cues]
        for (*_, texts), (before, now) in zip(cues[1:], pairwise(shown), strict=True):
            del texts[: 1 if now[:1] == before[-1:] else 0]
    named = sum(bool(pattern(_NAME).match(" ".join(texts))) for *_, texts in cues)
    speaker = pattern(f"{_SPEAKER}|{_NAME}" if named > max(1, 0.8 * len(cues)) else _SPEAKER)
    by_speaker: dict[str, list[Annotation]] = {}
    for number, start, end, texts in cues:
        names = {"".join(groups) for text in texts for groups in speaker.findall(text)}
        text = " ".join(speaker.sub("", text) for text in texts)
        by_speaker.setdefault(names.pop() if len(names) == 1 else "", []).append(Annotation(start, end, text, number))
    return TimedTranscript(path, [Tier("", said, name) for name, said in by_speaker.items()], has_choice=False)
