#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.decoding.hypotheses import LIKELIHOODS, read_numbered_ctm, write_hypotheses
from steps.decoding.lattices import Decode, Weights
from steps.decoding.recogniser import Tuned, extend_recogniser
from utils.ctm import TimedWord
from utils.datadir import FeatureData, read_table, write_table
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step


def mbr_decode(
    data: Path, decode: Decode, weights: Weights, jobs: Jobs, scratch: Path
) -> tuple[dict[str, list[TimedWord]], dict[str, float]]:
    """Each utterance's tokens, and its lattice's log-likelihood."""
    scale, tmp = 1 if decode.is_combined else 1 / Weights().lm_weight, q(scratch)
    jobs.run(
        "mbr",
        f"""{decode.posterior_lattices(weights)} |
          lattice-to-ctm-conf --frame-shift={decode.frame_seconds} --confidence-digits=4 ark:- {tmp}/ctm.$JOB
          {decode.read()} | lattice-rmali ark:- ark:- |
          lattice-to-post --acoustic-scale={scale} ark:- ark:/dev/null ark,t:{tmp}/{LIKELIHOODS}.$JOB""",
        decode.nj,
    )
    numbers, speech = range(1, decode.nj + 1), read_table(data / "utt2speech_frames")
    tokens = read_numbered_ctm([scratch / f"ctm.{job}" for job in numbers], decode.tokens())
    rows = (row for job in numbers for row in read_table(scratch / f"{LIKELIHOODS}.{job}").items())
    return {key: words for key, words in tokens.items() if int(speech[key])}, {key: float(value) for key, value in rows}


@step(version=2)
def best_words(
    data: FeatureData,
    lattices: Path,
    weights: Annotated[Path, Reads("weights.json")],
    out: Output,
    *,
    cmd: Cmd = LOCAL,
) -> None:
    """Write the words of least expected error (MBR) as `text`, and with times and confidences as `ctm`.

    Subword units are joined into words. Silent or unreadable audio gets an empty line. `likelihoods` has the log of
    each lattice's total likelihood, at an LM weight that is the same for every system.

    weights: the output of steps/tune.py on the dev set
    """
    tuned = Weights.load(weights)
    tokens, likelihoods = mbr_decode(data, Decode.load(lattices), tuned, Jobs(cmd, out), scratch())
    write_table(out / LIKELIHOODS, likelihoods)
    write_hypotheses(data, tokens, out)
    extend_recogniser(out, [lattices], lambda source: Tuned(source, tuned))


if __name__ == "__main__":
    best_words.main()
