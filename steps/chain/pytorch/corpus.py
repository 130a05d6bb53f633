"""Kaldi's files as a training corpus. Only the index is in memory; each utterance is read when its turn comes."""

from pathlib import Path

import numpy as np

from steps.chain.pytorch.batches import Example
from steps.chain.pytorch.lfmmi.numerator import ARC
from steps.data.matrices import read_matrix
from utils.datadir import read_table
from utils.errors import UserError


class KaldiCorpus:
    def __init__(self, inputs: Path, speaker_vectors: Path | None, indexes: list[Path]) -> None:
        features = read_table(inputs)
        speakers = read_table(speaker_vectors / "ivector_online.scp") if speaker_vectors else {}
        self.archives = [index.with_suffix(".arcs") for index in indexes]
        entries = {
            utterance: (archive, *map(int, fields.split()))
            for archive, index in enumerate(indexes)
            for utterance, fields in read_table(index).items()
        }
        # Sorted, so that the result does not depend on how the lattices were split.
        utterances = sorted(entries)
        self.places = np.array([entries[utterance] for utterance in utterances])
        self.lengths = self.places[:, 1]
        self.features = [features[utterance] for utterance in utterances]
        self.speakers = [speakers[utterance] for utterance in utterances] if speakers else None

    def __getitem__(self, number: int) -> Example:
        archive, _, first, count = self.places[number]
        features = read_matrix(self.features[number])
        if not np.isfinite(features).all():
            raise UserError(f"the features at {self.features[number]} are not all finite")
        numerator = np.fromfile(self.archives[archive], ARC, count, offset=first * ARC.itemsize)
        return Example(features, numerator, read_matrix(self.speakers[number]) if self.speakers else None)
