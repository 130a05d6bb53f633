"""Where an utterance's speech begins and ends, going by vad.scp."""

from collections.abc import Collection
from pathlib import Path

import kaldi_native_io
import numpy as np

# Weak consonants at the edges fall below the speech threshold.
FRAMES_BEFORE, FRAMES_AFTER = 5, 12


def speech_spans(data: Path, utterances: Collection[str]) -> dict[str, range]:
    """The frames from the first speech to the last. A silent utterance has none."""
    spans = {}
    with kaldi_native_io.RandomAccessFloatVectorReader(f"scp:{data}/vad.scp") as reader:
        for utterance in sorted(utterances):
            vad = reader[utterance]
            speech = np.flatnonzero(vad)
            spans[utterance] = (
                range(max(0, speech[0] - FRAMES_BEFORE), min(len(vad), speech[-1] + 1 + FRAMES_AFTER))
                if len(speech)
                else range(0)
            )
    return spans
