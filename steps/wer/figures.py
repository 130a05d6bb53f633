"""Scoring folders: errors.tsv, the `wer` line, and figures.json, which is what results.tsv gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from steps.wer.error_counts import Aligned, bootstrap_interval, error_rate, write_alignments
from steps.wer.sclite import MAX_TOKENS, edit_operations
from utils.description import StoredAsJson
from utils.files import write_lines
from utils.results import record
from utils.words import NON_WORDS
lazy from utils.text.alphabet import language_of_text


@dataclass(frozen=True)
class Figures(StoredAsJson, file="figures.json"):
    system: str
    lang: str
    set_name: str
    metrics: dict[str, float]

    def record(self) -> None:
        for metric, value in self.metrics.items():
            record("asr", self.system, self.lang, self.set_name, metric, value)


def align_texts(references: Mapping[str, str], hypotheses: Mapping[str, str], lang: str) -> list[Aligned]:
    """Both sides go through the language's normaliser, and tags are not words."""
    language, ids = language_of_text(lang, references.values()), sorted(references)
    wanted, given = (
        [[word for word in language.normalise(table.get(u, "")) if word not in NON_WORDS] for u in ids]
        for table in (references, hypotheses)
    )
    return list(map(Aligned, ids, map(" ".join, wanted), map(" ".join, given), edit_operations(wanted, given)))


def write_scores(rows: Sequence[Aligned], out: Path, system: str, lang: str, set_name: str) -> str:
    """Return the summary line. Figures are recorded only for a system that has a name."""
    operations = "".join(row.operations for row in rows)
    summary = (
        f"%WER {error_rate(rows):.2f} [ {sum(row.errors for row in rows)} / {sum(row.words for row in rows)}, "
        f"{operations.count('I')} ins, {operations.count('D')} del, {operations.count('S')} sub ]"
    )
    write_alignments(out, rows)
    write_lines(out / "wer", [summary])
    if not system:
        return summary
    metrics = dict(zip(("wer", "wer_low", "wer_high"), (error_rate(rows), *bootstrap_interval(rows)), strict=True))
    wanted, given = [row.reference for row in rows], [row.hypothesis for row in rows]
    if max(map(len, wanted + given)) <= MAX_TOKENS:
        letters = zip(rows, edit_operations(wanted, given), strict=True)
        metrics["cer"] = error_rate([row._replace(operations=edits) for row, edits in letters])
    figures = Figures(system, lang, set_name, metrics)
    figures.save(out)
    figures.record()
    return f"{summary} {system} {lang} {set_name}"
