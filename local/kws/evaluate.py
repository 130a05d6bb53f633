#!/usr/bin/env python3
from pathlib import Path

from utils.results import record
from utils.step import Output, step
lazy from local.search.hits import write_judged
lazy from local.search.nist.formats import read_detections
lazy from local.search.nist.reference import Reference
lazy from local.search.nist.twv import score_detections, write_det


@step()
def evaluate(task: Path, hits: Path, out: Output, *, system: str, lang: str, set: str) -> str:
    """Score a search, record its figures, and write det.tsv and judged.tsv, which marks each detection.

    task: a folder with ecf.xml, rttm and kwlist.xml
    hits: a search folder, a hit table or a kwslist
    """
    reference, found = Reference.load(task), read_detections(hits)
    scores = score_detections(reference, found)
    write_det(out / "det.tsv", scores)
    for subset, result in scores.items():
        record("kws", system, lang, set, "atwv", result.atwv, subset)
        record("kws", system, lang, set, "mtwv", result.mtwv, subset)
    summary = f"  {system} {lang} {set}: ATWV " + ", ".join(f"{s.atwv:.3f} {name}" for name, s in scores.items())

    verdicts = zip(found.hits, found.decisions, reference.judge(found.hits), strict=True)
    detected = [(hit, is_right) for hit, is_detected, is_right in verdicts if is_detected and is_right is not None]
    write_judged(out / "judged.tsv", detected)
    if unsaid := len(reference.keywords.keywords) - len(reference.counts):
        false_alarms = sum(hit.query not in reference.counts for hit, _ in detected)
        record("kws", system, lang, set, "false_alarms_per_unsaid_word", false_alarms / unsaid)
        summary += f"; {false_alarms} false alarms on {unsaid} words never said"
    return summary


if __name__ == "__main__":
    evaluate.main()
