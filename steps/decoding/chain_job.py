"""One job of steps/decode.py with a chain model."""

from pathlib import Path

from steps.chain.model.outputs import stored_outputs
from steps.decoding.beam_search import Graph, write_lattices
from steps.decoding.beams import Beams
from steps.decoding.lattices import Decode
from utils.cli import run_command


def chain_job(
    outputs: Path, feats_scp: Path, job: int, decodes: list[Path], *, beam: float, lattice_beam: float, max_active: int
) -> None:
    """Write lat.JOB.gz in decode folders that share their model."""
    graphs = {decode: Graph.load(decode.graph, decode.model) for decode in map(Decode.load, decodes)}
    matrices = stored_outputs(outputs, next(iter(graphs)).model, feats_scp)
    for key in write_lattices(matrices, graphs, Beams(beam, lattice_beam, max_active), job):
        print(f"WARNING: {key} gets no lattice: it is empty, or every path ends before it does")


if __name__ == "__main__":
    run_command(chain_job)
