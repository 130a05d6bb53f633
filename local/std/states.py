#!/usr/bin/env python3
from pathlib import Path

from utils.step import Output, step
lazy from local.std.units.state_distances import StateModel


@step()
def states(model: Path, out: Output) -> str:
    """Tabulate a GMM system's states in every context, and the Bhattacharyya distances between them.

    model: a triphone system, or one from local/std/train_subphones.py
    """
    table = StateModel.from_gmm(model)
    table.save(out)
    return f"  {len(table.distances)} states"


if __name__ == "__main__":
    states.main()
