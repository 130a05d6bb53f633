#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from utils.errors import UserError
from utils.stamps import Reads
from utils.step import Output, step
lazy from local.fusion.scores.power_mean import HitFusion
lazy from local.search.nist.formats import ECF_FILE, read_detections, read_ecf, scored_seconds, write_detections
lazy from local.search.nist.keywords import read_keywords


@step()
def fuse_hits(
    fusion: Path, task: Annotated[Path, Reads("ecf.xml", "kwlist.xml")], lists: list[Path], out: Output
) -> None:
    """Fuse and normalise hit lists, and decide on each hit: writes hits.tsv and kwslist.xml.

    fusion: the output of local/fusion/tune_hits.py
    task: a folder with ecf.xml, for the length of the audio, and kwlist.xml
    lists: the same systems' hits, in the same order as in tuning
    """
    keywords, hits = read_keywords(task), [read_detections(path).hits for path in lists]
    for path, found in zip(lists, hits, strict=True):
        if unknown := {hit.query for hit in found} - {keyword.id for keyword in keywords.keywords}:
            raise UserError(f"{path} has hits for {min(unknown)!r}, which is not an id in the keyword list of {task}")
    write_detections(out, HitFusion.load(fusion).fuse(hits, scored_seconds(read_ecf(task / ECF_FILE))), keywords)


if __name__ == "__main__":
    fuse_hits.main()
