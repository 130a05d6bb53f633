"""Demiphones and sub-phonetic segments (SPS): units shorter than a phone, which carry their context in their names.

Phones are numbered from 1, and 0 is a pause. A scheme is a table: by left neighbour, phone and right neighbour, the
phone's units in order, with ABSENT in the places that it does not use.
"""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from steps.lang.formats.symbols import NON_SPEECH_PHONES
from steps.lexicon.ipa import SOUNDS, segments
from utils.arrays import Ints

SubphoneKind = Literal["demiphone", "sps"]

ABSENT = -1
PAUSE_UNIT, UNKNOWN_UNIT = 0, 1
STATES_PER_UNIT = 2
# A context that is seen less often shares one unit with the phone's other rare ones.
MIN_OCCURRENCES = 15
SCHEME_FILE, BASE_PHONES_FILE = "scheme.npy", "base_phones.txt"


class Scheme(NamedTuple):
    names: list[str]
    units: Ints


def in_context(table: Ints, phones: Ints) -> Ints:
    """A table's row for each phone, with a pause before and after them all."""
    padded = np.pad(phones, 1)
    return table[padded[:-2], phones, padded[2:]].astype(np.int32)


def is_plosive(phone: str) -> bool:
    sounds = segments(phone)
    return bool(sounds) and SOUNDS[sounds[0][0]].manner in ("stop", "affricate")


def make_scheme(kind: SubphoneKind, phones: Sequence[str], utterances: Iterable[Ints]) -> Scheme:
    """The units that these utterances can train. `phones` begins with the pause's name."""
    size, names = len(phones), list(NON_SPEECH_PHONES)
    pairs = np.zeros((size, size), np.int64)
    for ids in utterances:
        np.add.at(pairs, (np.append(0, ids), np.append(ids, 0)), 1)
    pairs[0, 0] = 0

    def new_unit(name: str) -> int:
        names.append(name)
        return len(names) - 1

    def by_neighbour(phone: int, counts: Ints, name: str) -> Ints:
        """A context that was never seen backs off to the rare ones' unit, or else to the commonest."""
        is_common, units = counts >= MIN_OCCURRENCES, np.full(size, UNKNOWN_UNIT, np.int32)
        for neighbour in np.flatnonzero(is_common).tolist():
            units[neighbour] = new_unit(name.format(phones[phone], phones[neighbour]))
        rare = counts[~is_common].sum()
        has_own = rare >= MIN_OCCURRENCES or (rare and not is_common.any())
        units[~is_common] = new_unit(name.format(phones[phone], "*")) if has_own else units[counts.argmax()]
        return units

    table = np.full((size, size, size, 2 if kind == "demiphone" else 4), ABSENT, np.int32)
    for phone in range(1, size):
        table[:, phone, :, 0] = by_neighbour(phone, pairs[:, phone], "{1}<{0}")[:, None]
        if kind == "demiphone":
            table[:, phone, :, 1] = by_neighbour(phone, pairs[phone], "{0}>{1}")
        elif not pairs[phone].any():
            table[:, phone, :, 2] = UNKNOWN_UNIT
        else:
            table[:, phone, :, 1] = new_unit(f"{phones[phone]}=closure") if is_plosive(phones[phone]) else ABSENT
            table[:, phone, :, 2] = new_unit(f"{phones[phone]}=steady")
    if kind == "sps":
        table[:, 1:, 0, 3] = by_neighbour(0, pairs[:, 0], "{1}<{0}")[1:]
    table[:, 0, :, 0] = PAUSE_UNIT
    return Scheme(names, table)


def rewrite(scheme: Scheme, phones: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """An utterance's units, and the state of each frame if every phone shares its frames evenly among its states."""
    rows = in_context(scheme.units, phones)
    units, counts = rows[rows != ABSENT], STATES_PER_UNIT * (rows != ABSENT).sum(axis=1)
    owner = np.repeat(np.arange(len(phones)), lengths)
    share = (np.arange(len(owner)) + 0.5 - (np.cumsum(lengths) - lengths)[owner]) / lengths[owner]
    position = (np.cumsum(counts) - counts)[owner] + (share * counts[owner]).astype(np.int32)
    return units, STATES_PER_UNIT * units[position // STATES_PER_UNIT] + position % STATES_PER_UNIT
