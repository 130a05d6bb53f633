"""The job that trains a neural LM: first on all of an LM's text, then on its sources as dev weighs them."""

import copy
import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice
from pathlib import Path

import numpy as np
import torch

from steps.lm.neural.description import Description
from steps.lm.neural.network import LstmLm
from steps.lm.neural.pieces import Pieces, learn_pieces
from steps.lm.ngram.folder import LanguageModel
from steps.lm.ngram.interpolation import fit_weights
from steps.lm.ngram.model import ABSENT, BOS, UNK, encode, is_predicted
from steps.lm.sources.folder import WORDS_PER_SENTENCE, Source, held_out_sentences
from utils.arrays import Doubles, Mask
from utils.progress import Progress
from utils.step import say

BATCH_PIECES = 1024
POOL_SENTENCES = 1000
DEV_BATCH_SENTENCES = 32
# Of each source, no more is loaded than the updates can use.
SENTENCES_PER_UPDATE = 50
MAX_PIECES = 128
PIECE_SENTENCES = 10_000
PRIOR_CONTEXTS = 16
ADAPTATION_SHARE = 0.2
LEARNING_RATE, ADAPTATION_LEARNING_RATE = 4e-3, 1.5e-3
DROPOUT = 0.25
# Dev is checked this often in each phase, which ends after PATIENCE checks without a gain.
CHECKS, PATIENCE = 8, 3


def sample_sentences(source: Source, most: int, rng: random.Random) -> list[str]:
    """A word list gives sentences of independent words, drawn by their counts."""
    if source.kind != "counts":
        return list(islice(source.sentences(), 0, None, math.ceil(source.sentence_count / most)))
    counts = source.counts()
    drawn = rng.choices(list(counts), list(counts.values()), k=min(len(counts), most * WORDS_PER_SENTENCE))
    return [" ".join(drawn[start : start + WORDS_PER_SENTENCE]) for start in range(0, len(drawn), WORDS_PER_SENTENCE)]


@torch.no_grad()
def word_probabilities(network: LstmLm, pieces: Pieces, sentences: Sequence[str]) -> Doubles:
    """Of each word and each sentence's end."""
    network.eval()
    found = []
    for start in range(0, len(sentences), DEV_BATCH_SENTENCES):
        batch = sentences[start : start + DEV_BATCH_SENTENCES]
        costs = network([pieces.of_sentence(sentence) for sentence in batch])[0].double().cpu().numpy()
        for sentence, row in zip(batch, costs, strict=True):
            found.append(np.add.reduceat(row, [0, *accumulate(len(pieces[word]) for word in sentence.split())]))
    probabilities: Doubles = np.exp(-np.concatenate(found)).clip(min=np.finfo(float).tiny)
    return probabilities


def perplexity(probabilities: Doubles) -> float:
    return float(np.exp(-np.log(probabilities).mean()))


def even_batches(pool: Callable[[], list[list[int]]], rng: random.Random) -> Iterator[list[list[int]]]:
    """Rows of like length go together, so that little of a batch is padding."""
    while True:
        batches: list[list[list[int]]] = [[]]
        for row in sorted(pool(), key=len):
            if len(row) * (len(batches[-1]) + 1) > BATCH_PIECES:
                batches.append([])
            batches[-1].append(row)
        yield from rng.sample(batches, len(batches))


def train_phase(
    network: LstmLm, batches: Iterator[list[list[int]]], dev_perplexity: Callable[[], float], updates: int, rate: float
) -> None:
    """Leaves the network at its best by `dev_perplexity`."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.05, fused=True)
    best, best_weights, misses = dev_perplexity(), copy.deepcopy(network.state_dict()), 0
    progress = Progress("training", updates)
    for update in range(1, updates + 1):
        optimiser.param_groups[0]["lr"] = rate * min(1.0, 2 * (1 - (update - 1) / updates))
        rows = next(batches)
        network.train()
        optimiser.zero_grad()
        (network(rows)[0].sum() / BATCH_PIECES).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        progress.update(update)
        if (updates - update) % math.ceil(updates / CHECKS) == 0:
            score = dev_perplexity()
            say(f"update {update}: dev perplexity {score:.1f}")
            misses += 1
            if score < best:
                best, best_weights, misses = score, copy.deepcopy(network.state_dict()), 0
            if misses == PATIENCE:
                break
    network.load_state_dict(best_weights)


def train(lm: Path, dev: Path, out: Path, pieces: int, width: int, layers: int, updates: int, device: str) -> None:
    rng = random.Random(0)
    torch.manual_seed(0)
    ngram = LanguageModel.load(lm)
    texts = [sample_sentences(source, updates * SENTENCES_PER_UPDATE, rng) for source in ngram.sources()]
    sizes = [float(len(text)) for text in texts]

    def draw(weights: list[float], count: int) -> list[str]:
        return [rng.choice(text) for text in rng.choices(texts, weights, k=count)]

    spelling = learn_pieces(draw(sizes, PIECE_SENTENCES), pieces, out)
    network = LstmLm(spelling.size, width, layers, DROPOUT).to(device)
    held_out = held_out_sentences(dev)
    tokens = encode(held_out, ngram.model.words)
    # Lattices hold only the vocabulary's words, so those are what counts.
    words = tokens[tokens != BOS]
    in_lattices: Mask = (words != ABSENT) & (words != UNK)
    ngram_probabilities = ngram.model.probabilities(tokens)[in_lattices[is_predicted(words)]]

    def neural_probabilities() -> Doubles:
        return word_probabilities(network, spelling, held_out)[in_lattices]

    def run_phase(weights: list[float], count: int, rate: float) -> None:
        def rows() -> list[list[int]]:
            return [spelling.of_sentence(sentence)[:MAX_PIECES] for sentence in draw(weights, POOL_SENTENCES)]

        train_phase(network, even_batches(rows, rng), lambda: perplexity(neural_probabilities()), count, rate)

    adapting = int(updates * ADAPTATION_SHARE)
    run_phase(sizes, updates - adapting, LEARNING_RATE)
    run_phase(list(ngram.weights.values()), adapting, ADAPTATION_LEARNING_RATE)
    network.save(out)
    both = np.array([ngram_probabilities, neural_probabilities()])
    weights = fit_weights(both)
    perplexities = map(perplexity, (*both, weights @ both))
    typical = [sentence.split() for sentence in draw(list(ngram.weights.values()), PRIOR_CONTEXTS)]
    contexts = [" ".join(sentence[: rng.randint(0, len(sentence))]) for sentence in typical]
    Description(str(lm), contexts, float(weights[1]), *perplexities).save(out)
