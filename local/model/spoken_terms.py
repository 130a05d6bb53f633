"""From audio files that each say a term to what stage 12's finder takes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from local.model.batch import Batch
from local.model.folder import Model
from local.model.inputs import input_rate
from local.model.pauses import split_at_pauses
from local.model.recordings import Recording, Segment, SegmentAudio
from local.std.spoken.clips import Clip
from local.std.spoken.recognition import hear
from steps.chain.infer import load_model
from utils.audio import Samples, stream_audio
from utils.errors import UserError

MAX_TERM_SECONDS = 20


def _read_term(path: Path, rate: int) -> Samples:
    samples = np.zeros(0, np.float32)
    for block in stream_audio(path, rate):
        samples = np.concatenate([samples, block])
        if len(samples) > MAX_TERM_SECONDS * rate:
            raise UserError(f"a spoken term lasts {MAX_TERM_SECONDS} s at most")
    if not any(split_at_pauses([samples], rate)):
        raise UserError("no speech was found in it")
    return samples


def read_terms(model: Model, terms: Sequence[str], problems: dict[str, str]) -> SegmentAudio:
    """A recording's name is its term. One that can't be used goes to `problems`."""
    clips, rate = {}, input_rate(model)
    for number, term in enumerate(terms):
        try:
            if not all(model.has(model.of(lang) / "search/terms") for lang in model.langs):
                raise UserError("spoken terms need a model that was exported after stage 12")
            samples = _read_term(Path(term), rate)
            clips[Segment(f"{number:09d}", Recording(number, Path(term), term), 0, len(samples) / rate)] = samples
        except UserError as error:
            problems[term] = str(error).removeprefix(f"{Path(term)}: ")
    return clips


def clips_of(model: Model, langs: Sequence[str], clips: SegmentAudio, folder: Path) -> dict[str, dict[str, Clip]]:
    """By language and term. A word is too short to tell its language by, so each language's system hears it."""
    found: dict[str, dict[str, Clip]] = {lang: {} for lang in langs}
    if not clips:
        return found
    batch, beams = Batch(model, clips, folder), model.search_beams
    for lang in langs:
        name, words, *_ = model.search[lang]
        network = load_model(model.chain(name))
        graphs = [model.search_graph(lang, graph) for graph in (words, "syllable")]
        heard = dict(hear(network, batch.data / "feats.scp", batch.vectors, graphs, beams.beam, beams.max_active))
        found[lang] = {segment.recording.name: heard[segment.key] for segment in batch.segments}
    return found
