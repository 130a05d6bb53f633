"""NIST's files: the ECF says which audio counts, the RTTM what was said, and the kwslist what a system found."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from local.search.hits import HITS_FILE, THRESHOLD, Hit, by_query, checked, read_hits, write_hits
from local.search.nist.keywords import KWLIST_FILE, KeywordList, from_kwid, to_kwid
from local.search.nist.xml_files import Element, attribute, children, expect, fault, is_xml, write_xml
from utils.errors import UserError
from utils.files import numbered_lines, write_lines

ECF_FILE, RTTM_FILE, KWSLIST_FILE = "ecf.xml", "rttm", "kwslist.xml"
SOURCE_TYPES = ("bnews", "cts", "splitcts", "confmtg")


class Excerpt(NamedTuple):
    recording: str
    channel: int
    start: float
    end: float
    source_type: str = "bnews"


class Lexeme(NamedTuple):
    recording: str
    channel: int
    start: float
    end: float
    word: str
    kind: str = "lex"
    speaker: str = "<NA>"


@dataclass
class Detections:
    """A system's hits, its decision on each, and how many words of each keyword it did not know, where it says."""

    hits: list[Hit]
    decisions: list[bool]
    oov_counts: dict[str, int]

    @classmethod
    def at_threshold(cls, hits: list[Hit]) -> Detections:
        return cls(hits, [hit.score >= THRESHOLD for hit in hits], {})


def _seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise ValueError(f"{text} is not a time of 0 seconds or more")
    return value


def _decision(text: str) -> bool:
    if text not in ("YES", "NO"):
        raise ValueError("expected YES or NO")
    return text == "YES"


def read_ecf(path: Path) -> list[Excerpt]:
    """An excerpt's recording is its audio file without the extension."""
    elements = children(path, "ecf", "excerpt")
    next(elements)
    excerpts = []
    for element in elements:
        start, length = (attribute(path, element, name, _seconds) for name in ("tbeg", "dur"))
        if (source_type := attribute(path, element, "source_type", str)) not in SOURCE_TYPES:
            raise fault(path, element, f"source_type is one of {', '.join(SOURCE_TYPES)}, not {source_type!r}")
        recording = re.sub(r"\.[^./]+$", "", attribute(path, element, "audio_filename", str))
        channel = attribute(path, element, "channel", int)
        excerpts.append(Excerpt(recording, channel, start, round(start + length, 4), source_type))
    return excerpts


def scored_seconds(excerpts: Iterable[Excerpt]) -> float:
    """As KWSEval counts: an excerpt ends where the next of its file begins, on any channel, and splitcts is halved."""
    ordered = sorted(excerpts, key=lambda excerpt: (excerpt.recording, excerpt.start, excerpt.end))
    total = 0.0
    for excerpt, following in pairwise([*ordered, Excerpt("", 0, math.inf, math.inf)]):
        end = min(excerpt.end, following.start) if following.recording == excerpt.recording else excerpt.end
        total += (end - excerpt.start) * (0.5 if excerpt.source_type == "splitcts" else 1)
    return total


def write_ecf(path: Path, excerpts: list[Excerpt], language: str) -> None:
    def element(excerpt: Excerpt) -> Element:
        place = {"audio_filename": f"{excerpt.recording}.wav", "channel": str(excerpt.channel)}
        times = {"tbeg": f"{excerpt.start:.3f}", "dur": f"{excerpt.end - excerpt.start:.3f}"}
        return etree.Element("excerpt", place | times, source_type=excerpt.source_type)

    header = {"source_signal_duration": f"{scored_seconds(excerpts):.3f}", "language": language, "version": "1"}
    write_xml(path, "ecf", header, map(element, excerpts))


def read_rttm(path: Path) -> list[Lexeme]:
    """The words. Records of other types play no part in keyword scoring."""
    lexemes = []
    for number, line in numbered_lines(path):
        fields = line.partition(";;")[0].split()
        if fields and len(fields) not in (9, 10):
            raise UserError(f"{path}:{number}: an RTTM record has 9 or 10 fields, and this has {len(fields)}")
        if fields and fields[0].upper() == "LEXEME":
            try:
                start, end = _seconds(fields[3]), round(_seconds(fields[3]) + _seconds(fields[4]), 4)
                lexemes.append(Lexeme(fields[1], int(fields[2]), start, end, *fields[5:8]))
            except ValueError as error:
                raise UserError(f"{path}:{number}: {error}") from None
    return lexemes


def write_rttm(path: Path, lexemes: Iterable[Lexeme]) -> None:
    records = (
        f"LEXEME {x.recording} {x.channel} {x.start:.3f} {x.end - x.start:.3f} {x.word} {x.kind} {x.speaker} <NA>"
        for x in sorted(lexemes)
    )
    write_lines(path, records)


def read_detections(path: Path) -> Detections:
    """A kwslist; or a hit table or its folder, whose detections are the hits that reach the threshold."""
    if path.is_dir() or not is_xml(path):
        return Detections.at_threshold(read_hits(path))
    found = Detections([], [], {})
    elements = children(path, "kwslist", "detected_kwlist")
    next(elements)
    for group in elements:
        query = attribute(path, group, "kwid", from_kwid)
        if (count := group.get("oov_count", "NA")).isdecimal():
            found.oov_counts[query] = int(count)
        for element in group:
            recording = attribute(path, expect(path, element, "kw"), "file", str).removesuffix(".sph")
            start, length = (attribute(path, element, name, _seconds) for name in ("tbeg", "dur"))
            score, channel = attribute(path, element, "score", float), attribute(path, element, "channel", int)
            try:
                found.hits.append(checked(Hit(query, recording, start, start + length, score, channel)))
            except ValueError as error:
                raise fault(path, element, error) from None
            found.decisions.append(attribute(path, element, "decision", _decision))
    return found


def write_detections(out: Path, hits: list[Hit], keywords: KeywordList, search_seconds: float = 0.0) -> None:
    """Write normalised hits both as a hit table and as a kwslist."""
    write_hits(out / HITS_FILE, hits)
    hits_of = by_query(hits)

    def group(name: str, oov_count: int | None) -> Element:
        facts = {"kwid": to_kwid(name), "search_time": f"{search_seconds / len(keywords.keywords):.4f}"}
        element = etree.Element("detected_kwlist", facts, oov_count="NA" if oov_count is None else str(oov_count))
        # KWSEval needs a closing tag on a line of its own, also where there is no hit.
        element.text = "\n"
        for hit in hits_of.get(name, ()):
            place = {"file": hit.recording, "channel": str(hit.channel)}
            times = {"tbeg": f"{hit.start:.3f}", "dur": f"{hit.end - hit.start:.3f}"}
            verdict = {"score": repr(hit.score), "decision": "YES" if hit.score >= THRESHOLD else "NO"}
            etree.SubElement(element, "kw", place | times | verdict).tail = "\n"
        return element

    header = {"kwlist_filename": KWLIST_FILE, "language": keywords.language, "system_id": "polyspot"}
    write_xml(out / KWSLIST_FILE, "kwslist", header, (group(k.id, k.oov_count) for k in keywords.keywords))
