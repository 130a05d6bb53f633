"""Term-weighted value: 1 - P(miss) - 999.9 P(false alarm), averaged over the keywords that are said."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from local.search.hits import Hit
from local.search.nist.formats import Detections
from local.search.nist.reference import Reference
from utils.errors import UserError
from utils.tsv import write_rows

BETA = 999.9


class OperatingPoint(NamedTuple):
    threshold: float
    p_miss: float
    p_false_alarm: float

    @property
    def twv(self) -> float:
        return 1 - self.p_miss - BETA * self.p_false_alarm


@dataclass
class Scores:
    """`curve` has a point for each score, from the highest down: the data of a DET plot."""

    keywords: int
    atwv: float
    curve: list[OperatingPoint]

    @property
    def mtwv(self) -> float:
        return max((point.twv for point in self.curve), default=0.0)


def trial_count(reference: Reference) -> int:
    """A trial for each second."""
    trials = round(reference.seconds)
    if not reference.counts:
        raise UserError("no keyword is said inside the ECF's excerpts: do the ECF and the RTTM name the same files?")
    if max(reference.counts.values()) >= trials:
        raise UserError(f"TWV needs more seconds of audio ({trials}) than occurrences of any keyword")
    return trials


def hit_values(reference: Reference, hits: Sequence[Hit]) -> list[float]:
    """What accepting each hit adds to the TWV."""
    trials = trial_count(reference)
    counts = [reference.counts.get(hit.query, 0) for hit in hits]
    return [
        (1 / count if is_right else -BETA / (trials - count)) / len(reference.counts)
        if count and is_right is not None
        else 0.0
        for count, is_right in zip(counts, reference.judge(hits), strict=True)
    ]


def score_detections(reference: Reference, found: Detections) -> dict[str, Scores]:
    """The scores of all keywords, and of the `iv` and `oov` ones if there are any."""
    trials = trial_count(reference)
    verdicts = reference.judge(found.hits)
    judged = [row for row in zip(found.hits, found.decisions, verdicts, strict=True) if row[2] is not None]
    if found.hits and not judged:
        raise UserError(f"no hit lies inside the ECF's excerpts: the first is in {found.hits[0].recording}")
    judged.sort(key=lambda row: -row[0].score)

    def scores(names: Collection[str]) -> Scores:
        curve, atwv, found_share, false_share = [], 0.0, 0.0, 0.0
        for score, rows in groupby((row for row in judged if row[0].query in names), lambda row: row[0].score):
            for hit, is_detected, is_right in rows:
                count = reference.counts[hit.query]
                gain, loss = (1 / count, 0.0) if is_right else (0.0, 1 / (trials - count))
                found_share, false_share = found_share + gain, false_share + loss
                atwv += is_detected * (gain - BETA * loss)
            curve.append(OperatingPoint(score, 1 - found_share / len(names), false_share / len(names)))
        return Scores(len(names), atwv / len(names), curve)

    listed = {k.id: k.oov_count for k in reference.keywords.keywords if k.oov_count is not None}
    oov_counts = {name: count for name, count in (found.oov_counts | listed).items() if name in reference.counts}
    subsets = {
        "all": set(reference.counts),
        "iv": {name for name, count in oov_counts.items() if not count},
        "oov": {name for name, count in oov_counts.items() if count},
    }
    return {subset: scores(names) for subset, names in subsets.items() if names}


def write_det(path: Path, scores: dict[str, Scores]) -> None:
    rows = (
        (subset, *(f"{value:.6g}" for value in (*point, point.twv)))
        for subset, result in scores.items()
        for point in result.curve
    )
    write_rows(path, ("subset", *OperatingPoint._fields, "twv"), rows)
