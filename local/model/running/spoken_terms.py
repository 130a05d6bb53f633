"""From recordings that each say a term to what stage 12's finder takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from local.model.audio.pauses import split_at_pauses
from local.model.audio.recordings import Recording, SegmentAudio, SegmentSpan
from local.model.running.batch import LoadedSystem, SegmentBatch
from local.model.running.inputs import input_rate
from local.model.system import System
from local.std.spoken.clips import Clip
from local.std.spoken.recognition import recognise_clips
from utils.audio import Samples, resampled
from utils.errors import UserError

MAX_TERM_SECONDS = 20


def _read_term(term: Recording, rate: int) -> Samples:
    samples = np.zeros(0, np.float32)
    for block in resampled(term.blocks(), rate):
        samples = np.concatenate([samples, block])
        if len(samples) > MAX_TERM_SECONDS * rate:
            raise UserError(f"a spoken term lasts {MAX_TERM_SECONDS} s at most")
    if not any(split_at_pauses([samples], rate)):
        raise UserError("no speech was found in it")
    return samples


def recognise_terms(
    system: System, langs: Sequence[str], terms: Mapping[str, Recording], problems: dict[str, str], folder: Path
) -> dict[str, dict[str, Clip]]:
    """By language and key. A word is too short to tell its language by, so each language's recognisers decode it."""
    clips: SegmentAudio = {}
    for key, term in terms.items():
        try:
            if not all(system.search(lang).terms for lang in langs):
                raise UserError("spoken terms need a model that was exported after stage 12")
            samples = _read_term(term, rate := input_rate(system))
            clips[SegmentSpan(key, term, 0, len(samples) / rate)] = samples
        except UserError as error:
            problems[key] = str(error).removeprefix(f"{term.path}: ")
    if not clips:
        return {}
    batch, found = SegmentBatch(LoadedSystem(system), clips, folder), {}
    for lang in langs:
        words, syllables = system.search(lang).decoding(), system.search(lang).decoding("syllable")
        inputs, beams = batch.inputs(words.network, batch.keys), syllables.beams
        graphs = [words.graph, syllables.graph]
        found[lang] = dict(recognise_clips(words.network, inputs, graphs, beams.beam, beams.max_active, folder))
    return found
