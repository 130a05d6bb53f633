#!/usr/bin/env python3
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from local.lid.evidence import FIRST_PASS_FORMAT, LEAST_SHARE, mean_confidence
from steps.best_words import best_words
from steps.decoding.hypotheses import read_tokens
from steps.decoding.lattices import Decode, Weights
from utils.datadir import FeatureData, read_table
from utils.files import numbered_lines, write_lines, write_versioned
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step
from utils.words import untag

# A decode of garbage drops the right language as easily as any other, so only a sure one rules languages out.
SURE_CONFIDENCE = 0.7
# Lattice posteriors are too sure of themselves.
FLATTENING = 0.5


def expected_frames(decode: Decode, weights: Weights, jobs: Jobs) -> dict[str, dict[str, float]]:
    """For each utterance, how many frames each language's words are expected to cover."""
    # Status 1 says that no lattice has a word.
    jobs.run(
        "posteriors",
        f"""{decode.read()} | {weights.apply()} |
          {{ lattice-arc-post --acoustic-scale={FLATTENING} --lm-scale={FLATTENING} \\
            {q(decode.model)}/final.mdl ark:- {q(scratch())}/$JOB || [ $? = 1 ]; }}""",
        decode.nj,
    )
    language_of = {number: untag(token)[0] for number, token in decode.tokens().items()}
    frames: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for job in range(1, decode.nj + 1):
        for _, line in numbered_lines(scratch() / str(job)):
            utterance, _, length, posterior, word, *_ = line.split()
            frames[utterance][language_of[word]] += float(posterior) * (int(length) + 1)
    return frames


@step()
def first_pass(
    data: FeatureData,
    lattices: Path,
    weights: Annotated[Path, Reads("weights.json")],
    out: Output,
    *,
    langs: str,
    cmd: Cmd = LOCAL,
) -> str:
    """Read each language's share from a pooled decode, and list in shortlist.<lang> the utterances it may have.

    lattices: a decode with the pooled LM
    weights: the output of steps/tune.py for it
    langs: the languages, separated by spaces
    """
    best_words(data, lattices, weights, out / "words", cmd=cmd)
    tokens, frames = (
        read_tokens(out / "words"),
        expected_frames(Decode.load(lattices), Weights.load(weights), Jobs(cmd, out)),
    )
    codes = langs.split()
    shares, shortlists = {}, {}
    for utterance in read_table(data / "utt2spk"):
        total = sum(frames[utterance][lang] for lang in codes) if utterance in tokens else 0
        shares[utterance] = {lang: frames[utterance][lang] / total if total else 1 / len(codes) for lang in codes}
        is_sure = mean_confidence(tokens.get(utterance, [])) >= SURE_CONFIDENCE
        shortlists[utterance] = [lang for lang in codes if not is_sure or shares[utterance][lang] >= LEAST_SHARE]
    write_versioned(out / "first_pass.json", FIRST_PASS_FORMAT, {"shares": shares, "shortlists": shortlists})
    for lang in codes:
        # An empty list would leave the language's decode with no job.
        listed = [utterance for utterance in shortlists if lang in shortlists[utterance]] or [min(shortlists)]
        write_lines(out / f"shortlist.{lang}", listed)
    return f"  {sum(map(len, shortlists.values())) / len(shortlists):.2f} of {len(codes)} languages remain an utterance"


if __name__ == "__main__":
    first_pass.main()
