#!/usr/bin/env python3
from pathlib import Path

from local.report.results import stale_stages
from utils.errors import UserError
from utils.files import write_lines
from utils.results import read_results
from utils.step import Output, step
from utils.workdir.record import REPORT_STAGE, STAGES
lazy from local.report.page.document import document
lazy from local.report.page.result_table import ResultTable

MOST_CLIPS = 240


@step(version=2, is_deliverable=True)
def html_report(
    results: Path, markdown: Path, out: Output, *, title: str, audio: bool = False, clips: int | None = None
) -> None:
    """Write OUT/report.html, a page that needs no other file, about the work directory that this runs in.

    results: results.tsv, whose times change whenever a step has run again, so it stands for all that the page shows
    markdown: RESULTS.md
    title: the recipe's name
    audio: put clips of the corpus's audio in the page
    clips: the most clips (default: 240 with --audio true, and else none)
    """
    clips = MOST_CLIPS * audio if clips is None else clips
    if clips < 0:
        raise UserError("--clips must be 0 or more")
    for stage, reason in sorted(stale_stages(STAGES, Path()).items()):
        if stage < REPORT_STAGE:
            raise UserError(f"stage {stage} is out of date, because {reason}: run with --stage {stage}")
    page = document(ResultTable(read_results(results)), markdown.read_text(encoding="utf-8"), title, clips)
    write_lines(out / "report.html", [page])


if __name__ == "__main__":
    html_report.main()
