"""What search needs of an acoustic model: its transition-ids, and the pdfs of each phone in context."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from utils.errors import UserError
from utils.jobs import output_of, q

PDF_CLASS = -1
_STATE = re.compile(r"phone = (\S+) hmm-state = (\d+) (?:forward-)?pdf = (\d+)(?: self-loop-pdf = (\d+))?")


class Transitions(NamedTuple):
    """By transition-id. In Kaldi's alignments a phone begins with the transition out of its first state."""

    phone: NDArray[np.int32]
    pdf: NDArray[np.int32]
    begins_phone: NDArray[np.int32]


def read_transitions(model: Path, phones: dict[str, int]) -> Transitions:
    rows = [(0, 0, 0)]
    for line in output_of(f"show-transitions {q(model)}/phones.txt {q(model)}/final.mdl").splitlines():
        if found := _STATE.search(line):
            name, state, pdf, loop_pdf = found.groups()
        elif "Transition-id" in line:
            is_loop = line.endswith("[self-loop]")
            rows.append((phones.get(name, 0), int((is_loop and loop_pdf) or pdf), state == "0" and not is_loop))
    return Transitions(*np.array(rows, np.int32).T)


def read_biphone_pdfs(model: Path, phone_count: int) -> NDArray[np.int32]:
    """By left phone (0 at the start), phone, and whether the frame is not the phone's first; -1 where none."""
    tokens = iter(output_of(f"copy-tree --binary=false {q(model)}/tree -").split())
    if [next(tokens) for _ in range(4)] != ["ContextDependency", "2", "1", "ToPdf"]:
        raise UserError(f"{model} is not a chain model with a left-biphone tree")
    tree, phones = _parse_node(tokens), range(phone_count)
    table = [[[tree({0: left, 1: phone, PDF_CLASS: k}) for k in (0, 1)] for phone in phones] for left in phones]
    return np.array(table, np.int32)


def _parse_node(tokens: Iterator[str]) -> Callable[[dict[int, int]], int]:
    """A node of Kaldi's EventMap is a constant, a table, a yes-or-no split, or nothing."""
    kind = next(token for token in tokens if token not in ("(", ")", "{", "}"))
    if kind in ("NULL", "CE"):
        pdf = int(next(tokens)) if kind == "CE" else -1
        return lambda _: pdf
    key, size = int(next(tokens)), next(tokens)
    if kind == "TE":
        table = dict(enumerate([_parse_node(tokens) for _ in range(int(size))]))
        return lambda event: table[event[key]](event) if event[key] in table else -1
    members = {int(token) for token in iter(tokens.__next__, "]")}
    yes, no = _parse_node(tokens), _parse_node(tokens)
    return lambda event: (yes if event[key] in members else no)(event)
