#!/usr/bin/env python3
"""Reports how well an LM covers a held-out set."""

from collections import Counter
from pathlib import Path

from steps.lm.sources.folder import held_out_sentences
from utils.offload import as_job
from utils.results import record
from utils.step import Output, step
lazy from steps.lm.ngram.folder import LanguageModel
lazy from steps.lm.ngram.model import ABSENT, encode


@step()
@as_job(mem="8G")
def evaluate_lm(lm: Path, text: Path, out: Output, *, lang: str, set: str, system: str) -> str:
    """Report a set's OOV rate, its perplexity, and how many of its sentences occur in the LM's text.

    lm: one language's LM folder, whose sources are still in place
    text: a data directory's `text` file, or a source folder
    out: gets only the log and the stamp
    lang: the language, for results.tsv
    set: the set's name, for results.tsv
    system: the LM's name, for results.tsv
    """
    loaded = LanguageModel.load(lm)
    sentences = Counter(held_out_sentences(text))
    seen = {sentence for source in loaded.sources() for sentence in source.sentences() if sentence in sentences}
    overlap = sum(sentences[sentence] for sentence in seen)
    tokens = encode(sentences.elements(), loaded.model.words)
    oov = 100 * int((tokens == ABSENT).sum()) / (len(tokens) - 2 * sentences.total())
    perplexity = loaded.model.perplexity(tokens)
    for metric, value in {"oov": oov, "perplexity": perplexity, "seen_sentences": overlap}.items():
        record("asr", system, lang, set, metric, value)
    return (
        f"{lm} on {text}: OOV {oov:.1f} %, perplexity {perplexity:.1f}, "
        f"{overlap} of {sentences.total()} sentences occur in the LM's text"
    )


if __name__ == "__main__":
    evaluate_lm.main()
