"""ELAN's annotation files, .eaf."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

lazy from lxml import etree
lazy from pympi import Eaf

from local.corpora.sources.whole_files import read_whole
from local.corpora.timed.tiers import Annotation, MediaLink, Tier, TimedTranscript
from utils.errors import UserError

SUBDIVISIONS = ("Time_Subdivision", "Symbolic_Subdivision", "Included_In")
# pympi fails where these lack an optional attribute, and the root lacks this one.
_UNUSED_ELEMENTS = ("LICENSE", "PROPERTY", "CONSTRAINT", "CONTROLLED_VOCABULARY")
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"


def read_elan(path: Path) -> TimedTranscript:
    try:
        document = _parse(path)
        tiers = [_tier(document, name) for name in document.tiers]
        media = sorted(document.media_descriptors, key=lambda each: not each.get("MIME_TYPE", "").startswith("audio"))
        links = [
            MediaLink(path_of_url(each[key]), int(each.get("TIME_ORIGIN") or 0) / 1000)
            for each in media
            for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
            if each.get(key)
        ]
    except UserError, OSError:
        raise
    except Exception as error:  # pympi raises plain ones
        raise UserError(f"{path}: a part is missing or damaged ({error}): open it in ELAN, and save it") from None
    return TimedTranscript(path, tiers, links)


def path_of_url(url: str) -> str:
    return unquote(url.removeprefix("file:").removeprefix("//")).replace("\\", "/")


def _parse(path: Path) -> Eaf:
    try:
        tree = etree.fromstring(read_whole(path), etree.XMLParser(resolve_entities=False)).getroottree()
    except etree.XMLSyntaxError as error:
        raise UserError(f"{path}:{error.lineno}: not well-formed XML: {error.msg}") from None
    if tree.getroot().tag != "ANNOTATION_DOCUMENT" or tree.docinfo.doctype:  # type: ignore[union-attr]
        raise UserError(f"{path} is not an ELAN file, which is one <ANNOTATION_DOCUMENT> with no DOCTYPE")
    etree.strip_elements(tree, *_UNUSED_ELEMENTS)
    tree.getroot().set(_SCHEMA, "")
    with tempfile.NamedTemporaryFile() as copy:
        tree.write(copy.name, encoding="utf-8")
        return Eaf(copy.name, suppress_version_warning=True)


def _tier(document: Eaf, name: str) -> Tier:
    """An annotation that refers to another has the times of the aligned one at the top, which it may share."""

    def place(key: str) -> tuple[str, tuple[int, ...]]:
        """The aligned annotation at the top, and the rank among its siblings at each level below that."""
        references = document.tiers[document.annotations[key]][1]
        if key not in references:
            return key, ()
        top, ranks = place(references[key][0])
        rank = 0
        while rank < len(references) and (key := references[key][2]):
            rank += 1
        return top, (*ranks, rank)

    aligned, references, attributes, _ = document.tiers[name]
    parts: dict[str, list[tuple[tuple[int, ...], str]]] = {}
    for key, text in [(key, each[2]) for key, each in aligned.items()] + [(k, v[1]) for k, v in references.items()]:
        top, ranks = place(key)
        parts.setdefault(top, []).append((ranks, text))
    stretches = []
    for top, texts in parts.items():
        start, end = (document.timeslots[slot] for slot in document.tiers[document.annotations[top]][0][top][:2])
        stretches.append((start, end, " ".join(text for _, text in sorted(texts, key=lambda part: part[0]))))
    kind = attributes.get("LINGUISTIC_TYPE_REF", "")
    is_subdivision = document.linguistic_types.get(kind, {}).get("CONSTRAINTS") in SUBDIVISIONS
    return Tier(name, list(_between_times(stretches)), attributes.get("PARTICIPANT", ""), kind, is_subdivision)


def _between_times(stretches: Iterable[tuple[int | None, int | None, str]]) -> Iterator[Annotation]:
    """Annotations whose boundary has no time are joined, from one known time to the next."""
    since, texts = 0, list[str]()
    for start, end, text in stretches:
        if start is not None:
            if texts:
                yield Annotation(since / 1000, start / 1000, " ".join(texts))
            since, texts = start, []
        texts.append(text)
        if end is not None:
            yield Annotation(since / 1000, end / 1000, " ".join(texts))
            since, texts = end, []
    if texts:
        yield Annotation(since / 1000, None, " ".join(texts))
