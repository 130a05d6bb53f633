#!/usr/bin/env python3
from pathlib import Path

from steps.acoustics.settings import FRAME_SECONDS, require_same_features
from steps.chain.forward import UseGpu, require_outputs_of, store_outputs
from steps.data.split import Split, Utterances
from steps.decoding.beams import Beams, chain_search, gmm_search, require_same_tree
from steps.decoding.lattices import Decode
from steps.decoding.recogniser import Decoding, write_recogniser
from utils.datadir import FeatureData
from utils.errors import UserError
from utils.jobs import Jobs
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step


@step(version=2)
def decode(
    graphs: list[Path],
    data: FeatureData,
    model: Path,
    out: Output,
    *,
    outputs: Path | None = None,
    speaker_vectors: Path | None = None,
    beam: float = 13.0,
    lattice_beam: float = 6.0,
    max_active: int = 3000,
    use_gpu: UseGpu = False,
    nj: JobCount = None,
    cmd: Cmd = LOCAL,
) -> None:
    """Decode to lattices with a GMM or a chain model.

    graphs: several share one pass of the network, and each then gets a folder of its own name in OUT
    outputs: a chain model's pass over the data or its pool, from steps/chain/forward.py, which saves making one
    speaker_vectors: for making it, with a model that was trained with them
    use_gpu: for making it
    """
    require_same_features(data, model)
    require_same_tree(graphs, model)
    if len({graph.name for graph in graphs}) < len(graphs):
        raise UserError("graphs that are decoded together need different folder names")
    subsampling = model / "frame_subsampling_factor"
    is_chain = subsampling.exists()
    frame_seconds = FRAME_SECONDS * (int(subsampling.read_text()) if is_chain else 1)
    utterances = Utterances.load(data)
    split = Split.write(utterances, scratch(), nj, by_speaker=not is_chain)
    beams, jobs = Beams(beam, lattice_beam, max_active), Jobs(cmd, out)
    if outputs:
        require_outputs_of(data, model, outputs)
    elif is_chain:
        outputs = store_outputs(data, model, scratch() / "outputs", speaker_vectors, False, use_gpu, nj, jobs)
    decodes = [Decode(out / g.name if len(graphs) > 1 else out, g, model, frame_seconds, split.nj) for g in graphs]
    for each in decodes:
        each.save()
        if is_chain:
            write_recogniser(each.folder, Decoding(model, each.graph, beams))
    script = chain_search(outputs, split, decodes, beams) if outputs else gmm_search(data, model, split, decodes, beams)
    jobs.run("decode", script, split.nj, mem="4G")


if __name__ == "__main__":
    decode.main()
