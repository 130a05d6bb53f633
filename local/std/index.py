#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from local.search.inputs import TimedData
from utils.errors import UserError
from utils.offload import as_job
from utils.stamps import Reads
from utils.step import Output, step
lazy from local.std.units.state_distances import StateModel
lazy from local.std.units.state_index import StateIndex
lazy from local.std.units.transcripts import best_paths, outside_transcripts, pronouncer_for
lazy from steps.decoding.lattices import Decode, Weights


@step()
@as_job(mem="4G")
def index(
    data: TimedData,
    source: Path,
    states: Path,
    out: Output,
    *,
    weights: Annotated[Path, Reads("weights.json")] | None = None,
    lexicon: Path | None = None,
) -> str:
    """Store a set's 1-best transcripts as phones and as HMM states, for continuous DP.

    source: a decode, or someone else's transcripts as lines of an utterance's id and its words or syllables
    states: from local/std/states.py; phones are converted to that system's units
    weights: the decode's LM weight and word penalty, from steps/tune.py
    lexicon: a word inventory, which pronounces someone else's transcripts
    """
    model = StateModel.load(states)
    if source.is_dir():
        transcripts = best_paths(Decode.load(source), Weights.load(weights) if weights else None)
    elif lexicon:
        transcripts = outside_transcripts(source, data, pronouncer_for(lexicon, model.phones))
    else:
        raise UserError(f"{source} is text, so give the --lexicon that pronounces it")
    StateIndex.build(data, transcripts, model).save(out, states)
    return f"  {sum(path.stat().st_size for path in out.glob('*.npy')) / 1e6:.2f} MB"


if __name__ == "__main__":
    index.main()
