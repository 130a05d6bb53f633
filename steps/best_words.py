#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from steps.decoding.hypotheses import read_numbered_ctm, write_hypotheses
from steps.decoding.lattices import Decode, Weights
from utils.datadir import FeatureData, read_table
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step


@step()
def best_words(
    data: FeatureData,
    lattices: Path,
    weights: Annotated[Path, Reads("weights.json")],
    out: Output,
    *,
    cmd: Cmd = LOCAL,
) -> None:
    """Write the words of least expected error (MBR) as `text`, and with times and confidences as `ctm`.

    Subword units are joined into words. Silent or unreadable audio gets an empty line.

    weights: the output of steps/tune.py on the dev set
    """
    decode = Decode.load(lattices)
    Jobs(cmd, out).run(
        "mbr",
        f"""{decode.posterior_lattices(Weights.load(weights))} |
          lattice-to-ctm-conf --frame-shift={decode.frame_seconds} --confidence-digits=4 ark:- {q(scratch())}/$JOB""",
        decode.nj,
    )
    tokens = read_numbered_ctm([scratch() / str(job) for job in range(1, decode.nj + 1)], decode.tokens())
    speech = read_table(data / "utt2speech_frames")
    write_hypotheses(data, {utterance: said for utterance, said in tokens.items() if int(speech[utterance])}, out)


if __name__ == "__main__":
    best_words.main()
