"""The figures of results.tsv: a card for each language, every table, and the time of each stage."""

import re
from collections.abc import Iterator
from pathlib import Path

from local.report.page.markdown_tables import INTERVAL_ENDS, number
from local.report.page.markup import Content, Html, note, table, tag
from local.report.page.result_table import ResultTable
from utils.datadir import read_durations
from utils.files import ROOT
from utils.progress import format_duration

HEADLINES = (
    ("Word errors", "asr", "wer", "all"),
    ("Character errors", "asr", "cer", "all"),
    ("Wrong language", "lid", "error", "all"),
    ("Keyword ATWV", "kws", "atwv", "all"),
    ("Unseen keywords' ATWV", "kws", "atwv", "oov"),
    ("Term detection MAP", "std", "map", "all"),
)
UNITS = {"wer": " %", "cer": " %", "error": " %"}
UNFOLDED_TABLES = re.compile(r": (WER|ATWV|mean average precision)\b")


def summary(figures: ResultTable) -> Iterator[Html]:
    if not figures.languages:
        yield note("No stage has measured anything yet.")
        return
    yield tag("div.cards", (_card(figures, lang) for lang in figures.languages))
    yield note(
        "Figures are on the test set, unless they say dev. The system, named under each figure, was chosen on dev. "
        "Brackets hold the 95 % interval. Errors should be low; ATWV and MAP are 1 at best."
    )


def _card(figures: ResultTable, lang: str) -> Html:
    def lines(pretrained: bool) -> Iterator[Html]:
        for label, task, metric, subset in HEADLINES:
            if (task == "lid" and len(figures.languages) < 2) or (pretrained and metric not in ("wer", "atwv", "map")):
                continue
            if row := figures.leader(task, lang, metric, subset, pretrained):
                ends = [figures.values.get((*row[:5], metric + end)) for end in INTERVAL_ENDS]
                interval = " to ".join(number(metric, end) for end in ends if end is not None)
                source = row.system + ", dev" * (row.set == "dev") + (f" ({interval})" if interval else "")
                value = number(metric, row.value) + UNITS.get(metric, "")
                yield tag("div", tag("dt", label), tag("dd", value, tag("small", source)))

    sets = (path.parent for name in ("train", "dev", "test") if (path := Path("data", lang, name, "utt2dur")).exists())
    sizes = " · ".join(f"{data.name} {format_duration(sum(read_durations(data).values()))}" for data in sets)
    lists = (tag("dl", found) for pretrained in (False, True) if (found := list(lines(pretrained))))
    return tag("div.card", tag("h3", figures.label(lang)), note(sizes), lists)


def result_tables(markdown: str) -> Iterator[Html]:
    """The tables of RESULTS.md, so that the two pages can't disagree."""
    for part in markdown.split("\n## ")[1:]:
        title, *lines = part.splitlines()
        rows = [_cells(line) for line in lines if line.startswith("|")]
        if not rows or title == "Time":
            continue
        header, _, *body = rows
        remarks = (note(line) for line in lines if line and not line.startswith("|"))
        shown = table("table.results", header, (_result_row(header, cells) for cells in body))
        state = {"open": ""} if UNFOLDED_TABLES.search(title) else {}
        yield tag("details", tag("summary", title), remarks, shown, **state)


def _cells(line: str) -> list[str]:
    return [re.sub(r"\\(.)", r"\1", cell.strip()) for cell in re.findall(r"((?:\\.|[^\\|])*)\|", line[1:])]


def _result_row(header: list[str], cells: list[str]) -> Html:
    def cell(column: str, text: str) -> Html:
        figure, bracket, aside = text.partition("(")
        is_faint = column.endswith(" dev") or figure.strip() == "not run"
        return tag("td" + ".faint" * is_faint, figure, tag("small", bracket, aside) if aside else "")

    is_best = cells[0].partition(",")[0] == "best"
    return tag("tr" + ".best" * is_best, tag("th", cells[0], scope="row"), map(cell, header[1:], cells[1:]))


def stage_times(figures: ResultTable) -> Content:
    names = {f"stage{int(n):02d}": f"{n}. {name}" for n, name in _stages()}
    times = {row.system: row.value for row in figures.rows if row.task == "time" and row.system != "total"}
    if not (total := sum(times.values())):
        return ""
    rows = (
        tag(
            "tr",
            tag("th", names.get(stage, stage), scope="row"),
            tag("td", format_duration(seconds)),
            tag("td.faint", f"{seconds / total:.0%}".replace("%", " %")),
            tag("td.bar", tag("div", style=f"width:{seconds / max(times.values()):.1%}")),
        )
        for stage, seconds in times.items()
    )
    explanation = note(f"The time that each stage's steps took when they last ran: {format_duration(total)} in all.")
    return explanation, table("table.times", ["stage", "time", "share", ""], rows)


def _stages() -> list[tuple[str, str]]:
    return re.findall(r'if stage (\d+) "([^"]*)"', (ROOT / "run.sh").read_text(encoding="utf-8"))
