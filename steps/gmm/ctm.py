#!/usr/bin/env python3
from pathlib import Path

from steps.acoustics.settings import FRAME_SECONDS
from steps.data.split import read_job_count
from steps.decoding.hypotheses import read_numbered_ctm, write_hypotheses
from steps.gmm.alignment.scripts import ACOUSTIC_SCALE
from steps.lang.formats.symbols import read_numbered_symbols
from utils.ctm import TimedWord
from utils.datadir import TranscribedData, read_table
from utils.files import write_lines
from utils.jobs import Jobs, q
from utils.step import LOCAL, Cmd, Output, say, scratch, step


def timed_words(lattices: Path, jobs: Jobs, listed: Path | None = None) -> dict[str, list[TimedWord]]:
    """The words of every aligned utterance, or of those in a list, in the utterance's own time."""
    nj, source = read_job_count(lattices), f"gunzip -c {q(lattices)}/lat.$JOB.gz"
    if listed:
        # Kaldi's programs fail on no input, which is what a job might get.
        every = f"gunzip -c {q(lattices)}/lat.{{1..{nj}}}.gz"
        nj, source = 1, f"{every} | lattice-copy --ignore-missing=true --include={q(listed)} ark:- ark:-"
    jobs.run(
        "ctm",
        f"""{source} | lattice-1best --acoustic-scale={ACOUSTIC_SCALE} ark:- ark:- |
          lattice-align-words-lexicon {q(lattices)}/align_lexicon.int {q(lattices)}/final.mdl ark:- ark:- |
          nbest-to-ctm --frame-shift={FRAME_SECONDS} ark:- {q(scratch())}/$JOB""",
        nj,
    )
    names = read_numbered_symbols(lattices / "words.txt")
    return read_numbered_ctm([scratch() / str(job) for job in range(1, nj + 1)], names)


@step()
def ctm(data: TranscribedData, lattices: Path, out: Output, *, cmd: Cmd = LOCAL) -> None:
    """Write the transcripts' word times: `ctm` in recording time, and `tokens.ctm` in each utterance's.

    lattices: the output of steps/gmm/lattices.py, made with a lang directory that has all of this data's words
    """
    words = timed_words(lattices, Jobs(cmd, out))
    write_hypotheses(data, words, out)
    unaligned = [utterance for utterance, text in read_table(data / "text").items() if text and utterance not in words]
    write_lines(out / "unaligned.txt", unaligned)
    if unaligned:
        say(f"{len(unaligned)} utterances do not fit their transcripts and have no times: {out}/unaligned.txt")


if __name__ == "__main__":
    ctm.main()
