"""How lattices are made, as a tree of decoding, rescoring and fusion.

Each step that writes lattices adds its node, in recogniser.json beside them. So the lattices that a recipe scores say
how to make others like them, and that is what an exported model runs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from steps.decoding.beams import Beams
from steps.decoding.lattices import Weights
from utils.description import read_description, write_description
from utils.errors import UserError

RECOGNISER_FILE, RECOGNISER_FORMAT = "recogniser.json", 1


@dataclass(frozen=True)
class Decoding:
    """`network` is a chain model's folder, which says what features it reads."""

    network: Path
    graph: Path
    beams: Beams


@dataclass(frozen=True)
class NgramRescoring:
    source: Recogniser
    graph_lm: Path
    full_lm: Path


@dataclass(frozen=True)
class NeuralMixture:
    """The options of steps/lm/rescore_neural.py."""

    weight: float | None = None
    context_weight: float = 0.6
    beam: float = 6.0
    histories: int = 3


@dataclass(frozen=True)
class NeuralRescoring:
    source: Recogniser
    neural_lm: Path
    mixture: NeuralMixture


@dataclass(frozen=True)
class Tuned:
    """Lattices with the weights that they are read with."""

    source: Recogniser
    weights: Weights


@dataclass(frozen=True)
class Fusion:
    systems: tuple[Tuned, ...]


type Recogniser = Decoding | NgramRescoring | NeuralRescoring | Fusion


def decodings(recogniser: Recogniser | Tuned) -> Iterator[Decoding]:
    """The tree's leaves."""
    match recogniser:
        case Decoding():
            yield recogniser
        case Fusion(systems):
            for system in systems:
                yield from decodings(system)
        case _:
            yield from decodings(recogniser.source)


def write_recogniser(folder: Path, description: object) -> None:
    write_description(folder / RECOGNISER_FILE, RECOGNISER_FORMAT, description)


def extend_recogniser(out: Path, sources: list[Path], node: Callable[..., object]) -> None:
    """Describe `out` as a node over its sources. Lattices of a GMM, or from elsewhere, have no description."""
    paths = [folder / RECOGNISER_FILE for folder in sources]
    if all(path.exists() for path in paths):
        write_recogniser(out, node(*(read_description(path, RECOGNISER_FORMAT, Recogniser) for path in paths)))


def read_recogniser[Node](folder: Path, wanted: type[Node]) -> Node:
    if not (folder / RECOGNISER_FILE).exists():
        raise UserError(f"{folder} does not say how its lattices were made: run the recipe again from --stage 7")
    node: Node = read_description(folder / RECOGNISER_FILE, RECOGNISER_FORMAT, wanted)
    return node
