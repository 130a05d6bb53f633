#!/usr/bin/env python3
from pathlib import Path

from steps.acoustics.settings import require_same_features
from steps.decoding.beams import require_same_tree
from utils.datadir import FeatureData, read_table
from utils.offload import as_job
from utils.step import Output, scratch, step
lazy from local.std.spoken.clips import write_clips
lazy from local.std.spoken.recognition import recognise_clips
lazy from steps.chain.model.inputs import read_inputs


@step(version=3)
@as_job(mem="4G")
def listen(
    data: FeatureData,
    model: Path,
    graphs: list[Path],
    out: Output,
    *,
    speaker_vectors: Path | None = None,
    beam: float = 10.0,
    max_active: int = 1000,
) -> None:
    """Store what a search needs of each spoken query: the network's outputs, and the recognisers' transcripts.

    data: the queries' clips
    graphs: the word system's and then the syllable system's
    speaker_vectors: the clips' speaker vectors, for a model that was trained with them
    """
    require_same_features(data, model)
    require_same_tree(graphs, model)
    inputs = read_inputs(model, read_table(data / "feats.scp"), speaker_vectors)
    write_clips(out, recognise_clips(model, inputs, graphs, beam, max_active, scratch()))


if __name__ == "__main__":
    listen.main()
