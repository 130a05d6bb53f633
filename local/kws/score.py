#!/usr/bin/env python3
from pathlib import Path

from local.search.nist.formats import read_detections, read_ecf, read_rttm
from local.search.nist.keywords import read_keywords
from local.search.nist.reference import Reference
from local.search.nist.twv import score_detections, write_det
from utils.cli import run_command


def score(kwslist: Path, *, ecf: Path, rttm: Path, kwlist: Path, det: Path | None = None) -> None:
    """Print the ATWV and MTWV of a keyword search, as NIST's KWSEval computes them.

    kwslist: the hits, as NIST's kwslist or as a hit table
    ecf: the audio that counts
    rttm: the words that were said
    kwlist: the keywords, as NIST's kwlist or one to a line
    det: a table to write, with the miss and false alarm rates at every threshold
    """
    reference = Reference(read_ecf(ecf), read_rttm(rttm), read_keywords(kwlist))
    scores = score_detections(reference, read_detections(kwslist))
    print(f"ATWV {scores['all'].atwv:.4f}\nMTWV {scores['all'].mtwv:.4f}")
    for subset, result in scores.items():
        print(f"{subset:>5}: {result.keywords} keywords said, atwv {result.atwv:.4f}, mtwv {result.mtwv:.4f}")
    if det:
        write_det(det, scores)


if __name__ == "__main__":
    run_command(score)
