#!/usr/bin/env python3
import platform
import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import chdir
from pathlib import Path

from local.report.page.markdown_tables import measured_tables, published_table, time_table
from utils.cli import run_command
from utils.files import ROOT, write_lines
from utils.launch.machine import core_count
from utils.results import Result, read_results, write_results
from utils.workdir.record import (
    REMEMBERED,
    Record,
    finished_stages,
    stages_with_changed_inputs,
    stages_with_other_settings,
)

HEADLINE_SYSTEMS = ("best", "best_closed", "pretrained", "pretrained_closed")
HEADLINE_METRICS = ("wer", "atwv", "map")


def stale_stages(stages: Path, work: Path) -> dict[int, str]:
    """Those whose settings or inputs have changed since they ran, each with the reason."""
    stages, record = stages.absolute(), Record.load(work / REMEMBERED)
    with chdir(work):
        return stages_with_changed_inputs(stages) | (stages_with_other_settings(stages, record) if record else {})


def gather(files: Iterable[Path]) -> list[Result]:
    """A later figure replaces an earlier one of the same name, except that a stage's times add up."""
    merged: dict[tuple[str, ...], Result] = {}
    for row in (row for path in files for row in read_results(path)):
        earlier = merged.get(row[:-1])
        merged[row[:-1]] = row._replace(value=row.value + earlier.value) if earlier and row.task == "time" else row
    times = [row.value for row in merged.values() if row.task == "time"]
    return [*merged.values(), Result("time", "total", "all", "all", "all", "seconds", sum(times))]


def headline(rows: Sequence[Result]) -> list[str]:
    shown = [r for r in rows if r.system in HEADLINE_SYSTEMS and r.set == "test" and r.metric in HEADLINE_METRICS]
    return [
        f"  {r.system:<18}{r.language:<5}{r.metric.upper():<5}{r.subset:<7}{r.value:8.2f}"
        for r in shown
        if "-" not in r.system and "_" not in r.subset
    ]


def results(stages: Path, work: Path, *, title: str) -> None:
    """Gather the stages' figures into WORK/results.tsv, and write WORK/RESULTS.md from it.

    The figures of a stage whose settings or inputs have since changed are left out.

    stages: the folder with each stage's rows
    title: the recipe's name
    """
    stale = dict(sorted(stale_stages(stages, work).items()))
    write_results(work / "results.tsv", gather(path for n, path in finished_stages(stages).items() if n not in stale))
    rows = read_results(work / "results.tsv")
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    lines = [
        f"# Results of {title}\n",
        f"Generated from results.tsv, on {core_count()} cores ({processor[0]}). Weights and systems are chosen on dev. "
        "docs/stages.md explains the systems' names.\n",
    ]
    left_out = [
        f"Stage {first} is out of date, because {stale[first]}. The figures of stage{'s' * (len(stale) > 1)} "
        f"{', '.join(map(str, stale))} are left out until a run with --stage {first}, and any model/ or report.html "
        "is of an earlier run.\n"
        for first in list(stale)[:1]
    ]
    lines += left_out
    for table in tomllib.loads((ROOT / "conf/published.toml").read_text(encoding="utf-8"))["table"]:
        lines += published_table(table, rows)
    write_lines(work / "RESULTS.md", [*lines, *measured_tables(rows), *time_table(rows)])
    if summary := headline(rows):
        print("\nOn the test sets:", *summary, sep="\n")
    print(*left_out, f"All figures are in {work.resolve() / 'RESULTS.md'}", sep="")


if __name__ == "__main__":
    run_command(results)
