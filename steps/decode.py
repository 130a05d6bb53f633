#!/usr/bin/env python3
from collections.abc import Sequence
from pathlib import Path

from steps.acoustics.settings import FRAME_SECONDS, require_same_features
from steps.chain.forward import UseGpu, require_outputs_of, store_outputs
from steps.data.split import Split, Utterances
from steps.decoding.beams import Beams, require_same_tree
from steps.decoding.lattices import Decode
from steps.decoding.recogniser import Decoding, write_recogniser
from steps.gmm.model import frontend
from utils.datadir import FeatureData
from utils.errors import UserError
from utils.jobs import Jobs, q
from utils.python_job import JOB, python_job
from utils.step import LOCAL, Cmd, JobCount, Output, scratch, step
lazy from steps.chain.model.outputs import stored_outputs
lazy from steps.decoding.beam_search import Graph, write_lattices

GMM_ACOUSTIC_SCALE = 0.08
FIRST_PASS = "--beam=9 --max-active=1000"


def gmm_search(data: Path, model: Path, split: Split, decodes: Sequence[Decode], beams: Beams) -> str:
    """An adaptive model takes its speaker transforms from a quick first pass through the first graph."""
    options, feats = f"--acoustic-scale={GMM_ACOUSTIC_SCALE} --allow-partial=true", split / "feats"
    script = f"{frontend.unadapted_features(data, model, split)} >{feats}\n"
    if frontend.is_adaptive(model):
        script += f"""
            gmm-decode-faster {options} {FIRST_PASS} {frontend.unadapted_model(model)} {q(decodes[0].graph)}/HCLG.fst \\
              ark:{feats} ark:/dev/null ark:- | {frontend.estimate_transforms(model, split, feats)}
            {frontend.adapt(split)} <{feats} >{split / "adapted"}
            mv {split / "adapted"} {feats}
        """
    for decode in decodes:
        script += f"""gmm-latgen-faster {options} {beams.for_kaldi()} {q(model)}/final.mdl {q(decode.graph)}/HCLG.fst \\
            ark:{feats} ark:- | {decode.write()}\n"""
    return script


def chain_search(
    outputs: Path, feats_scp: Path, job: int, decodes: list[Path], *, beam: float, lattice_beam: float, max_active: int
) -> None:
    """Write lat.JOB.gz in decode folders that share their model."""
    graphs = {decode: Graph.load(decode.graph, decode.model) for decode in map(Decode.load, decodes)}
    matrices = stored_outputs(outputs, next(iter(graphs)).model, feats_scp)
    for key in write_lattices(matrices, graphs, Beams(beam, lattice_beam, max_active), job):
        print(f"WARNING: {key} gets no lattice: it is empty, or every path ends before it does")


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
    if outputs:
        folders = [each.folder for each in decodes]
        script = python_job(chain_search, outputs, split.folder / JOB / "feats.scp", JOB, folders, **vars(beams))
    else:
        script = gmm_search(data, model, split, decodes, beams)
    jobs.run("decode", script, split.nj, mem="4G")


if __name__ == "__main__":
    decode.main()
