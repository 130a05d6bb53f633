#!/usr/bin/env python3
"""Rescores lattices with a neural LM."""

from dataclasses import replace
from pathlib import Path

from steps.decoding.lattices import Decode, Weights
from steps.decoding.recogniser import NeuralMixture, NeuralRescoring, extend_recogniser
from steps.lm.neural.description import Description
from utils.datadir import read_table
from utils.errors import UserError
from utils.jobs import Jobs
from utils.python_job import python_job_named
from utils.step import LOCAL, Cmd, Output, step
from utils.words import NON_WORDS, as_token


def rescore_with_neural_lm(
    source: Decode, neural_lm: Path, mixture: NeuralMixture, use_gpu: bool, jobs: Jobs
) -> Decode:
    result = replace(source, folder=jobs.out)
    result.save()
    weight = Description.load(neural_lm).weight if mixture.weight is None else mixture.weight
    options = mixture.context_weight, mixture.histories, "cuda" if use_gpu else "cpu"
    rescore = python_job_named("steps.lm.neural.rescoring:filter_lattices", neural_lm, source.folder, weight, *options)
    prune = f"lattice-prune --inv-acoustic-scale={Weights().lm_weight} --beam={mixture.beam} ark:- ark,t:-"
    script = f"{source.read()} | {prune} | {rescore} | lattice-copy ark:- ark:- | {result.write()}"
    jobs.run("rescore", script, source.nj, gpus=int(use_gpu), mem="4G")
    return result


@step()
def rescore_neural(
    neural_lm: Path,
    lattices: Path,
    out: Output,
    *,
    weight: float | None = None,
    context_weight: float = NeuralMixture.context_weight,
    beam: float = NeuralMixture.beam,
    histories: int = NeuralMixture.histories,
    use_gpu: bool = False,
    cmd: Cmd = LOCAL,
) -> None:
    """Interpolate a neural LM with the n-gram LM whose scores the lattices hold.

    neural_lm: the output of train_neural.py
    lattices: a decode folder; where the graph's LM was pruned, the output of rescore.py
    out: a new decode folder
    weight: the neural LM's, from 0 to 1 (default: the one with the best dev perplexity)
    context_weight: the power, from 0 to 1, to which the network's view of the history scales the n-gram's probability
    beam: the lattices are pruned to this first
    histories: how many histories are kept apart in each lattice state
    """
    description = Description.load(neural_lm)
    weight = description.weight if weight is None else weight
    if not (0 <= weight <= 1 and 0 <= context_weight <= 1) or beam <= 0 or histories < 1:
        raise UserError("--weight and --context-weight must be from 0 to 1, and --beam and --histories positive")
    source = Decode.load(lattices)
    words = read_table(Path(description.lm) / "vocab.txt")
    known = {*words, *map(as_token, words), *NON_WORDS, "#0", "<s>", "</s>"}
    if stranger := next((token for token in source.tokens().values() if token not in known), None):
        raise UserError(f"{lattices} was not decoded with {description.lm}, which lacks the word {stranger}")
    mixture = NeuralMixture(weight, context_weight, beam, histories)
    rescore_with_neural_lm(source, neural_lm, mixture, use_gpu, Jobs(cmd, out))
    extend_recogniser(out, [lattices], lambda first_pass: NeuralRescoring(first_pass, neural_lm, mixture))


if __name__ == "__main__":
    rescore_neural.main()
