"""Reads XML from anywhere safely and in little memory, and writes it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lxml import etree

from utils.errors import UserError
from utils.files import replacing

MAX_XML_BYTES = 2 << 30

Element = etree._Element


def is_xml(path: Path) -> bool:
    """By its start, in UTF-8 or UTF-16. A word list may well begin with a tag such as <unk>."""
    with path.open("rb") as stream:
        start = stream.read(1024).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start.startswith((b"<?", b"<!", b"<kw", b"<ecf"))


def children(path: Path, root_tag: str, child_tag: str) -> Iterator[Element]:
    """The root, with only its attributes to rely on, and then each child, whole. Entities are never expanded."""
    if path.stat().st_size > MAX_XML_BYTES:
        raise UserError(f"{path} is larger than {MAX_XML_BYTES >> 30} GiB")
    root = None
    try:
        with path.open("rb") as stream:
            for event, element in etree.iterparse(
                stream, ("start", "end"), resolve_entities=False, remove_comments=True, remove_pis=True
            ):
                if root is None:
                    root = element
                    if root.getroottree().docinfo.doctype:
                        raise UserError(f"{path}: NIST's formats have no DOCTYPE, and a file with one is not read")
                    yield expect(path, root, root_tag)
                elif event == "end" and element.getparent() is root:
                    yield expect(path, element, child_tag)
                    element.clear()
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path}:{error.lineno}: not well-formed XML: {error.msg}") from None


def fault(path: Path, element: Element, cause: object) -> UserError:
    return UserError(f"{path}:{element.sourceline}: {cause}")


def expect(path: Path, element: Element, tag: str) -> Element:
    if element.tag != tag:
        raise fault(path, element, f"expected <{tag}>, not <{element.tag}>")
    return element


def attribute[T](path: Path, element: Element, name: str, parse: Callable[[str], T]) -> T:
    if (text := element.get(name)) is None:
        raise fault(path, element, f"<{element.tag}> has no {name}")
    try:
        return parse(text)
    except ValueError as error:
        raise fault(path, element, f"{name}={text!r}: {error}") from None


@contextmanager
def xml_writer(path: Path, tag: str, attributes: Mapping[str, str]) -> Iterator[Any]:
    """Writes inside the root as it goes, so that a large file is never in memory."""
    with replacing(path) as temporary, temporary.open("wb") as stream:
        with etree.xmlfile(stream, encoding="UTF-8") as writer, writer.element(tag, attributes):
            writer.write("\n")
            yield writer
        stream.write(b"\n")


def write_xml(path: Path, tag: str, attributes: Mapping[str, str], elements: Iterable[Element]) -> None:
    """One element a line, as KWSEval's reader needs."""
    with xml_writer(path, tag, attributes) as writer:
        for element in elements:
            writer.write(element, pretty_print=True)
