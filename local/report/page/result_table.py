"""The rows of results.tsv, and which system the page speaks of."""

from collections.abc import Sequence

from utils.language import load_language
from utils.results import Result

LOWER_IS_BETTER = ("wer", "cer", "error")
PRETRAINED = "pretrained"
MAIN_SYSTEMS = ("best", "paper", "best_closed", "baseline", PRETRAINED)


class ResultTable:
    """The rows say what belongs to this run: a folder without one was left by other settings."""

    def __init__(self, rows: Sequence[Result]) -> None:
        self.rows = rows
        self.values = {row[:-1]: row.value for row in rows}
        self.languages = {
            code: load_language(code).name or code for code in dict.fromkeys(r.language for r in rows) if code != "all"
        }

    def label(self, lang: str) -> str:
        return lang if self.languages[lang] == lang else f"{self.languages[lang]} ({lang})"

    def systems(self, task: str, lang: str, metric: str) -> list[str]:
        """Those with a test figure."""
        rows = [r for r in self.rows if (r.task, r.language, r.set, r.metric) == (task, lang, "test", metric)]
        return list(dict.fromkeys(row.system for row in rows))

    def main_systems(self, task: str, lang: str, metric: str) -> list[str]:
        """The further rows of the published tables would crowd a chart."""
        return [system for system in MAIN_SYSTEMS if system in self.systems(task, lang, metric)]

    def leader(self, task: str, lang: str, metric: str, subset: str = "all", pretrained: bool = False) -> Result | None:
        """The figure of `best` or, before there is one, of the system that is best on dev. On test, if it has one."""
        rows = [
            row
            for row in self.rows
            if (row.task, row.language, row.subset, row.metric) == (task, lang, subset, metric)
            and row.system.startswith(PRETRAINED) == pretrained
        ]
        sign = 1 if metric in LOWER_IS_BETTER else -1

        def rank(row: Result) -> tuple[bool, bool, float]:
            on_dev = self.values.get((task, row.system, lang, "dev", "all", metric))
            is_named = row.system in ("best", PRETRAINED)
            return not is_named, row.set != "test", float("inf") if on_dev is None else sign * on_dev

        return min(rows, key=rank, default=None)

    def sampled(self, task: str, lang: str, metric: str) -> Result | None:
        """The system whose hits and errors are shown. A run with an encoder may have no filter-bank one."""
        return self.leader(task, lang, metric) or self.leader(task, lang, metric, pretrained=True)
