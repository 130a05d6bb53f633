"""Worker: turns the supervisions that Kaldi prints into numerators that training can read at random.

Writes OUT.arcs, the arcs of all utterances, and OUT.index, with lines of `utterance frames first-arc arcs`.
"""

import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from steps.chain.pytorch.lfmmi.graphs import Denominator
from steps.chain.pytorch.lfmmi.numerator import ARC, PhoneModel
from utils.arrays import Array
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import output_of, q

# OpenFst's compact acceptor. A final weight is an element with label -1.
ELEMENT = np.dtype([("label", "i4"), ("cost", "f4"), ("target", "i4")])
HEADER = struct.Struct("<iiQqqq")


def read_denominator(fst: Path) -> Denominator:
    lines = [line.split() for line in output_of(f"fstprint --acceptor --show_weight_one {q(fst)}").splitlines()]
    arcs = np.array([line for line in lines if len(line) == 4], dtype=np.float64).reshape(-1, 4)
    if not len(arcs):
        raise UserError(f"{fst} is empty")
    sources, targets, labels = arcs[:, :3].T.astype(np.int32, order="C")
    finals = np.zeros(max(sources.max(), targets.max()) + 1, np.float32)
    for state, cost in (line for line in lines if len(line) == 2):
        finals[int(state)] = np.exp(-float(cost))
    return Denominator(sources, targets, labels - 1, np.exp(-arcs[:, 3]).astype(np.float32), finals, int(sources[0]))


def _read_until(stream: BinaryIO, ending: bytes) -> bytes:
    content = b""
    while not content.endswith(ending) and (byte := stream.read(1)):
        content += byte
    return content


def read_acceptor(stream: BinaryIO) -> Array:
    """Reads one binary supervision, whose states are numbered in order of time, as a numerator."""
    _read_until(stream, b"<End2End> F")
    stream.read(4)
    for _ in ("the FST's type", "the arcs' type"):
        stream.read(struct.unpack("<i", stream.read(4))[0])
    *_, states, _ = HEADER.unpack(stream.read(HEADER.size))
    bounds = np.frombuffer(stream.read(4 * (states + 1)), np.uint32)
    elements = np.frombuffer(stream.read(ELEMENT.itemsize * int(bounds[-1])), ELEMENT)
    if not _read_until(stream, b"</Supervision> ").endswith(b"</Supervision> "):
        raise UserError("the archive of supervisions is cut short")
    sources = np.repeat(np.arange(states), np.diff(bounds))
    is_arc = elements["label"] > 0
    final_costs = np.zeros(states, np.float32)
    final_costs[sources[~is_arc]] = elements["cost"][~is_arc]
    sources, elements = sources[is_arc], elements[is_arc]
    # A frame's states end with the highest one that the frame before it reaches.
    reached = np.zeros(states, np.int64)
    reached[sources] = np.maximum.accumulate(elements["target"])
    last_states = [0]
    while last_states[-1] < sources[-1]:
        last_states.append(int(reached[last_states[-1]]))
    arcs = np.empty(len(sources), ARC)
    arcs["source"], arcs["target"] = sources, np.minimum(elements["target"], sources[-1] + 1)
    arcs["frame"], arcs["pdf"] = np.searchsorted(last_states, sources), elements["label"] - 1
    arcs["score"] = -elements["cost"] - final_costs[elements["target"]]
    return arcs


def read_supervisions(stream: BinaryIO) -> Iterator[tuple[str, Array]]:
    while key := _read_until(stream, b" "):
        yield key[:-1].decode(), read_acceptor(stream)


def write_numerators(denominator: Path, out: str) -> None:
    phone_model, lines, first = PhoneModel(read_denominator(denominator)), [], 0
    with Path(f"{out}.arcs").open("wb") as stream:
        for utterance, unweighted in read_supervisions(sys.stdin.buffer):
            arcs = phone_model.weigh(unweighted)
            stream.write(arcs.tobytes())
            lines.append(f"{utterance} {arcs['frame'][-1] + 1} {first} {len(arcs)}")
            first += len(arcs)
    write_lines(Path(f"{out}.index"), lines)
