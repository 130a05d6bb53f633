"""What search needs of an acoustic model: its phones and transition-ids."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steps.lang.formats.symbols import NON_SPEECH_PHONES, read_phones
from utils.arrays import Ints
from utils.jobs import output_of, q

_STATE = re.compile(r"phone = (\S+) hmm-state = (\d+) (?:forward-)?pdf = (\d+)(?: self-loop-pdf = (\d+))?")


class Transitions(NamedTuple):
    """By transition-id. In Kaldi's alignments a phone begins with the transition out of its first state."""

    phone: Ints
    pdf: Ints
    begins_phone: Ints


def speech_phones(model: Path) -> dict[str, int]:
    """Numbered from 1, since 0 stands for silence and noise."""
    names = [phone for phone in read_phones(model) if phone not in NON_SPEECH_PHONES]
    return {phone: number for number, phone in enumerate(names, 1)}


def read_transitions(model: Path, phones: dict[str, int]) -> Transitions:
    rows = [(0, 0, 0)]
    for line in output_of(f"show-transitions {q(model)}/phones.txt {q(model)}/final.mdl").splitlines():
        if found := _STATE.search(line):
            name, state, pdf, loop_pdf = found.groups()
        elif "Transition-id" in line:
            is_loop = line.endswith("[self-loop]")
            rows.append((phones.get(name, 0), int((is_loop and loop_pdf) or pdf), state == "0" and not is_loop))
    return Transitions(*np.array(rows, np.int32).T)
