#!/usr/bin/env python3
import fcntl
from pathlib import Path

from utils.cli import run_command
lazy from local.search.index.store import Index


def extend(additions: list[Path], index: Path) -> None:
    """Add the audio of other indexes to an index, without rebuilding it.

    additions: indexes of new audio, made with the same model and graph
    """
    with (Index.open(index).folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        whole = Index.open(index)
        for addition in additions:
            whole.extend(Index.open(addition))
    print(f"{index} holds {whole.seconds / 60:.1f} min")


if __name__ == "__main__":
    run_command(extend)
