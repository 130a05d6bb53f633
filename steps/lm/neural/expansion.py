"""Rescores lattices with an LM of unlimited history, by pushing the best histories forward through each state.

A state is copied once for each of its best few histories. Every other arc into it joins the copy whose last words
agree longest with its own, so no path is lost. Many lattices advance together, which lets the LM work in batches.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

EPSILON, END = "0", "</s>"
# Histories that end in this many equal words count as one.
MERGED_WORDS = 3


class Arc(NamedTuple):
    """A final weight is an arc with the word END and no target."""

    target: int | None
    word: str
    graph_cost: float
    acoustic_cost: float
    alignment: str


class History(NamedTuple):
    words: tuple[str, ...]
    state: Any


# Takes histories and the word after each, and returns what to add to each word's cost, and the LM's new states.
WordScorer = Callable[[Sequence[History], Sequence[str]], tuple[Sequence[float], Sequence[Any]]]


class Arrival(NamedTuple):
    cost: float
    history: History
    source: int
    arc: Arc


@dataclass
class TextLattice:
    """A compact lattice. The first state in `arcs` is the start."""

    key: str
    arcs: dict[int, list[Arc]] = field(default_factory=dict)

    def lines(self) -> Iterator[str]:
        yield self.key
        for state, arcs in self.arcs.items():
            for arc in arcs:
                ends = state if arc.target is None else f"{state} {arc.target} {arc.word}"
                yield f"{ends} {arc.graph_cost:.7g},{arc.acoustic_cost:.7g},{arc.alignment}"
        yield ""


def parse_lattices(lines: Iterable[str]) -> Iterator[TextLattice]:
    """Kaldi's text archive, in which a weight of zero is left out."""
    remaining = map(str.split, lines)
    for (key,) in filter(None, remaining):
        lattice = TextLattice(key)
        for fields in iter(lambda: next(remaining), []):
            graph, acoustic, alignment = (fields[-1] if len(fields) % 2 == 0 else "0,0,").split(",")
            target, word = (int(fields[1]), fields[2]) if len(fields) > 2 else (None, END)
            arc = Arc(target, word, float(graph), float(acoustic), alignment)
            lattice.arcs.setdefault(int(fields[0]), []).append(arc)
        yield lattice


class _Expansion:
    def __init__(self, lattice: TextLattice, start: History) -> None:
        self.lattice, self.result = lattice, TextLattice(lattice.key)
        self.unseen_arcs = Counter(arc.target for arcs in lattice.arcs.values() for arc in arcs)
        self.arrivals: dict[int, list[Arrival]] = defaultdict(list)
        # The arcs that are scored next, each with the cost and history of the copy that it leaves.
        self.departures: list[Arrival] = []
        self.ready: list[int] = []
        if lattice.arcs:
            self._leave(next(iter(lattice.arcs)), [(0.0, start)])

    def _leave(self, state: int, copies: list[tuple[float, History]]) -> None:
        arcs = self.lattice.arcs.get(state, [])
        for cost, history in copies:
            self.departures += [Arrival(cost, history, len(self.result.arcs), arc) for arc in arcs]
            self.result.arcs[len(self.result.arcs)] = []
        for arc in arcs:
            self.unseen_arcs[arc.target] -= 1
            if arc.target is not None and not self.unseen_arcs[arc.target]:
                self.ready.append(arc.target)

    def advance(self, scores: dict[tuple[int, str], tuple[float, History]], histories: int, scale: float) -> None:
        for cost, history, source, arc in self.departures:
            change, after = (0.0, history) if arc.word == EPSILON else scores[id(history), arc.word]
            changed = arc._replace(graph_cost=arc.graph_cost + change)
            if arc.target is None:
                self.result.arcs[source].append(changed)
            else:
                total = cost + changed.graph_cost + scale * arc.acoustic_cost
                self.arrivals[arc.target].append(Arrival(total, after, source, changed))
        ready, self.ready, self.departures = self.ready, [], []
        for state in ready:
            self._leave(state, self._merge(self.arrivals.pop(state), histories))

    def _merge(self, arrivals: list[Arrival], most: int) -> list[tuple[float, History]]:
        copies: list[tuple[float, History]] = []
        copy_by_ending: dict[tuple[str, ...], int] = {}
        for cost, history, source, arc in sorted(arrivals, key=lambda arrival: arrival.cost):
            endings = [history.words[-length:] for length in range(MERGED_WORDS, 0, -1)] + [()]
            if len(copies) < most and endings[0] not in copy_by_ending:
                for ending in endings:
                    copy_by_ending.setdefault(ending, len(self.result.arcs) + len(copies))
                copies.append((cost, history))
            target = next(copy_by_ending[ending] for ending in endings if ending in copy_by_ending)
            self.result.arcs[source].append(arc._replace(target=target))
        return copies


def rescore_lattices(
    lattices: Sequence[TextLattice], scorer: WordScorer, start: History, histories: int, acoustic_scale: float
) -> list[TextLattice]:
    expansions = [_Expansion(lattice, start) for lattice in lattices]
    while active := [expansion for expansion in expansions if expansion.departures]:
        departures = (departure for expansion in active for departure in expansion.departures)
        asked = {(id(d.history), d.arc.word): d.history for d in departures if d.arc.word != EPSILON}
        changes, states = scorer(list(asked.values()), [word for _, word in asked]) if asked else ([], [])
        scores = {
            key: (change, History((*history.words, key[1]), state))
            for (key, history), change, state in zip(asked.items(), changes, states, strict=True)
        }
        for expansion in active:
            expansion.advance(scores, histories, acoustic_scale)
    return [expansion.result for expansion in expansions]
