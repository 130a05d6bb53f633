"""What the systems found, and the files and figures that come of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from local.search.hits import THRESHOLD, write_hits
from local.std.matching.continuous_dp import BestMatches
from local.std.scoring.measures import RECALLS, Judged, maximum_f, mean_average_precision, precision_curve
from local.std.scoring.query_table import Query
from local.std.scoring.relevance import Relevance
from local.std.scoring.run_file import RunFileTerm, write_run_file
from local.std.systems.published import StdSystem
from utils.arrays import Doubles, Floats, Ints, Mask
from utils.files import read_versioned, write_versioned
from utils.results import record
from utils.tsv import Row, write_rows

THRESHOLDS_FORMAT = 1
THRESHOLDS_FILE = "thresholds.json"
SUBSETS = ("all", "iv", "oov", "spoken", "spoken_train", "spoken_held_out")


def _scores(values: Floats | float) -> Doubles:
    """As they are written. Thresholds are rounded alike, or a hit that ties with one could fall below it."""
    return np.asarray(values, float).round(6)


@dataclass
class SystemRun:
    """Of one system. `judged` has the queries that are said in the set, and `listed` each query's best utterances."""

    system: StdSystem
    relevance: Relevance
    depth: int
    judged: dict[Query, Judged] = field(default_factory=dict)
    listed: dict[Query, tuple[Ints, BestMatches, Doubles]] = field(default_factory=dict)

    def add(
        self,
        query: Query,
        found: BestMatches,
        relevant: Mask,
        probabilities: Callable[[Floats], Doubles] | None = None,
    ) -> None:
        """A hit's score is its probability, for a system that has those, and otherwise minus its distance."""
        rows, judged = self.relevance.judge(query, found.distance, relevant)
        if judged.relevant:
            self.judged[query] = judged
        if self.system.priority:
            best = found.take(rows[: self.depth])
            self.listed[query] = (
                rows[: self.depth].copy(),
                best,
                probabilities(best.distance) if probabilities else _scores(0.0 - best.distance),
            )

    def subsets(self) -> dict[str, list[Judged]]:
        groups = defaultdict(list)
        for query, judged in self.judged.items():
            for subset in query.subsets:
                groups[subset].append(judged)
        return {subset: groups[subset] for subset in SUBSETS if subset in groups}

    def thresholds(self) -> dict[str, float]:
        """Those of the best F, for each kind of query. Clips from another held-out set must not shape them."""
        kinds = defaultdict(list)
        for query, judged in self.judged.items():
            if query.source in ("", "train"):
                kinds[query.kind].append(judged)
        return {f"{self.system.name} {kind}": float(_scores(maximum_f(judged)[1])) for kind, judged in kinds.items()}

    def write(self, folder: Path, thresholds: Mapping[str, float]) -> None:
        collection, name = self.relevance.collection, self.system.name
        lectures = collection.document_names
        ipus = [
            utterance.removeprefix(f"{lecture}_") for utterance, lecture in zip(collection.names, lectures, strict=True)
        ]
        for kind in dict.fromkeys(query.kind for query in self.listed):
            own = {query.id: found for query, found in self.listed.items() if query.kind == kind}
            write_hits(
                folder / f"{kind}.tsv", (hit for key, found in own.items() for hit in collection.hits(key, *found))
            )

            def terms(rows: Ints, scores: Doubles) -> list[RunFileTerm]:
                return [(lectures[r], ipus[r], score) for r, score in zip(rows.tolist(), scores.tolist(), strict=True)]

            # A system that was not run on dev decides as the nearest one that was.
            alike = (name, "paper" if self.system.rescore else "state_level")
            known = (thresholds[key] for k in (kind, "text") for each in alike if (key := f"{each} {k}") in thresholds)
            threshold = THRESHOLD if not self.system.indexes else next(known, np.inf)
            listing = ((key, terms(rows, scores)) for key, (rows, _, scores) in own.items())
            write_run_file(folder / f"{kind}.xml", name, self.system.priority, kind == "spoken", listing, threshold)


def report(outcomes: list[SystemRun], lang: str, dev: Path | None, out: Path) -> Iterator[str]:
    """Record the figures and write the files. Yields a line for each system."""
    own = {key: value for outcome in outcomes for key, value in outcome.thresholds().items()}
    write_versioned(out / THRESHOLDS_FILE, THRESHOLDS_FORMAT, {"thresholds": own})
    thresholds = read_versioned((dev or out) / THRESHOLDS_FILE, THRESHOLDS_FORMAT)["thresholds"]
    curves, precisions = list[Row](), list[Row]()
    for outcome in outcomes:
        name, figures = outcome.system.name, []
        outcome.write(out / name, thresholds)
        precisions += [(name, q.kind, q.id, f"{j.average_precision:.4f}") for q, j in outcome.judged.items()]
        for subset, judged in outcome.subsets().items():
            mean = mean_average_precision(judged)
            record("std", name, lang, outcome.relevance.name, "map", mean, subset)
            record("std", name, lang, outcome.relevance.name, "max_f", maximum_f(judged)[0], subset)
            curves += [
                (name, subset, f"{r:.2f}", f"{p:.4f}") for r, p in zip(RECALLS, precision_curve(judged), strict=True)
            ]
            figures += [f"{subset} {mean:.3f}"] * ("_" not in subset)
        if figures:
            yield f"  {name:<24} MAP {', '.join(figures)}"
    write_rows(out / "curves.tsv", ("system", "subset", "recall", "precision"), curves)
    write_rows(out / "queries.tsv", ("system", "kind", "query", "average_precision"), precisions)
