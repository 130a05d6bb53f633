"""Searches a graph with a chain model's outputs, as latgen-faster-mapped does. Kaldi determinises the lattices."""

import re
import struct
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from steps.decoding import viterbi
from steps.decoding.beams import Beams
from steps.decoding.lattices import CHAIN_ACOUSTIC_FACTOR, Decode
from steps.decoding.viterbi import FINAL, FULL, INPUT, NO_FRAME, OUTPUT, WEIGHT
from utils.arrays import Floats, Ints
from utils.environment import program_environment
from utils.errors import UserError
from utils.jobs import first_cause, output_of, q

FST_MAGIC = b"\xd6\xfd\xb2\x7e"
# After the type names: version 2 (not aligned), no symbol tables, the properties, then start, states and arcs.
_CONST_HEADER = re.compile(FST_MAGIC + rb"\x05\0\0\0const\x08\0\0\0standard\x02\0\0\0\0\0\0\0.{8}(.{24})", re.DOTALL)
_LATTICE_HEADER = FST_MAGIC + b"\x06\0\0\0vector\x08\0\0\0lattice4" + struct.pack("<iiQ", 2, 0, 3)
HISTOGRAM_BINS = 1024
FIRST_ROOM = 1 << 22


@dataclass(frozen=True)
class Graph:
    """HCLG.fst's tables, with the arcs in the search's order, and each transition-id's pdf. Threads may share one."""

    start: int
    states: Ints
    arcs: Ints
    pdfs: Ints

    @classmethod
    def load(cls, graph: Path, model: Path) -> Graph:
        path = graph / "HCLG.fst"
        with path.open("rb") as stream:
            if not (header := _CONST_HEADER.match(stream.read(128))):
                raise UserError(f"{path} is not a plain const FST: convert it with fstconvert --fst_type=const")
            start, state_count, arc_count = struct.unpack("<qqq", header[1])
            if path.stat().st_size != header.end() + 20 * state_count + 16 * arc_count:
                raise UserError(f"{path} is cut short or damaged")
            stream.seek(header.end())
            states = np.fromfile(stream, np.uint32, 5 * state_count).reshape(-1, 5)
            arcs = np.fromfile(stream, np.uint32, 4 * arc_count).reshape(-1, 4)
        viterbi.sort_arcs(states, arcs, arcs.view(np.float32))
        ids = " ".join(map(str, range(1, arcs[:, INPUT].max() + 1)))
        pdfs = output_of(f"ali-to-pdf {q(model / 'final.mdl')} ark:- ark,t:-", f"0 {ids}\n")
        return cls(start, states, arcs, np.array(pdfs.split(), np.uint32))

    @property
    def weights(self) -> Floats:
        return self.arcs.view(np.float32)


