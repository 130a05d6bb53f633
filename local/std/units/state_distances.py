"""The HMM states that transcripts and queries are expanded to, and the Bhattacharyya distances between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from local.search.index.transitions import speech_phones
from local.std.units.demiphones_and_sps import ABSENT, BASE_PHONES_FILE, SCHEME_FILE, STATES_PER_UNIT, in_context
from steps.gmm.model.parameters import Mixtures, read_mixtures, read_pdf_table
from steps.lang.formats.symbols import NON_SPEECH_PHONES, SILENCE_PHONE, read_phones
from utils.arrays import Floats, Ints, save_arrays
from utils.files import read_versioned, write_versioned
from utils.kernel import kernel

STATES_FORMAT = 1
STATES_FILE = "states.json"
TRIPHONE_STATES = 3
KEPT_CONTEXTS = 4096


@dataclass
class StateModel:
    """`pdfs` has a phone's states by left neighbour, phone and right neighbour, with phone 0 for a pause.

    `units` has the states of each unit of a demiphone or SPS system, whose recogniser puts out those and no phones.
    """

    phones: list[str]
    units: dict[str, list[int]]
    pdfs: Ints
    distances: Floats

    @classmethod
    def from_gmm(cls, model: Path) -> StateModel:
        numbers, speech, units = read_phones(model), speech_phones(model), dict[str, list[int]]()
        if (model / SCHEME_FILE).exists():
            phones = (model / BASE_PHONES_FILE).read_text(encoding="utf-8").split()
            of_unit = read_pdf_table(model, list(numbers.values()), 1, STATES_PER_UNIT)
            scheme = np.load(model / SCHEME_FILE)
            units = {name: of_unit[numbers[name] - 1].tolist() for name in speech}
            pdfs = np.where(scheme[..., None] == ABSENT, ABSENT, of_unit[scheme]).reshape(*scheme.shape[:3], -1)
        else:
            phones = ["<eps>", *speech]
            pdfs = read_pdf_table(model, [numbers[name] for name in (SILENCE_PHONE, *speech)], 3, TRIPHONE_STATES)
        pdfs[:, 0] = ABSENT
        return cls(phones, units, pdfs.astype(np.int16), bhattacharyya(read_mixtures(model)))

    def save(self, folder: Path) -> None:
        write_versioned(folder / STATES_FILE, STATES_FORMAT, {"phones": self.phones, "units": self.units})
        save_arrays(folder, {"state_pdfs": self.pdfs, "state_distances": self.distances})

    @classmethod
    def load(cls, folder: Path) -> StateModel:
        content = read_versioned(folder / STATES_FILE, STATES_FORMAT)
        pdfs, distances = (np.asarray(np.load(folder / f"state_{n}.npy", mmap_mode="r")) for n in ("pdfs", "distances"))
        return cls(content["phones"], content["units"], pdfs, distances)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.phones, range(len(self.phones)), strict=True)) | dict.fromkeys(NON_SPEECH_PHONES, 0)

    def expand(self, phones: Ints) -> tuple[Ints, Ints]:
        """A transcript's states, without its pauses, and the place of each one's phone in it."""
        rows = in_context(self.pdfs, phones)
        return rows[rows != ABSENT], np.nonzero(rows != ABSENT)[0].astype(np.int32)

    def query_distances(self, phones: Sequence[int]) -> Floats:
        """From each state of a query to every state. What lies beyond its ends is unknown, so any neighbour will do."""
        contexts = zip([None, *phones], phones, [*phones[1:], None], strict=False)
        rows = [row for context in contexts for row in self._distances_in_context(*context)]
        return np.array(rows, np.float32).reshape(len(rows), len(self.distances))

    @cached_property
    def _distances_in_context(self) -> Callable[[int | None, int, int | None], list[Floats]]:
        @lru_cache(KEPT_CONTEXTS)
        def rows(left: int | None, phone: int, right: int | None) -> list[Floats]:
            pdfs = self.pdfs[slice(None) if left is None else left, phone, slice(None) if right is None else right]
            states = (column for column in pdfs.reshape(-1, self.pdfs.shape[3]).T if column.min() != ABSENT)
            return [self.distances[np.unique(each)].min(axis=0) for each in states]

        return rows


def bhattacharyya(mixtures: Mixtures) -> Floats:
    """Between two states, the least distance between a component of one and a component of the other."""
    # The distance doesn't depend on a dimension's scale, and this one keeps the products of variances within range.
    scale = np.exp(np.log(mixtures.variances).mean(axis=0))
    means, variances = (
        np.ascontiguousarray(x.T, float) for x in (mixtures.means / scale**0.5, mixtures.variances / scale)
    )
    own, table = np.log(2 * variances).sum(axis=0) / 4, np.zeros((len(mixtures.offsets) - 1,) * 2, np.float32)
    for pdf, (first, stop) in enumerate(zip(mixtures.offsets[:-2], mixtures.offsets[1:-1], strict=True)):
        spread, product = np.zeros((stop - first, len(own) - stop)), np.ones((stop - first, len(own) - stop))
        _compare_with_later(means, variances, int(first), int(stop), spread, product)
        pairs = spread / 4 + np.log(product) / 2 - own[first:stop, None] - own[stop:]
        table[pdf, pdf + 1 :] = np.minimum.reduceat(pairs.min(axis=0), mixtures.offsets[pdf + 1 : -1] - stop)
    return (table + table.T).clip(min=0).astype(np.float32)


@kernel
def _compare_with_later(
    means: Floats, variances: Floats, first: int, stop: int, spreads: Floats, products: Floats
) -> None:
    for component in range(first, stop):
        spread, product = spreads[component - first], products[component - first]
        for dimension in range(len(means)):
            mean, variance = means[dimension, component], variances[dimension, component]
            other_means, other_variances = means[dimension, stop:], variances[dimension, stop:]
            for other in range(len(spread)):
                both, gap = variance + other_variances[other], mean - other_means[other]
                spread[other] += gap * gap / both
                product[other] *= both
