#!/usr/bin/env python3
import time
from pathlib import Path

from local.search.inputs import IndexFolder
from utils.offload import as_job
from utils.step import Output, step
lazy from local.kws.classifier.candidates import Archive
lazy from local.kws.classifier.detector import LEXICON, Detector, decide
lazy from local.kws.matching.spellings import report_unsearchable
lazy from local.search.nist.formats import write_detections
lazy from local.search.nist.keywords import read_keywords
lazy from steps.lexicon.pronouncer import load_pronouncer


@step()
@as_job(mem="8G")
def detect(
    detector: Path, keywords: Path, indexes: list[IndexFolder], out: Output, *, frames: IndexFolder | None = None
) -> str:
    """Find words and phrases, in the vocabulary or not: writes hits.tsv and kwslist.xml, where 0.5 is a detection.

    detector: the output of local/kws/train.py
    keywords: NIST's kwlist, or a word or a phrase on each line
    indexes: indexes of the audio, of the same kinds and in the same order as in training
    frames: the audio's network outputs, if the detector was trained with them
    """
    started, listed = time.monotonic(), read_keywords(keywords)
    archive, pronouncer = Archive(indexes, frames), load_pronouncer(detector / LEXICON)
    queries = {keyword.id: keyword.text for keyword in listed.keywords}
    report_unsearchable(listed.keywords, archive.spell(list(queries.values()), pronouncer), out)
    hits = decide(Detector.load(detector).find(archive, queries, pronouncer), archive.seconds)
    write_detections(out, hits, listed, time.monotonic() - started)
    return f"  {len(hits)} hits for {len(queries)} keywords"


if __name__ == "__main__":
    detect.main()
