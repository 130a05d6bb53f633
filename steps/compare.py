#!/usr/bin/env python3
from itertools import pairwise
from pathlib import Path

from steps.wer.error_counts import bootstrap_interval, error_rate, read_alignments
from steps.wer.figures import Figures
from utils.errors import UserError
from utils.step import Output, step


@step()
def compare(scores: list[Path], out: Output, *, consecutive: bool = False) -> str:
    """Give each system's WER minus the first one's, with a paired 95 % bootstrap interval.

    scores: outputs of score.py --system, on one set
    consecutive: compare each with the one before it
    """
    lines = []
    for first, second in pairwise(scores) if consecutive else ((scores[0], other) for other in scores[1:]):
        baseline, rows = read_alignments(first), read_alignments(second)
        if [row[:2] for row in baseline] != [row[:2] for row in rows]:
            raise UserError(f"{first} and {second} do not score the same utterances")
        change, (low, high) = error_rate(rows) - error_rate(baseline), bootstrap_interval(rows, baseline)
        figures = Figures.load(second)
        name = f"{figures.system} - {Figures.load(first).system}"
        metrics = {"wer_change": change, "wer_change_low": low, "wer_change_high": high}
        Figures(name, figures.lang, figures.set_name, metrics).record()
        lines.append(f"  {name}: {change:+.2f} WER ({low:+.2f} to {high:+.2f})")
    return "\n".join(lines)


if __name__ == "__main__":
    compare.main()
