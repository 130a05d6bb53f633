"""One job of steps/decode.py with a chain model."""

import subprocess
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

from steps.decoding.decoder import Decoder, Graph
from steps.decoding.lattices import Decode
from steps.decoding.search import Beams, store_chain_lattices
from steps.decoding.viterbi import Floats
from utils.cli import run_command
from utils.errors import UserError
lazy from steps.chain.infer import load_model


def write_lattices(outputs: Iterable[tuple[str, Floats]], decodes: Sequence[Decode], beams: Beams, job: int) -> None:
    """The network's outputs are too large to store, so each utterance's go through every graph at once."""
    graphs, decoder = [Graph.load(decode.graph, decode.model) for decode in decodes], Decoder(beams)
    commands = (["bash", "-o", "pipefail", "-c", f"JOB={job}; {store_chain_lattices(d, beams)}"] for d in decodes)
    with ExitStack() as running:
        stores = [running.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE)) for command in commands]
        for key, matrix in outputs:
            for graph, store in zip(graphs, stores, strict=True):
                assert store.stdin
                if not store.stdin.write(decoder.lattice(graph, key, matrix)):
                    print(f"WARNING: {key} gets no lattice: it is empty, or every path ends before it does", flush=True)
    if any(store.returncode for store in stores):
        raise UserError("the lattices could not be determinised and stored")


def chain_job(
    feats_scp: Path,
    job: int,
    decodes: list[Path],
    *,
    beam: float,
    lattice_beam: float,
    max_active: int,
    speaker_vectors: Path | None = None,
) -> None:
    """Write lat.JOB.gz in decode folders that share their model."""
    loaded = [Decode.load(folder) for folder in decodes]
    outputs = load_model(loaded[0].model).outputs_of(feats_scp, speaker_vectors)
    write_lattices(outputs, loaded, Beams(beam, lattice_beam, max_active), job)


if __name__ == "__main__":
    run_command(chain_job)
