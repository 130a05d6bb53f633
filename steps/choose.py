#!/usr/bin/env python3
from dataclasses import replace
from pathlib import Path

from steps.wer.figures import Figures
from utils.files import write_lines
from utils.step import Output, step


@step()
def choose(candidates: list[Path], out: Output, *, system: str = "") -> str:
    """Choose the system with the lowest WER on dev, and write its name to OUT/system.

    candidates: outputs of evaluate.py
    system: a second name under which results.tsv gets the winner's figures
    """
    winner = min(candidates, key=lambda folder: Figures.load(folder / "dev").metrics["wer"])
    dev = Figures.load(winner / "dev")
    write_lines(out / "system", [dev.system])
    if not system:
        return f"  {dev.system} is the best for {dev.lang} on dev"
    lines = []
    for name in ("dev", "test"):
        replace(Figures.load(winner / name), system=system).record()
        lines.append(f"{(winner / name / 'wer').read_text().strip()} {system} ({dev.system}) {dev.lang} {name}")
    return "\n".join(lines)


if __name__ == "__main__":
    choose.main()
