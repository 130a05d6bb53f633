"""Measures of whether alignments can be trusted, none of which needs a reference."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import kaldi_native_io
import numpy as np
from numpy.typing import NDArray

from steps.acoustics.filter_bank import speech_frames
from steps.data.split import read_job_count
from steps.lang.formats.symbols import NOISE_PHONE, SILENCE_PHONE, read_phones
from utils.jobs import q

OVERLONG_FRAMES = 50
LOUD_BELOW_PEAK_DB = 10.0  # louder than reverberation gets


@dataclass
class Health:
    counts: Counter[str] = field(default_factory=Counter)
    unaligned: list[str] = field(default_factory=list)

    def add(self, phones: NDArray[np.int32], loud: NDArray[np.bool_], silence: int, noise: int) -> None:
        """`phones` has a row of (phone, frames) for each phone of one utterance."""
        spoken = (phones[:, 0] != silence) & (phones[:, 0] != noise)
        self.counts.update(
            aligned=1,
            loud=int(loud.sum()),
            loud_silence=int(loud[np.repeat(phones[:, 0] == silence, phones[:, 1])].sum()),
            spoken=int(phones[spoken, 1].sum()),
            overlong=int(phones[spoken & (phones[:, 1] > OVERLONG_FRAMES), 1].sum()),
        )

    def shares(self) -> dict[str, float]:
        return {
            "unaligned": len(self.unaligned) / (len(self.unaligned) + self.counts["aligned"]),
            "loud_silence": self.counts["loud_silence"] / max(1, self.counts["loud"]),
            "overlong": self.counts["overlong"] / max(1, self.counts["spoken"]),
        }


def _phone_lengths(lattices: Path) -> Iterator[tuple[str, NDArray[np.int32]]]:
    for job in range(1, read_job_count(lattices) + 1):
        lengths = f"ali-to-phones --write-lengths=true {q(lattices)}/final.mdl ark:- ark:- 2>/dev/null"
        with kaldi_native_io.SequentialInt32PairVectorReader(
            f"ark:gunzip -c {q(lattices)}/ali.{job}.gz | {lengths} |"
        ) as reader:
            yield from ((utterance, np.array(phones)) for utterance, phones in reader)


def health_by_language(data: Path, lattices: Path, languages: Mapping[str, str]) -> dict[str, Health]:
    """One language can collapse while the others align well."""
    unseen = dict(languages)
    health = {lang: Health() for lang in sorted(set(languages.values()))}
    numbers = read_phones(lattices)
    with kaldi_native_io.RandomAccessFloatMatrixReader(f"scp:{data}/feats.scp") as features:
        for utterance, phones in _phone_lengths(lattices):
            loud = speech_frames(features[utterance], LOUD_BELOW_PEAK_DB)
            health[unseen.pop(utterance)].add(phones, loud, numbers[SILENCE_PHONE], numbers[NOISE_PHONE])
    for utterance, lang in unseen.items():
        health[lang].unaligned.append(utterance)
    return health
