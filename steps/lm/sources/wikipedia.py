"""Streams the running text out of a MediaWiki XML dump.

The markup is cut away with regular expressions, since a full parse would take hours for a dump of several GB.
"""

import bz2
import gzip
import html
import re
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import IO, Any
from xml.etree import ElementTree

from utils.errors import UserError
from utils.progress import Progress

# Stands for a template or a formula, which may have rendered as words. Being a symbol, it becomes a gap.
HOLE = "\ufffc"
BLOCKS = "ref|references|gallery|timeline|imagemap|table|mapframe|graph"
INLINE = "math|chem|code|pre|nowiki|source|syntaxhighlight|score|hiero"
COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
ELEMENT = re.compile(rf"<(?:({BLOCKS})|({INLINE}))\b[^<>]*(?<!/)>.*?</(?:\1|\2)\s*>", re.DOTALL | re.IGNORECASE)
BRACKET = re.compile(r"\{\{|\}\}|\[\[|\]\]|\{\||\n[ \t]*\|\}(?!\})")
OPENER = {"}}": "{{", "]]": "[[", "|}": "{|"}
EXTERNAL_LINK = re.compile(r"\[(?:https?:|ftp:)?//[^\s\]]*([^\]\n]*)\]")
LINE_BREAK = re.compile(r"<br\b[^<>]*>", re.IGNORECASE)
DECORATION = re.compile(r"</?[a-zA-Z][^<>\n]*>|'{2,}|__[^\W_]+__")
# Templates after a stop are footnotes.
FOOTNOTE = re.compile(f"([.!?।,;]){HOLE}+")
# Headings, lists, indented lines and the remains of tables are not running text.
NOT_PROSE = tuple("=*#:;|!{}")
# MediaWiki's own limit is 2 MiB.
MAX_PAGE_BYTES = 64 << 20
UNPACKERS: dict[bytes, Callable[..., Any]] = {b"BZ": bz2.open, b"\x1f\x8b": gzip.open}


def dump_paragraphs(path: Path) -> Iterator[str]:
    for wikitext in _articles(path):
        yield from paragraphs(wikitext)


def paragraphs(wikitext: str) -> Iterator[str]:
    text = ELEMENT.sub(lambda element: "" if element[1] else HOLE, COMMENT.sub("", wikitext))
    text = EXTERNAL_LINK.sub(r"\1", _resolve_brackets(text))
    text = FOOTNOTE.sub(r"\1", DECORATION.sub("", LINE_BREAK.sub("\n", text)))
    for line in text.split("\n"):
        if line.strip(f" \t{HOLE}") and not line.lstrip().startswith(NOT_PROSE):
            yield html.unescape(line).replace(HOLE, f" {HOLE} ")


def _resolve_brackets(text: str) -> str:
    """Replace templates, tables and links, which nest. A bracket that is never matched goes, and its text stays."""
    pieces: list[str] = []
    opened: list[tuple[str, int]] = []
    position = 0
    for match in BRACKET.finditer(text):
        pieces.append(text[position : match.start()])
        position = match.end()
        bracket = match[0][-2:]
        if bracket not in OPENER:
            opened.append((bracket, len(pieces)))
            continue
        for depth in reversed(range(len(opened))):
            if opened[depth][0] == OPENER[bracket]:
                start = opened[depth][1]
                pieces[start:] = [_link_text("".join(pieces[start:])) if bracket == "]]" else HOLE]
                del opened[depth:]
                break
    return "".join(pieces) + text[position:]


def _link_text(link: str) -> str:
    """Files, categories and other languages have a prefix, whose name differs from one wiki to the next."""
    target, _, label = link.partition("|")
    prefix, colon, _ = target.partition(":")
    if colon and prefix and " " not in prefix.strip() and (not label or re.search(r"\.\w{3,4}\s*$", target)):
        return ""
    return label or target


class _Dump:
    """The XML's bytes, which stop where a page would fill the memory, by its own size or through entities."""

    def __init__(self, path: Path, stream: IO[bytes]) -> None:
        self.path, self.stream, self.page_bytes = path, stream, 0

    def read(self, size: int = -1, /) -> bytes:
        is_start, block = self.stream.tell() == 0, self.stream.read(size)
        if is_start and b"<!DOCTYPE" in block.partition(b"<mediawiki")[0]:
            raise UserError(f"{self.path} is not a MediaWiki dump: it has a DOCTYPE")
        self.page_bytes += len(block)
        if self.page_bytes > MAX_PAGE_BYTES:
            raise UserError(f"{self.path} has a page of over {MAX_PAGE_BYTES >> 20} MiB: take a dump with no history")
        return block


def _articles(path: Path) -> Iterator[str]:
    """The latest text of each page in the main namespace that is no redirect."""
    progress = Progress(f"reading {path.name}", path.stat().st_size)
    with path.open("rb") as file:
        try:
            with UNPACKERS.get(file.peek(2)[:2], nullcontext)(file) as stream:
                dump = _Dump(path, stream)
                events = ElementTree.iterparse(dump, ("start", "end"))
                root = next(events)[1]
                if root.tag.rpartition("}")[2] != "mediawiki":
                    raise UserError(f"{path} is XML, but not a MediaWiki dump")
                page_tag = root.tag.removesuffix("mediawiki") + "page"
                for event, page in events:
                    if event == "end" and page.tag == page_tag:
                        if page.findtext("{*}ns", "0") == "0" and page.find("{*}redirect") is None:
                            yield from (text.text or "" for text in page.findall("{*}revision/{*}text")[-1:])
                        root.clear()
                        dump.page_bytes = 0
                        progress.update(file.tell())
        except (ElementTree.ParseError, EOFError, OSError) as error:
            raise UserError(f"{path} is not a complete MediaWiki XML dump: {error}") from None
