"""What stage 9 does for a set, for one batch: each segment's language and words."""

import shutil
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

from local.lid.first_pass import all_shortlists, language_shares, read_confusable
from local.lid.identify import language_scores
from local.lid.scores.mbr_features import LanguageDecodes, speech_seconds
from local.model.audio.recordings import Recording, SegmentAudio, SegmentSpan, in_parallel
from local.model.running.batch import LoadedSystem, SegmentBatch
from local.model.running.inputs import system_batches
from local.model.system import CalibratedLid
from steps.best_words import mbr_decode
from steps.decoding.beam_search import load_kernels
from utils.ctm import TimedWord, join_units
from utils.files import temporary_folder


class Recognised(NamedTuple):
    """Words are in recording time. `posterior` is the language's, where calibrated language ID has chosen it."""

    segment: SegmentSpan
    lang: str
    posterior: float | None
    words: list[TimedWord]


def _after_first_pass(batch: SegmentBatch, lid: CalibratedLid, decodes: LanguageDecodes) -> LanguageDecodes:
    pooled, jobs = batch.lattices(lid.first_pass.source, batch.keys), batch.jobs()
    shares, sure = language_shares(batch.data, pooled, lid.first_pass.weights, decodes.langs, jobs, jobs.out)
    return replace(decodes, shares=shares, shortlists=all_shortlists(shares, sure, read_confusable(lid.confusable)))


def recognise(batch: SegmentBatch, langs: list[str]) -> list[Recognised]:
    """`langs` is one language, or all of the system's."""
    system = batch.loaded.system
    decodes = LanguageDecodes(langs, speech_seconds(batch.data), {}, dict.fromkeys(batch.keys, langs), {}, {})
    if lid := system.lid if len(langs) > 1 else None:
        decodes = _after_first_pass(batch, lid, decodes)
    for lang in langs:
        decodes.tokens[lang], decodes.likelihoods[lang] = {}, {}
        if keys := [key for key in batch.keys if lang in decodes.shortlists[key]]:
            tuned, jobs = system.langs[lang].recogniser, batch.jobs()
            decoded = mbr_decode(batch.data, batch.lattices(tuned.source, keys), tuned.weights, jobs, jobs.out)
            decodes.tokens[lang], decodes.likelihoods[lang] = decoded
    scores = language_scores("calibrated" if lid else "mbr", decodes, {}, lid.calibration if lid else None)
    results = []
    for segment, row in zip(batch.segments, scores, strict=True):
        lang = langs[row.index(max(row))]
        words = [
            word._replace(start=segment.start + word.start, end=min(segment.start + word.end, segment.end))
            for word in join_units(decodes.hypothesis(segment.key, lang))
        ]
        results.append(Recognised(segment, lang, float(max(row)) if lid else None, words))
    return results


def recognise_all(
    loaded: LoadedSystem, recordings: Sequence[Recording], langs: list[str], nj: int
) -> Generator[Recognised]:
    """The segments that have words, in order."""
    load_kernels()
    with temporary_folder() as temporary:

        def work(clips: SegmentAudio) -> list[Recognised]:
            batch = SegmentBatch(loaded, clips, temporary / min(clips).key)
            results = recognise(batch, langs)
            shutil.rmtree(batch.folder)
            return results

        for results in in_parallel(work, system_batches(loaded.system, recordings), nj):
            yield from (result for result in results if result.words)
