"""Keyword lists: NIST's kwlist, or plain text with a word or a phrase on each line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from lxml import etree

from local.search.nist.xml_files import Element, attribute, children, fault, is_xml, write_xml
from utils.errors import UserError
from utils.language import TAGS
from utils.step import say
from utils.text.columns import list_lines, split_cells

KWLIST_FILE = "kwlist.xml"
MAX_KEYWORDS = 100_000
MAX_KEYWORD_CHARACTERS, MAX_ROW_CHARACTERS = 200, 2000
OOV_ATTRIBUTE = "oov_count"
OPENING_LINES, MAX_TITLE_LINES = 100, 10
ONE_COLUMN = "keep only the keywords, name their column keyword in a header, or write a kwlist"
_QUOTED = re.compile(r'\s*"((?:[^"]|"")++)"[\s,;]*')
_HEADER = re.compile(r"(key ?|search )(words?|terms?|phrases?)|kwtext", re.IGNORECASE)
# These may be a header, or the first keyword.
_LIKE_A_HEADER = re.compile(r"words?|terms?|phrases?|quer(y|ies)|text", re.IGNORECASE)
# A tab, a semicolon, or a comma as no sentence has it.
_SEPARATOR = re.compile(r"(?<=\S) *([\t;]|(?<!\d),(?=\S)|,(?=[^\s\d]))(?=[\s,;]*[^\s,;])")
# Where every line has one of these, it is a column too.
_OTHER_COLUMNS = {
    "an id or a number before the keyword": r"^\s*(KW\S*\d|\d+[.)]?)\s+\S",
    "a count after the keyword": r"\S\s+\d+\s*$",
    "a gloss or a note after the keyword": r"\S\s+([-–—=|]\s+\S|\(.*\)\s*$|['‘].*['’]\s*$)",
    "a second cell after a comma": r"\S\s*,\s*[^\s,]",
}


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
        return KeywordList(_collect(path, _plain_keywords(path)))
    elements = children(path, "kwlist", "kw")
    root = next(elements)
    language, normalise = root.get("language", ""), root.get("compareNormalize", "")
    if normalise not in ("", "lowercase"):
        raise fault(path, root, f'compareNormalize is "lowercase" or "", not {normalise!r}')
    return KeywordList(_collect(path, (_keyword(path, element) for element in elements)), language, bool(normalise))


def _plain_keywords(path: Path) -> Iterator[tuple[int, Keyword]]:
    """A spreadsheet's other columns are told from the keywords by a header, and refused without one."""
    lines = list_lines(path, MAX_ROW_CHARACTERS, f"; a keyword has at most {MAX_KEYWORD_CHARACTERS} characters")
    opening = list(islice(lines, OPENING_LINES))
    separator, column, header = "", 0, ""
    for at, (_, line) in enumerate(opening[:MAX_TITLE_LINES]):
        found = re.search("([\t;,])", line.strip().strip(",;"))
        names = split_cells(line, found[1]) if found else [_lone_cell(line)]
        named = [place for place, name in enumerate(names) if _HEADER.fullmatch(name)]
        named += [
            place for place, name in enumerate(names) if _SEPARATOR.search(line) and _LIKE_A_HEADER.fullmatch(name)
        ]
        if named and (found or at == 0):
            say(f"{path}: {names[named[0]]!r} is taken for a header")
            separator, column, header, opening = found[1] if found else "", named[0], line, opening[at + 1 :]
            break
    for cause, pattern in _OTHER_COLUMNS.items() if len(opening) > 1 and not separator else ():
        if all(re.search(pattern, line) for _, line in opening):
            raise UserError(f"{path} has several columns, with {cause}: {ONE_COLUMN}")
    if opening and not header and _LIKE_A_HEADER.fullmatch(first := _lone_cell(opening[0][1])):
        say(f"{path} begins with {first!r}, which is taken as a keyword: if it is a header, remove it")
    for number, line in chain(opening, lines):
        if separator:
            text = _tidy("".join(split_cells(line, separator)[column : column + 1]))
        elif (found := _SEPARATOR.search(line)) and not _QUOTED.fullmatch(line):
            second = line[found.end() :].strip(",;\t ")[:40]
            raise UserError(
                f"{path}:{number}: there are several columns, and the second holds {second!r}: {ONE_COLUMN}"
            )
        else:
            text = _lone_cell(line)
        if text and line != header:
            yield number, Keyword(text, text)


def _lone_cell(line: str) -> str:
    quoted = _QUOTED.fullmatch(line)
    return _tidy(quoted[1].replace('""', '"') if quoted else line.strip().strip(",;\t"))


def long_words(words: Iterable[str], min_letters: int) -> list[str]:
    """Vowel signs count as letters, and apostrophes don't."""
    return sorted(
        w for w in words if w not in TAGS and sum(unicodedata.category(c)[0] in "LM" for c in w) >= min_letters
    )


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