class BeamSearch:
    """Each thread needs its own, since it keeps its tables from one search to the next."""

    def __init__(self, beams: Beams) -> None:
        self.beams = beams
        self._make_room(FIRST_ROOM)
        # By state: its token, and its nodes at even and at odd times. It is all zeros between searches.
        self.numbers = np.zeros((3, 0), np.uint32)

    def _make_room(self, tokens: int) -> None:
        """Memory that is never touched costs nothing."""
        self.tokens, self.costs = np.empty(tokens, np.uint32), np.empty(tokens, np.float32)
        self.stack, self.remaining = np.empty(tokens // 8, np.uint32), np.empty(tokens // 16, np.float32)
        self.links = np.empty((tokens // 16, 4), np.int64)

    def lattice(self, graph: Graph, key: str, outputs: Floats) -> bytes:
        """An entry of an archive of state-level lattices. It is empty if there are no frames, or no path so long."""
        if not len(outputs):
            return b""
        outputs = np.ascontiguousarray(outputs, np.float32)
        if outputs.shape[1] <= graph.pdfs.max() or not np.isfinite(outputs).all():
            raise UserError(f"the network's outputs for {key} are not finite, or too few for the graph")
        if self.numbers.shape[1] < len(graph.states):
            self.numbers = np.zeros((3, len(graph.states)), np.uint32)
        while (found := self._search(graph, outputs)) is None:
            self._make_room(2 * len(self.tokens))
            self.numbers[:] = 0
        return found and key.encode() + b" " + found

    def _search(self, graph: Graph, outputs: Floats) -> bytes | None:
        """None if there was no room."""
        firsts, cutoffs = np.empty(len(outputs) + 2, np.int64), np.empty(len(outputs) + 1, np.float32)
        trellis = self.tokens, self.costs, firsts, cutoffs
        tables = graph.states, graph.arcs, graph.weights, graph.pdfs, outputs, outputs.max(axis=1)
        pruning = float(self.beams.beam), self.beams.max_active, np.empty(HISTOGRAM_BINS, np.uint32)
        reached = viterbi.forward(*tables, graph.start, *pruning, *trellis, self.numbers[0], self.stack)
        if reached == FULL:
            return None
        found, last = b"", slice(*firsts[reached : reached + 2])
        if last.start < last.stop:
            final_costs = graph.states[self.tokens[last], FINAL].view(np.float32)
            if np.isinf(final_costs).all():
                # As with --allow-partial.
                final_costs = np.zeros_like(final_costs)
            limit = float((self.costs[last] + final_costs).min() + self.beams.lattice_beam)
            work = self.numbers[1:], self.stack, self.remaining, self.links
            if (count := viterbi.backward(*tables, *trellis, final_costs, limit, *work)) == FULL:
                return None
            found = _serialise(graph, self.links[:count], int(self.numbers[1, graph.start]), final_costs, outputs)
        # Of a large graph, a search visits few states.
        self.numbers[:, self.tokens[1 : last.stop] if 20 * last.stop < self.numbers.shape[1] else slice(None)] = 0
        return found


def _serialise(graph: Graph, links: Ints, start: int, final_costs: Floats, outputs: Floats) -> bytes:
    """OpenFst's vector format: each state's two final costs and 64-bit arc count, then five fields for each arc."""
    is_final, state_count = links[:, 1] == 0, int(links[:, 0].max())
    endings, links = links[is_final], links[~is_final]
    source, target, arc, frame = (links[np.argsort(links[:, 0], kind="stable")] - [1, 1, 0, 0]).T
    states = np.zeros((state_count, 4), np.uint32)
    states.view(np.float32)[:, :2] = np.inf
    states.view(np.float32)[endings[:, 0] - 1, :2] = np.outer(final_costs[endings[:, 2]], [1, 0])
    states[:, 2] = counts = np.bincount(source, minlength=state_count)
    arcs = np.zeros((len(arc), 5), np.uint32)
    arcs[:, :3], arcs[:, 4] = graph.arcs[arc][:, [INPUT, OUTPUT, WEIGHT]], target
    emits = frame != NO_FRAME
    arcs.view(np.float32)[emits, 3] = -outputs[frame[emits], graph.pdfs[arcs[emits, 0]]]
    body = np.insert(arcs.ravel(), np.repeat(5 * (np.cumsum(counts) - counts), 4), states.ravel())
    return _LATTICE_HEADER + struct.pack("<qqq", start - 1, state_count, len(arcs)) + body.tobytes()


def _store_script(decode: Decode, beams: Beams) -> str:
    """A filter that determinises state-level lattices, and stores them."""
    return f"""lattice-determinize-phone-pruned --beam={beams.lattice_beam} {q(decode.model)}/final.mdl ark:- ark:- |
      lattice-scale --acoustic-scale={CHAIN_ACOUSTIC_FACTOR} ark:- ark:- | {decode.write()}"""


def write_lattices(
    outputs: Iterable[tuple[str, Floats]], graphs: Mapping[Decode, Graph], beams: Beams, job: int = 1
) -> list[str]:
    """Search each utterance's outputs in every graph, and write lat.JOB.gz. Returns those that lack a lattice."""
    search, failed = BeamSearch(beams), []
    with TemporaryFile("w+", errors="replace") as log:
        with suppress(BrokenPipeError), ExitStack() as running:
            scripts = (f"JOB={job}; {_store_script(decode, beams)}" for decode in graphs)
            commands, env = (["bash", "-o", "pipefail", "-c", script] for script in scripts), program_environment()
            started = (subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log, env=env) for command in commands)
            stores = [running.enter_context(store) for store in started]
            for key, matrix in outputs:
                for graph, store in zip(graphs.values(), stores, strict=True):
                    assert store.stdin
                    if not store.stdin.write(search.lattice(graph, key, matrix)):
                        failed.append(key)
        if any(store.returncode for store in stores):
            log.seek(0)
            raise UserError(f"the lattices could not be determinised and stored: {first_cause(log.read())}")
    return failed


def load_kernels() -> None:
    """Compile the loops if need be, and load them, which threads must not do at the same time."""
    loop = Graph(0, np.array([[0, 0, 1, 0, 0]], np.uint32), np.array([[1, 0, 0, 0]], np.uint32), np.zeros(2, np.uint32))
    viterbi.sort_arcs(loop.states, loop.arcs, loop.weights)
    BeamSearch(Beams(1, 1, 100)).lattice(loop, "loop", np.zeros((1, 1), np.float32))
