"""What continuous DP searches: one transcript of every utterance, as phones and as states."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from local.search.index.confusion_network import CODE_BITS, CODE_MASK, MAX_SYMBOLS
from local.search.index.store import Index
from local.std.matching.continuous_dp import BestMatches, Sequences, edit_cdp, state_cdp
from local.std.units.state_distances import StateModel
from local.std.units.transcripts import PhoneTranscript
from steps.acoustics.settings import FRAME_SECONDS
from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from utils.arrays import Array, StoredArrays, save_arrays
from utils.datadir import read_durations
from utils.drafts import final_path
from utils.errors import UserError
from utils.files import read_versioned, write_versioned

STATE_INDEX_FORMAT = 1
MANIFEST = "state_index.json"
# Every index counts time in the network's frames, whatever recogniser it comes from.
SHIFT = FRAME_SECONDS * SUBSAMPLING
LEVELS = ("states", "phones")


@dataclass
class StateIndex:
    """Utterances are in the order of their ids. A demiphone or SPS recogniser's index has no phones."""

    model: StateModel
    states: Sequences
    phones: Sequences

    @classmethod
    def build(cls, data: Path, transcripts: Mapping[str, PhoneTranscript], model: StateModel) -> StateIndex:
        utterances = sorted(read_durations(data))
        if strangers := transcripts.keys() - set(utterances):
            raise UserError(f"the decode is of other audio: {data} lacks {min(strangers)}")
        # A pause ends each utterance, so that none is another's context.
        ordered = [transcripts.get(utterance, PhoneTranscript()) for utterance in utterances]
        names = [name for each in ordered for name in (*each.phones, "<eps>")]
        owners = np.repeat(np.arange(len(ordered)), [len(each.phones) + 1 for each in ordered])
        starts = np.rint(np.concatenate([(0, *each.ends) for each in ordered]) / SHIFT)
        ends = np.maximum(np.roll(starts, -1), starts + 1)
        if unknown := set(names) - model.numbers.keys() - model.units.keys():
            raise UserError(f"the transcripts have phones that the states lack, such as {min(unknown)}")
        if not model.units.keys().isdisjoint(names):
            of_units = [model.units.get(name, ()) for name in names]
            places = np.repeat(np.arange(len(names)), list(map(len, of_units)))
            states = np.array([state for each in of_units for state in each])
            packed = Sequences.pack(states, owners[places], starts[places], ends[places], len(ordered))
            none = places[:0]
            return cls(model, packed, Sequences.pack(none, none, none, none, len(ordered)))
        return cls._of_phones(
            model, np.array([model.numbers[name] for name in names]), owners, starts, ends, len(ordered)
        )

    @classmethod
    def from_networks(cls, index: Index, model: StateModel) -> StateIndex:
        """The likeliest phone of every bin of a keyword index: the transcript of least expected error."""
        columns, before = [], 0
        for shard in index.shards:
            entries, offsets, starts, ends = shard.network("phones")
            # With the posterior's code above the symbol, the least entry is the likeliest.
            swapped = (entries & CODE_MASK) << (32 - CODE_BITS) | entries >> CODE_BITS
            phones: Array = np.minimum.reduceat(swapped, offsets[:-1]) % MAX_SYMBOLS
            phones, starts, ends = (column[phones > 0] for column in (phones, starts, ends))
            bounds = np.searchsorted(starts, shard["first_frames"].astype(np.uint32))
            owners = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            first = shard["first_frames"][owners]
            found = phones, owners + before, starts - first, ends - first
            columns.append([np.insert(column, bounds[1:], 0) for column in found])
            before += len(bounds) - 1
        phones, owners, starts, ends = map(np.concatenate, zip(*columns, strict=True))
        return cls._of_phones(model, phones, owners, starts, ends, before)

    @classmethod
    def _of_phones(
        cls, model: StateModel, phones: Array, owners: Array, starts: Array, ends: Array, utterances: int
    ) -> StateIndex:
        states, places = model.expand(phones)
        spoken = np.flatnonzero(phones)
        return cls(
            model,
            Sequences.pack(states, owners[places], starts[places], ends[places], utterances),
            Sequences.pack(phones[spoken], owners[spoken], starts[spoken], ends[spoken], utterances),
        )

    def save(self, folder: Path, states: Path) -> None:
        for level in LEVELS:
            save_arrays(folder, {f"{level}.{name}": array for name, array in getattr(self, level)._asdict().items()})
        write_versioned(folder / MANIFEST, STATE_INDEX_FORMAT, {"states": os.path.relpath(states, final_path(folder))})

    @classmethod
    def load(cls, folder: Path) -> StateIndex:
        model = StateModel.load(folder / read_versioned(folder / MANIFEST, STATE_INDEX_FORMAT)["states"])
        arrays = StoredArrays(folder)
        return cls(model, *(Sequences(*(arrays[f"{level}.{name}"] for name in Sequences._fields)) for level in LEVELS))

    def match_states(self, phones: Sequence[int]) -> BestMatches:
        return state_cdp(self.model.query_distances(phones), self.states)

    def match_phones(self, phones: Sequence[int]) -> BestMatches:
        return edit_cdp(np.array(phones, np.int64), self.phones)
