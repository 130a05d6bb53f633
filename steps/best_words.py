#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.decoding.hypotheses import LIKELIHOODS, read_numbered_ctm, write_hypotheses
from steps.decoding.lattices import Decode, Weights
from utils.datadir import FeatureData, merge_tables, read_table
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step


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
    decode = Decode.load(lattices)
    scale = 1 if decode.is_combined else 1 / Weights().lm_weight
    Jobs(cmd, out).run(
        "mbr",
        f"""{decode.posterior_lattices(Weights.load(weights))} |
          lattice-to-ctm-conf --frame-shift={decode.frame_seconds} --confidence-digits=4 ark:- {q(scratch())}/$JOB
          {decode.read()} | lattice-rmali ark:- ark:- |
          lattice-to-post --acoustic-scale={scale} ark:- ark:/dev/null ark,t:{q(scratch())}/$JOB.{LIKELIHOODS}""",
        decode.nj,
    )
    tokens = read_numbered_ctm([scratch() / str(job) for job in range(1, decode.nj + 1)], decode.tokens())
    merge_tables((scratch() / f"{job}.{LIKELIHOODS}" for job in range(1, decode.nj + 1)), out / LIKELIHOODS)
    speech = read_table(data / "utt2speech_frames")
    write_hypotheses(data, {utterance: said for utterance, said in tokens.items() if int(speech[utterance])}, out)


if __name__ == "__main__":
    best_words.main()
