#!/usr/bin/env python3
"""Trains a neural LM."""

from pathlib import Path

from steps.lm.neural.description import Description
from utils.errors import UserError
from utils.jobs import Jobs
from utils.python_job import python_job_named
from utils.step import LOCAL, Cmd, Output, step


@step()
def train_neural(
    lm: Path,
    dev: Path,
    out: Output,
    *,
    pieces: int = 500,
    width: int = 256,
    layers: int = 1,
    updates: int = 1000,
    use_gpu: bool = False,
    cmd: Cmd = LOCAL,
) -> str:
    """Train an LSTM over subword pieces on an n-gram LM's sources, and find its weight beside that LM.

    lm: one language's LM folder, whose sources are still in place
    dev: a `text` file or a source folder, for early stopping and for the weight
    pieces: how many pieces spell the words; 0 spells them in letters
    width: the size of the embeddings and of the LSTM
    layers: the LSTM's depth
    updates: the most updates, of 1,024 pieces each; the default suits one core and 100,000 words of text
    """
    if min(width, layers) < 1 or updates < 5:
        raise UserError("--width and --layers must be 1 or more, and --updates 5 or more")
    sizes, device = (pieces, width, layers, updates), "cuda" if use_gpu else "cpu"
    script = python_job_named("steps.lm.neural.training:train", lm, dev, out, *sizes, device)
    Jobs(cmd, out).run("train", script, gpus=int(use_gpu), mem="4G")
    result = Description.load(out)
    return (
        f"{out}: dev perplexity {result.neural_perplexity:.1f} alone and {result.mixture_perplexity:.1f} "
        f"at weight {result.weight:.2f}, against the n-gram's {result.ngram_perplexity:.1f}"
    )


if __name__ == "__main__":
    train_neural.main()
