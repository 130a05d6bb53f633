"""Keyword lists: NIST's kwlist, or plain text with a word or a phrase on each line."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from lxml import etree

from local.search.nist.xml_files import Element, attribute, children, fault, is_xml, write_xml
from utils.errors import UserError
from utils.files import numbered_lines
from utils.step import say

KWLIST_FILE = "kwlist.xml"
MAX_KEYWORDS = 100_000
MAX_KEYWORD_CHARACTERS = 200
OOV_ATTRIBUTE = "oov_count"
# A second cell, or an id before the keyword, as in Kaldi's lists.
_COLUMNS = re.compile(r"[^\s;,] *[\t;,] *[^\s;,]|^KW\S*\d\s+\S")
_HEADER = re.compile(r"(key ?|search )?(words?|terms?|phrases?|quer(y|ies))|kwtext", re.IGNORECASE)


class Keyword(NamedTuple):
    """`oov_count` is how many of its words the training transcripts lack, where that is known."""

    id: str
    text: str
    oov_count: int | None = None


@dataclass
class KeywordList:
    keywords: list[Keyword]
    language: str = ""
    ignore_case: bool = True


def read_keywords(path: Path) -> KeywordList:
    """A list of either kind, or the folder of references that holds one. A plain line is its own id."""
    path = path / KWLIST_FILE if path.is_dir() else path
    if not is_xml(path):
        first = [line[:MAX_KEYWORD_CHARACTERS] for _, line in islice(numbered_lines(path), 100)]
        if len(first) > 1 and all(map(_COLUMNS.search, first)):
            raise UserError(f"{path} has several columns: keep only the keywords, or give their ids in a kwlist")
        lines = ((number, _tidy(line)) for number, line in numbered_lines(path))
        keywords = _collect(path, ((number, Keyword(text, text)) for number, text in lines))
        if _HEADER.fullmatch(keywords[0].text):
            say(f"{path} begins with {keywords[0].text!r}, which is taken as a keyword: if it is a header, remove it")
        return KeywordList(keywords)
    elements = children(path, "kwlist", "kw")
    root = next(elements)
    language, normalise = root.get("language", ""), root.get("compareNormalize", "")
    if normalise not in ("", "lowercase"):
        raise fault(path, root, f'compareNormalize is "lowercase" or "", not {normalise!r}')
    return KeywordList(_collect(path, (_keyword(path, element) for element in elements)), language, bool(normalise))


def to_kwid(name: str) -> str:
    """KWSEval fails on an id with markup characters or letters beyond ASCII, so such an id is percent-encoded."""
    return name if name.isascii() and not set(name) & set('&<>"') else quote(name, safe=" ")


def from_kwid(kwid: str) -> str:
    name = unquote(kwid)
    return _tidy(name if to_kwid(name) == kwid else kwid)


def _tidy(text: str) -> str:
    return " ".join(text.split())


def _keyword(path: Path, element: Element) -> tuple[int, Keyword]:
    count = element.findtext(f"kwinfo/attr[name='{OOV_ATTRIBUTE}']/value", "").strip()
    name, text = attribute(path, element, "kwid", from_kwid), _tidy(element.findtext("kwtext", ""))
    return element.sourceline, Keyword(name, text, int(count) if count.isdecimal() else None)  # type: ignore[return-value]


def _collect(path: Path, numbered: Iterator[tuple[int, Keyword]]) -> list[Keyword]:
    keywords: dict[str, Keyword] = {}
    for number, keyword in numbered:
        if not (keyword.id and 0 < len(keyword.text) <= MAX_KEYWORD_CHARACTERS):
            raise UserError(f"{path}:{number}: a keyword needs an id and 1 to {MAX_KEYWORD_CHARACTERS} characters")
        if any(unicodedata.category(character) == "Cc" for character in keyword.text):
            raise UserError(f"{path}:{number}: the keyword {keyword.text!r} holds a control character")
        if keywords.setdefault(keyword.id, keyword) != keyword:
            raise UserError(f"{path}:{number}: two keywords have the id {keyword.id}")
        if len(keywords) > MAX_KEYWORDS:
            raise UserError(f"{path} has more than {MAX_KEYWORDS:,} keywords: split it")
    if not keywords:
        raise UserError(f"{path} holds no keyword")
    return list(keywords.values())


def write_kwlist(path: Path, keywords: KeywordList, ecf_name: str) -> None:
    def element(keyword: Keyword) -> Element:
        entry = etree.Element("kw", kwid=to_kwid(keyword.id))
        etree.SubElement(entry, "kwtext").text = keyword.text
        if keyword.oov_count is not None:
            pair = etree.SubElement(etree.SubElement(entry, "kwinfo"), "attr")
            etree.SubElement(pair, "name").text = OOV_ATTRIBUTE
            etree.SubElement(pair, "value").text = str(keyword.oov_count)
        return entry

    header = {"ecf_filename": ecf_name, "version": "1", "language": keywords.language, "encoding": "UTF-8"}
    header["compareNormalize"] = "lowercase" if keywords.ignore_case else ""
    write_xml(path, "kwlist", header, map(element, keywords.keywords))
