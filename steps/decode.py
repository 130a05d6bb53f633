#!/usr/bin/env python3
from pathlib import Path

from steps.acoustics.settings import FRAME_SECONDS, require_same_features
from steps.chain.model_folder import require_same_extractor
from steps.decoding.lattices import Decode
from steps.decoding.search import Beams, chain_search, gmm_search, require_same_tree
from steps.encoder.folder import network_inputs
from steps.split import Split, Utterances
from utils.datadir import FeatureData
from utils.errors import UserError
from utils.jobs import Jobs
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step


@step()
def decode(
    graphs: list[Path],
    data: FeatureData,
    model: Path,
    out: Output,
    *,
    speaker_vectors: Path | None = None,
    beam: float = 13.0,
    lattice_beam: float = 6.0,
    max_active: int = 3000,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Decode to lattices with a GMM or a chain model.

    graphs: several share one pass of the network, and each then gets a folder of its own name in OUT
    speaker_vectors: the data's speaker vectors, for a chain model that was trained with them
    """
    require_same_features(data, model)
    require_same_tree(graphs, model)
    if len({graph.name for graph in graphs}) < len(graphs):
        raise UserError("graphs that are decoded together need different folder names")
    subsampling = model / "frame_subsampling_factor"
    is_chain = subsampling.exists()
    frame_seconds = FRAME_SECONDS * (int(subsampling.read_text()) if is_chain else 1)
    utterances = Utterances.load(data)
    network_inputs(utterances.features, model)  # refuses missing features before any job starts
    split = Split.write(utterances, scratch(), nj, by_speaker=not is_chain)
    decodes = [Decode(out / g.name if len(graphs) > 1 else out, g, model, frame_seconds, split.nj) for g in graphs]
    for each in decodes:
        each.save()
    beams = Beams(beam, lattice_beam, max_active)
    if is_chain:
        require_same_extractor(speaker_vectors, model)
        script = chain_search(speaker_vectors, split, decodes, beams)
    else:
        script = gmm_search(data, model, split, decodes, beams)
    Jobs(cmd, out).run("decode", script, split.nj, mem="4G")


if __name__ == "__main__":
    decode.main()
