"""Markdown tables of results: systems down, languages across."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from utils.results import Result

TASKS = {"asr": "Recognition", "lid": "Language ID", "kws": "Keyword search", "std": "Spoken term detection"}
METRICS = {
    "wer": "WER (%), with its 95 % bootstrap interval",
    "cer": "CER (%)",
    "wer_change": "difference in WER, with its paired 95 % bootstrap interval",
    "error": "utterances wrong (%)",
    "oov": "OOV rate (%)",
    "seen_sentences": "sentences that occur in the LM's text",
    "atwv": "ATWV",
    "mtwv": "MTWV",
    "oov_rate": "keywords out of vocabulary (%)",
    "map": "mean average precision",
    "max_f": "maximum F-measure",
}
INTERVAL_ENDS = ("_low", "_high")


def distinct(items: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    for cells in (header, ["---"] * len(header), *rows):
        yield "| " + " | ".join(re.sub(r"[|<>\\*\[`]", r"\\\g<0>", cell) for cell in cells) + " |"
    yield ""


def number(metric: str, value: float) -> str:
    if metric in ("atwv", "mtwv", "map", "max_f", "false_alarms_per_unsaid_word"):
        return f"{value:.3f}"
    return f"{value:+.1f}" if metric == "wer_change" else f"{value:.2f}" if metric == "error" else f"{value:.1f}"


def _languages(rows: Iterable[Result]) -> list[str]:
    return sorted(distinct(row.language for row in rows), key=lambda language: language == "all")


def measured_tables(results: Sequence[Result]) -> Iterator[str]:
    """Every figure of each task: one table for a metric, with dev beside test."""
    values = {row[:-1]: row.value for row in results}

    def cell(*key: str) -> str:
        if key not in values:
            return ""
        ends = [
            number(key[-1], values[other]) for end in INTERVAL_ENDS if (other := (*key[:-1], key[-1] + end)) in values
        ]
        return number(key[-1], values[key]) + (f" ({' to '.join(ends)})" if ends and key[3] != "dev" else "")

    for task, metric in distinct((row.task, row.metric) for row in sorted(results, key=lambda row: row.task)):
        if task == "time" or metric.endswith(INTERVAL_ENDS):
            continue
        rows = [row for row in results if (row.task, row.metric) == (task, metric)]
        sets = sorted({row.set for row in rows}, reverse=True)
        columns = [(language, set_name) for set_name in sets for language in _languages(rows)]
        yield f"## {TASKS.get(task, task)}: {METRICS.get(metric, metric.replace('_', ' '))}\n"
        has_subsets = any(row.subset != "all" for row in rows)
        yield from markdown_table(
            ["system", *(" ".join(column) for column in columns)],
            (
                [f"{system}, {subset}" if has_subsets else system]
                + [cell(task, system, *column, subset, metric) for column in columns]
                for system, subset in distinct((row.system, row.subset) for row in rows)
            ),
        )


def published_table(table: dict[str, Any], results: Sequence[Result]) -> Iterator[str]:
    """A paper's table, with our test figures and, in brackets, the published ones."""
    wanted = (table["task"], "test", table.get("subset", "all"), table["metric"])
    rows = [row for row in results if (row.task, row.set, row.subset, row.metric) == wanted and row.language != "all"]
    values = {(row.system, row.language): row.value for row in rows}
    if not any(row.system in table["needs"] for row in rows):
        return
    languages, lines = _languages(rows), []
    for row in table["rows"]:
        found = {lang: [values[s, lang] for s in row["system"].split() if (s, lang) in values] for lang in languages}
        ours = {lang: figures[0] for lang, figures in found.items() if figures}
        if len(ours) == len(languages):
            ours["mean"] = sum(ours.values()) / len(ours)
        cells = [row["label"]]
        for column in (*languages, "mean"):
            published = row.get("published", {}).get(column)
            figure = number(table["metric"], ours[column]) if column in ours else "not run"
            cells.append(figure + (f" ({published})" if published is not None else ""))
        lines.append(cells)
    yield f"## {table['title']}\n\n{table['note']}\n"
    yield from markdown_table(["system", *languages, "mean"], lines)


def time_table(results: Sequence[Result]) -> Iterator[str]:
    rows = [[row.system, f"{row.value:.0f}"] for row in results if row.task == "time"]
    yield "## Time\n\nWall-clock seconds that each stage's steps took when they last ran.\n"
    yield from markdown_table(["stage", "seconds"], rows)
