#!/usr/bin/env python3
"""Source folders become an n-gram LM."""

from collections.abc import Sequence
from pathlib import Path

lazy import numpy as np

from steps.lm.sources.folder import RESERVED_WORDS, Source, held_out_sentences
from utils.errors import UserError
from utils.files import numbered_lines
from utils.offload import as_job
from utils.step import Output, say, step
lazy from steps.lm.ngram.counting import count_ngrams
lazy from steps.lm.ngram.folder import LanguageModel
lazy from steps.lm.ngram.interpolation import fit_weights, interpolate
lazy from steps.lm.ngram.kneser_ney import kneser_ney, unigram_model
lazy from steps.lm.ngram.model import NgramModel, encode
lazy from steps.lm.ngram.vocabulary import Vocabulary, choose_vocabulary
lazy from utils.arrays import Doubles, Ints


def estimate(
    sources: Sequence[Source], vocabulary: Vocabulary, dev: Ints, order: int, limit: int
) -> tuple[NgramModel, Doubles]:
    """The mixture of the sources' models, with at most `limit` n-grams beyond unigrams, and its weights."""
    words = vocabulary.words
    by_index: dict[int, NgramModel] = {}
    # Small sources come first, and leave to the large ones the room that they don't need.
    for index in sorted(range(len(sources)), key=lambda index: sources[index].sentence_count):
        source, background = sources[index], vocabulary.background(index, dev)
        if source.kind == "counts":
            by_index[index] = unigram_model(words, vocabulary.counts[index], background)
        else:
            room = (limit - sum(model.ngram_count for model in by_index.values())) // (len(sources) - len(by_index))
            by_index[index] = _text_model(source, words, background, order, room)
    models = [by_index[index] for index in range(len(sources))]
    weights = fit_weights(np.array([model.probabilities(dev) for model in models]))
    return interpolate(models, weights), weights


def _text_model(source: Source, words: list[str], background: Doubles, order: int, limit: int) -> NgramModel:
    tokens = encode(source.sentences(), words)
    counts = count_ngrams(tokens, len(words), order, limit)
    if cut := [f"{n}-grams seen {cutoff} times" for n, cutoff in enumerate(counts.cutoffs, 2) if cutoff > 1]:
        say(f"{source.folder}: to stay within --max-ngrams, keeping only {', '.join(cut)} or more")
    return kneser_ney(words, tokens, counts, background)


@step()
@as_job(mem="8G")
def train_lm(
    sources: list[Path],
    out: Output,
    *,
    order: int = 3,
    dev: Path | None = None,
    vocab_size: int = 200_000,
    extra_words: Path | None = None,
    graph_ngrams: int = 2_000_000,
    max_ngrams: int = 20_000_000,
) -> str:
    """Train a modified Kneser-Ney model on each source, interpolate them, and prune the result for the graph.

    sources: folders made by text.py, frequent_words.py or to_units.py
    out: the LM folder
    order: the length of the longest n-grams
    dev: a `text` file or a source folder, whose perplexity sets the sources' weights
    vocab_size: outside words are added up to this size; the transcripts' words are all kept
    extra_words: the first field of each line is in the vocabulary, whether or not any source has it
    graph_ngrams: the most n-grams, beyond unigrams, in the graph's model
    max_ngrams: the same for the full model, which bounds the memory
    """
    if order < 1 or min(vocab_size, graph_ngrams, max_ngrams) < 0:
        raise UserError("--order must be 1 or more, and no size can be negative")
    if len(sources) > 1 and not dev:
        raise UserError("several sources need --dev, the held-out text on which to weigh them")
    loaded = [Source.load(folder) for folder in dict.fromkeys(sources)]
    held_out = held_out_sentences(dev) if dev else []
    vocabulary = choose_vocabulary(loaded, _first_fields(extra_words) if extra_words else [], held_out, vocab_size)
    dev_tokens = encode(held_out, vocabulary.words)
    model, weights = estimate(loaded, vocabulary, dev_tokens, order, max_ngrams)
    named = {str(source.folder): round(float(weight), 6) for source, weight in zip(loaded, weights, strict=True)}
    lines = [f"{out}: {LanguageModel(model, weights @ vocabulary.frequencies(), named).save(out, graph_ngrams)}"]
    if dev:
        lines[0] += f"; dev perplexity {model.perplexity(dev_tokens):.1f}"
    if len(named) > 1:
        lines += [f"  weight {weight:.3f} for {folder}" for folder, weight in named.items()]
    return "\n".join(lines)


def _first_fields(path: Path) -> list[str]:
    words = []
    for number, line in numbered_lines(path):
        words.append(line.split()[0])
        if words[-1] in RESERVED_WORDS:
            raise UserError(f"{path}:{number}: {words[-1]} is reserved, and can't be a word")
    return words


if __name__ == "__main__":
    train_lm.main()
