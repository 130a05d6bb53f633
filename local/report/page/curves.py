"""Training curves, the language confusion tables, and DET and precision-recall curves."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from local.report.page.charts import COLOURS, Axis, Line, Point, chart, normal_deviate
from local.report.page.markup import Content, Html, note, spread, table, tag
from local.report.page.result_table import PRETRAINED, ResultTable
from local.search.hits import THRESHOLD
from utils.tsv import read_records

MOST_POINTS = 300
# A curve bends most at its start, so each row that is kept lies this much further down its file.
THINNING = 1.02
TRAINING = {"objective": "LF-MMI objective", "xent": "cross-entropy objective", "learning_rate": "learning rate"}
FALSE_ALARMS = Axis("false alarms (%)", [0.0001, 0.001, 0.01, 0.1, 1], normal_deviate)
MISSES = Axis("misses (%)", [2, 5, 10, 20, 40, 60, 80, 90, 95, 98], normal_deviate)
RECALL, PRECISION = (Axis(label, [0, 0.2, 0.4, 0.6, 0.8, 1]) for label in ("recall", "precision"))


def _rows(path: Path) -> list[dict[str, str]]:
    return list(read_records(path))


def _in_charts(names: Sequence[str]) -> list[Sequence[str]]:
    return [names[start : start + COLOURS] for start in range(0, len(names), COLOURS)]


def training_curves() -> Content:
    """Models whose names start alike, as each language's fine-tuned one does, share their charts."""
    logs = {path.parent.name: spread(_rows(path), MOST_POINTS) for path in Path("exp/chain").glob("*/progress.tsv")}

    def charts(models: Sequence[str]) -> Iterator[Html]:
        for column, label in TRAINING.items():
            lines = [Line(m, [(float(row["epoch"]), float(row[column])) for row in logs[m]]) for m in models]
            epochs, values = ([point[axis] for line in lines for point in line.points] for axis in (0, 1))
            # The first steps are so bad that the rest would be a flat line.
            if column != "learning_rate":
                values = sorted(values)[len(values) // 30 :]
            yield chart(label, Axis.around("epoch", [0, *epochs]), Axis.around("", values), lines)

    families = groupby(sorted(logs, key=lambda name: (name != "multi", name)), lambda name: name.partition("_")[0])
    shown = [tag("div.cards", charts(models)) for _, names in families for models in _in_charts(list(names))]
    return shown and [note("The objectives are log-probabilities per frame of training data: higher is better."), shown]


def confusion_tables(figures: ResultTable) -> Content:
    def row(cells: dict[str, str]) -> Html:
        true, counts = cells.pop("true"), {lang: int(count) for lang, count in cells.items()}
        total = max(1, sum(counts.values()))
        shaded = (
            tag("td.right" if lang == true else "td.wrong", f"{count:,}", style=f"--share:{(count / total) ** 0.5:.2f}")
            for lang, count in counts.items()
        )
        return tag("tr", tag("th", figures.languages.get(true, true), scope="row"), shaded)

    shown = []
    for method in figures.systems("lid", "all", "error"):
        if (path := Path(f"exp/lid/test/by_{method}/confusion.tsv")).exists() and len(rows := _rows(path)) > 1:
            header = ["", *(cells["true"] for cells in rows)]
            caption = f"{method}: {figures.values['lid', method, 'all', 'test', 'all', 'error']:.2f} % wrong"
            shown.append(tag("figure.card", tag("figcaption", caption), table("table.matrix", header, map(row, rows))))
    explanation = note("Test utterances: a row is the language that was spoken, and a column the one that was found.")
    return shown and [explanation, tag("div.cards", shown)]


def read_det(path: Path) -> dict[str, list[dict[str, float]]]:
    """Each subset's points, thinned. The subset is the first column, and there may be millions of rows."""
    curves = {}
    with path.open(encoding="utf-8") as stream:
        columns = next(stream).split()[1:]
        for subset, lines in groupby(stream, lambda line: line[: line.index("\t")]):
            kept, due = [], 0.0
            for index, line in enumerate(lines):
                if index >= due:
                    kept.append(line)
                    due = index * THINNING
            curves[subset] = [dict(zip(columns, map(float, row.split()[1:]), strict=True)) for row in [*kept, line]]
    return curves


def det_curves(figures: ResultTable) -> Content:
    def lines(system: str, path: Path) -> Iterator[Line]:
        for subset, rows in read_det(path).items():
            points = [(100 * row["p_false_alarm"], 100 * row["p_miss"]) for row in rows]
            detected = sum(row["threshold"] >= THRESHOLD for row in rows)
            if subset != "iv":
                yield Line(system, points, subset == "oov", points[detected - 1] if detected else None)

    shown = []
    for lang in figures.languages:
        systems = figures.main_systems("kws", lang, "atwv")
        paths = {system: Path("exp/kws", lang, "test", system, "score/det.tsv") for system in systems}
        if drawn := [line for system, path in paths.items() if path.exists() for line in lines(system, path)]:
            shown.append(chart(figures.label(lang), FALSE_ALARMS, MISSES, drawn))
    explanation = note(
        "DET curves on the test set: lower left is better. Solid lines are all keywords, and dashed ones those that "
        "the training transcripts lack. A dot is the system's own threshold, at which ATWV is measured."
    )
    return shown and [explanation, tag("div.cards", shown)]


def precision_recall_curves(figures: ResultTable) -> Content:
    shown = []
    for subset, queries in (("all", "typed queries"), ("spoken", "spoken queries")):
        for lang in figures.languages:
            paths = (Path("exp", home, lang, "test/results/curves.tsv") for home in ("std", f"{PRETRAINED}_std"))
            points: dict[str, list[Point]] = {}
            for row in (row for path in paths if path.exists() for row in read_records(path)):
                if row["subset"] == subset:
                    points.setdefault(row["system"], []).append((float(row["recall"]), float(row["precision"])))
            if lines := [Line(s, points[s]) for s in figures.main_systems("std", lang, "map") if s in points]:
                shown.append(chart(f"{figures.label(lang)}, {queries}", RECALL, PRECISION, lines))
    explanation = note("Interpolated precision on the test set, averaged over the queries: upper right is better.")
    return shown and [explanation, tag("div.cards", shown)]
