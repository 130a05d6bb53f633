#!/usr/bin/env python3
from pathlib import Path

from local.model.system import SEARCH_FILE, SEARCH_FORMAT, Search
from local.search.index.description import Indexing
from steps.decoding.recogniser import read_recogniser
from utils.description import write_description
from utils.step import Output, step


@step()
def describe_search(detector: Path, indexes: list[Path], out: Output, *, terms: Path | None = None) -> None:
    """Gather a language's search, as it was scored, for export.py.

    detector: from local/kws/train.py
    indexes: those that it was trained on, in the same order
    terms: from local/std/tune.py, for spoken queries
    """
    indexings = {folder.name: read_recogniser(folder, Indexing) for folder in indexes}
    write_description(out / SEARCH_FILE, SEARCH_FORMAT, Search(indexings, detector, terms))


if __name__ == "__main__":
    describe_search.main()
