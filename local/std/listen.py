#!/usr/bin/env python3
from pathlib import Path

from utils.datadir import FeatureData
from utils.offload import as_job
from utils.step import Output, step


@step()
@as_job(mem="4G")
def listen(
    data: FeatureData, model: Path, decodes: list[Path], out: Output, *, speaker_vectors: Path | None = None
) -> None:
    """Store what a search needs of each spoken query: the network's outputs, and the recognisers' transcripts.

    data: the queries' clips
    decodes: their lattices, from the word system and then from the syllable system
    speaker_vectors: the clips' speaker vectors, for a model that was trained with them
    """
    from local.std.clips import write_clips
    from local.std.hearing import hear
    from steps.chain.infer import load_model
    from steps.decoding.lattices import Decode

    write_clips(out, hear(load_model(model), data / "feats.scp", speaker_vectors, list(map(Decode.load, decodes))))


if __name__ == "__main__":
    listen.main()
