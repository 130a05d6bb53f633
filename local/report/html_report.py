#!/usr/bin/env python3
from pathlib import Path

from utils.errors import UserError
from utils.files import write_lines
from utils.results import read_results
from utils.step import Output, step
lazy from local.report.page.document import document
lazy from local.report.page.figures import Figures


@step()
def html_report(results: Path, markdown: Path, out: Output, *, title: str, clips: int = 240) -> None:
    """Write OUT/report.html, a page that needs no other file, about the work directory that this runs in.

    results: results.tsv, whose times change whenever a step has run again, so it stands for all that the page shows
    markdown: RESULTS.md
    title: the recipe's name
    clips: the most audio clips in the page; 0 leaves the audio out
    """
    if clips < 0:
        raise UserError("--clips must be 0 or more")
    page = document(Figures(read_results(results)), markdown.read_text(encoding="utf-8"), title, clips)
    write_lines(out / "report.html", [page])


if __name__ == "__main__":
    html_report.main()
