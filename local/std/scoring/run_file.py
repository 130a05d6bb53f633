"""The run files of NTCIR's SQ-STD subtask."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lxml import etree

from local.search.nist.xml_files import Element, xml_writer

# A lecture, one of its inter-pausal units, and a score.
RunFileTerm = tuple[str, str, float]


def _section(tag: str, fields: Mapping[str, object]) -> Element:
    section = etree.Element(tag)
    for name, value in fields.items():
        etree.SubElement(section, name).text = str(value)
    return section


def write_run_file(
    path: Path,
    system: str,
    priority: int,
    is_spoken: bool,
    found: Iterable[tuple[str, Sequence[RunFileTerm]]],
    threshold: float,
) -> None:
    """What only the submitter knows is left empty."""
    run = {"SUBTASK": "SQ-STD", "SYSTEM-ID": "polyspot", "PRIORITY": priority, "TRANSCRIPTION": "OWN"}
    run["QUERY-TRANSCRIPTION"] = "OWN" if is_spoken else "MANUAL"
    about = dict.fromkeys(("OFFLINE-MACHINE-SPEC", "OFFLINE-TIME", "INDEX-SIZE"), "")
    about |= {"ONLINE-MACHINE-SPEC": platform.machine(), "ONLINE-TIME": "", "SYSTEM-DESCRIPTION": system}
    with xml_writer(path, "ROOT", {}) as writer:
        writer.write(_section("RUN", run), _section("SYSTEM", about), pretty_print=True)
        with writer.element("RESULT"):
            for query, terms in found:
                element = etree.Element("QUERY", id=query)
                for lecture, ipu, score in terms:
                    say = "YES" if score >= threshold else "NO"
                    etree.SubElement(element, "TERM", lecture=lecture, ipu=ipu, score=f"{score:.6f}", detection=say)
                writer.write(element, pretty_print=True)
