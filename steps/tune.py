#!/usr/bin/env python3
import functools
from pathlib import Path
from typing import Annotated

from steps.decoding.lattices import Decode, Weights
from steps.wer.edit_distance import edit_distance
from utils.datadir import read_optional_table, read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step
from utils.words import to_words, transcript_words

LM_WEIGHTS = (6.5, 8, 10, 12, 14.5, 17.5, 21)
WORD_PENALTIES = (-1.0, 0.0, 1.0)


def smoothed(errors: dict[Weights, int], weights: Weights) -> float:
    """A small dev set is noisy, so the neighbouring LM weights have a say."""
    index = LM_WEIGHTS.index(weights.lm_weight)
    around = [LM_WEIGHTS[min(max(index + move, 0), len(LM_WEIGHTS) - 1)] for move in (-1, 0, 0, 1)]
    return sum(errors[Weights(lm_weight, weights.word_penalty)] for lm_weight in around)


@step()
def tune(
    data: Annotated[Path, Reads("text", "utt2lang")], lattices: Path, out: Output, *, lang: str = "", cmd: Cmd = LOCAL
) -> str:
    """Choose the LM weight and word penalty that make the fewest word errors on a dev set.

    lattices: the dev set's decode folder
    lang: in a pooled set, tune on this language's utterances alone
    """
    languages = read_optional_table(data / "utt2lang")
    text = read_table(data / "text")
    references = {
        u: transcript_words(text[u], bool(languages)) for u in text if not lang or languages.get(u, lang) == lang
    }
    if not any(references.values()):
        raise UserError(f"{data} has no words to tune on")
    decode, tmp = Decode.load(lattices), q(scratch())
    if decode.is_combined:
        Weights(1.0, 0.0).save(out)
        return "  combined lattices keep their systems' weights"
    write_lines(scratch() / "utterances", references)
    grid = [Weights(lm_weight, penalty) for lm_weight in LM_WEIGHTS for penalty in WORD_PENALTIES]
    jobs = Jobs(cmd, out)
    jobs.run(
        "select",
        f"""{decode.read_all()} | lattice-copy --include={tmp}/utterances ark:- ark:- |
          lattice-rmali ark:- ark:{tmp}/lat""",
    )
    cases = (
        f"{task}) cat {tmp}/lat | {weights.apply()} | lattice-best-path ark:- ark,t:{tmp}/paths.$JOB ;;"
        for task, weights in enumerate(grid, 1)
    )
    jobs.run("best_paths", "\n".join(["case $JOB in", *cases, "esac"]), len(grid))
    tokens = decode.tokens()

    @functools.cache
    def errors_in(utterance: str, path: str) -> int:
        return edit_distance(references[utterance], to_words([tokens[number] for number in path.split()]))

    errors = {}
    for task, weights in enumerate(grid, 1):
        paths = read_table(scratch() / f"paths.{task}")
        errors[weights] = sum(errors_in(utterance, paths.get(utterance, "")) for utterance in references)
    best = min(grid, key=lambda w: (smoothed(errors, w), abs(w.word_penalty), abs(w.lm_weight - Weights().lm_weight)))
    best.save(out)
    words = sum(map(len, references.values()))
    rows = (f"{w.lm_weight}\t{w.word_penalty}\t{100 * errors[w] / words:.2f}" for w in grid)
    write_lines(out / "grid.tsv", ["lm_weight\tword_penalty\twer", *rows])
    return f"  LM weight {best.lm_weight}, word penalty {best.word_penalty}"


if __name__ == "__main__":
    tune.main()
