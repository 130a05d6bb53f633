#!/usr/bin/env python3
from pathlib import Path

from steps.acoustics.settings import FRAME_SECONDS
from steps.decoding.hypotheses import read_numbered_ctm, write_hypotheses
from steps.gmm.aligning import ACOUSTIC_SCALE
from steps.lang.symbols import read_symbols
from steps.split import read_job_count
from utils.datadir import TranscribedData, read_table
from utils.files import write_lines
from utils.jobs import Jobs, q
from utils.step import LOCAL, Cmd, Output, say, scratch, step


@step()
def ctm(data: TranscribedData, lattices: Path, out: Output, *, cmd: Cmd = LOCAL) -> None:
    """Write the transcripts' word times: `ctm` in recording time, and `tokens.ctm` in each utterance's.

    lattices: the output of steps/gmm/lattices.py, made with a lang directory that has all of this data's words
    """
    nj = read_job_count(lattices)
    Jobs(cmd, out).run(
        "ctm",
        f"""gunzip -c {q(lattices)}/lat.$JOB.gz | lattice-1best --acoustic-scale={ACOUSTIC_SCALE} ark:- ark:- |
          lattice-align-words-lexicon {q(lattices)}/align_lexicon.int {q(lattices)}/final.mdl ark:- ark:- |
          nbest-to-ctm --frame-shift={FRAME_SECONDS} ark:- {q(scratch())}/$JOB""",
        nj,
    )
    names = {str(number): word for word, number in read_symbols(lattices / "words.txt").items()}
    words = read_numbered_ctm([scratch() / str(job) for job in range(1, nj + 1)], names)
    write_hypotheses(data, words, out)
    unaligned = [utterance for utterance, text in read_table(data / "text").items() if text and utterance not in words]
    write_lines(out / "unaligned.txt", unaligned)
    if unaligned:
        say(f"{len(unaligned)} utterances do not fit their transcripts and have no times: {out}/unaligned.txt")


if __name__ == "__main__":
    ctm.main()
