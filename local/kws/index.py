#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from local.search.index.description import Indexing
from local.search.inputs import TimedData
from steps.decoding.lattices import Decode, Weights
from steps.decoding.recogniser import Tuned, extend_recogniser
from utils.datadir import read_durations
from utils.jobs import Jobs, is_local
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, say, step
lazy from local.search.index.build import build_index
lazy from local.search.index.store import Index
lazy from local.subwords.lexicon.inventory import Inventory

# On less audio, jobs would spend most of their time starting Python and loading the lexicon.
LEAST_SECONDS_FOR_JOBS = 1800


@step()
def index(
    data: TimedData,
    decode: Path,
    out: Output,
    *,
    lm: Path | None = None,
    units: Path | None = None,
    lm_weight: float = 12.0,
    weights: Annotated[Path, Reads("weights.json")] | None = None,
    cmd: Cmd = LOCAL,
) -> str:
    """Index a decode for search, as confusion networks over its units and over their phones.

    decode: lattices of words, or of any subword units
    lm: the decode's language model, whose unigram costs are among a detector's features
    units: the inventory of a mixed decode, whose whole words are then split into morphs
    lm_weight: what the acoustic costs are divided by
    weights: the LM weight and word penalty from steps/tune.py, in place of --lm-weight
    """
    tuned, split = Weights.load(weights) if weights else Weights(lm_weight), Inventory(units).split if units else None
    is_small = is_local(cmd) and sum(read_durations(data).values()) < LEAST_SECONDS_FOR_JOBS
    jobs = None if is_small else Jobs(cmd, out)
    if missing := build_index(data, Decode.load(decode), tuned, out, lm=lm, split=split, jobs=jobs):
        say(f"{missing} utterances have no lattice, so nothing will be found in them")
    extend_recogniser(out, [decode], lambda source: Indexing(Tuned(source, tuned), lm, units))
    size = sum(path.stat().st_size for path in out.glob("batch.*/*"))
    return f"  {Index.open(out).seconds / 60:.1f} min in {size / 1e6:.1f} MB"


if __name__ == "__main__":
    index.main()
