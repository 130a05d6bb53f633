"""What stage 9 does for a blind set, for one batch: each segment's language and words."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from local.fusion.lattices import combine_lattices
from local.lid.evidence import Evidence
from local.lid.first_pass import first_pass
from local.lid.identify import language_scores
from local.model.batch import Batch
from local.model.folder import MULTILINGUAL
from local.model.recordings import Segment
from steps.best_words import best_words
from steps.decoding.hypotheses import read_likelihoods, read_tokens
from steps.lm.rescore import rescore
from steps.lm.rescore_neural import rescore_neural
from utils.ctm import TimedWord, join_units


class Recognised(NamedTuple):
    """Words are in recording time. `certainty` is the language's posterior, where the model's LID gives one."""

    segment: Segment
    lang: str
    certainty: float | None
    words: list[TimedWord]


def _refined(batch: Batch, lang: str, keys: Sequence[str]) -> Path:
    """The language's lattices, after any rescoring and fusion."""
    model, home, systems = batch.model, batch.model.of(lang), []
    for network in model.networks[lang]:
        lattices = batch.decode(network, home / "graph", model.beams, keys).folder
        if model.has(home / "full_lm"):
            rescore.once(home / "graph_lm", home / "full_lm", lattices, lattices := batch.new_folder())
        if model.has(home / "neural_lm"):
            rescore_neural.once(home / "neural_lm", lattices, lattices := batch.new_folder())
        systems.append(lattices)
    if len(systems) > 1:
        weights = [home / "fusion" / network for network in model.networks[lang]]
        combine_lattices.once(lattices := batch.new_folder(), lattices=systems, weights=weights)
    return lattices


def _language_pass(batch: Batch, lang: str, evidence: Evidence) -> None:
    """Adds what the language's system makes of the segments that may be in it."""
    evidence.tokens[lang], evidence.likelihoods[lang] = {}, {}
    if keys := [key for key in batch.keys if lang in evidence.shortlists[key]]:
        best_words.once(batch.data, _refined(batch, lang, keys), batch.model.of(lang), words := batch.new_folder())
        evidence.tokens[lang], evidence.likelihoods[lang] = read_tokens(words), read_likelihoods(words)


def _first_pass(batch: Batch, langs: list[str]) -> Evidence:
    """Only the calibrated method has a pooled decode, which rules languages out."""
    model, lid = batch.model, batch.model.folder / "lid"
    if len(langs) == 1 or model.lid == "mbr":
        return Evidence(langs, dict.fromkeys(batch.keys, 0.0), {}, dict.fromkeys(batch.keys, langs), {}, {})
    pooled = batch.decode(MULTILINGUAL, lid / "graph", model.beams, batch.keys)
    first_pass.once(batch.data, pooled.folder, lid, out := batch.new_folder(), langs=" ".join(langs), dev=lid)
    return replace(Evidence.load(batch.data, out, [], ""), langs=langs)


def recognise(batch: Batch, langs: list[str]) -> list[Recognised]:
    """`langs` is one language, or all of the model's."""
    evidence = _first_pass(batch, langs)
    for lang in langs:
        _language_pass(batch, lang, evidence)
    method = batch.model.lid if len(langs) > 1 else "mbr"
    results = []
    for segment, row in zip(
        batch.segments, language_scores(method, evidence, {}, batch.model.folder / "lid"), strict=True
    ):
        lang = langs[row.index(max(row))]
        words = [
            word._replace(start=segment.start + word.start, end=min(segment.start + word.end, segment.end))
            for word in join_units(evidence.said(segment.key, lang))
        ]
        results.append(Recognised(segment, lang, float(max(row)) if method == "calibrated" else None, words))
    return results
