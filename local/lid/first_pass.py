#!/usr/bin/env python3
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from local.lid.scores.mbr_features import FIRST_PASS_FORMAT, LEAST_SHARE, mean_confidence
from steps.best_words import mbr_decode
from steps.decoding.lattices import Decode, Weights
from steps.decoding.recogniser import Tuned, extend_recogniser
from utils.datadir import FeatureData, read_table
from utils.files import numbered_lines, read_versioned, write_lines, write_versioned
from utils.jobs import Jobs, q
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, Output, scratch, step
from utils.words import untag

# A decode of garbage drops the right language as easily as any other, so only a sure one rules languages out.
SURE_CONFIDENCE = 0.6
# Lattice posteriors are too sure of themselves.
FLATTENING = 0.5
# Two languages are confusable if more than this share of their dev utterances would lose the right one to the other.
CHANCE_CONFUSIONS = 0.005
CONFUSABLE_FILE, CONFUSABLE_FORMAT = "confusable.json", 1

Shares = Mapping[str, float]


def expected_frames(decode: Decode, weights: Weights, jobs: Jobs, scratch: Path) -> dict[str, dict[str, float]]:
    """For each utterance, how many frames each language's words are expected to cover."""
    # Status 1 says that no lattice has a word.
    jobs.run(
        "posteriors",
        f"""{decode.read()} | {weights.apply()} |
          {{ lattice-arc-post --acoustic-scale={FLATTENING} --lm-scale={FLATTENING} \\
            {q(decode.model)}/final.mdl ark:- {q(scratch)}/$JOB || [ $? = 1 ]; }}""",
        decode.nj,
    )
    language_of = {number: untag(token)[0] for number, token in decode.tokens().items()}
    frames: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for job in range(1, decode.nj + 1):
        for _, line in numbered_lines(scratch / str(job)):
            utterance, _, length, posterior, word, *_ = line.split()
            frames[utterance][language_of[word]] += float(posterior) * (int(length) + 1)
    return frames


def leader(shares: Shares) -> str:
    return max(shares, key=shares.__getitem__)


def confusable_pairs(sure: Mapping[str, Shares], truth: Mapping[str, str]) -> list[list[str]]:
    """The pooled search drops a language within a few words, which is too early for close relatives."""
    sizes = Counter(truth.values())
    wrong = (u for u in sure if sure[u].get(truth[u], 1) < LEAST_SHARE)
    counts = Counter(tuple(sorted([truth[u], leader(sure[u])])) for u in wrong)
    return sorted([a, b] for (a, b), count in counts.items() if count > CHANCE_CONFUSIONS * (sizes[a] + sizes[b]))


def shortlist(shares: Shares, confusable: list[list[str]]) -> list[str]:
    """What a sure decode leaves."""
    return [lang for lang in shares if shares[lang] >= LEAST_SHARE or sorted([lang, leader(shares)]) in confusable]


def all_shortlists(
    shares: Mapping[str, Shares], sure: Mapping[str, Shares], confusable: list[list[str]]
) -> dict[str, list[str]]:
    return {u: shortlist(sure[u], confusable) if u in sure else list(shares[u]) for u in shares}


def read_confusable(folder: Path) -> list[list[str]]:
    return list(read_versioned(folder / CONFUSABLE_FILE, CONFUSABLE_FORMAT)["pairs"])


def language_shares(
    data: Path, pooled: Decode, weights: Weights, langs: Sequence[str], jobs: Jobs, scratch: Path
) -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """Of every utterance, and of those whose words are sure."""
    tokens, _ = mbr_decode(data, pooled, weights, jobs, scratch)
    frames, shares = expected_frames(pooled, weights, jobs, scratch), {}
    for utterance in read_table(data / "utt2spk"):
        total = sum(frames[utterance][lang] for lang in langs) if utterance in tokens else 0
        shares[utterance] = {lang: frames[utterance][lang] / total if total else 1 / len(langs) for lang in langs}
    return shares, {u: shares[u] for u in shares if mean_confidence(tokens.get(u, [])) >= SURE_CONFIDENCE}


@step(version=2)
def first_pass(
    data: FeatureData,
    lattices: Path,
    weights: Annotated[Path, Reads("weights.json")],
    out: Output,
    *,
    langs: str,
    dev: Annotated[Path, Reads(CONFUSABLE_FILE)] | None = None,
    cmd: Cmd = LOCAL,
) -> str:
    """Read each language's share from a pooled decode, and list in shortlist.<lang> the utterances it may have.

    lattices: a decode with the pooled LM
    weights: the output of steps/tune.py for it
    langs: the languages, separated by spaces
    dev: this step's output for the dev set; without it, DATA is the dev set, and shows which languages are confusable
    """
    decode, tuned, codes = Decode.load(lattices), Weights.load(weights), langs.split()
    shares, sure = language_shares(data, decode, tuned, codes, Jobs(cmd, out), scratch())
    extend_recogniser(out, [lattices], lambda source: Tuned(source, tuned))
    if dev:
        confusable = read_confusable(dev)
    else:
        confusable = confusable_pairs(sure, read_table(data / "utt2lang"))
        write_versioned(out / CONFUSABLE_FILE, CONFUSABLE_FORMAT, {"pairs": confusable})
    shortlists = all_shortlists(shares, sure, confusable)
    write_versioned(out / "first_pass.json", FIRST_PASS_FORMAT, {"shares": shares, "shortlists": shortlists})
    for lang in codes:
        # An empty list would leave the language's decode with no job.
        listed = [utterance for utterance in shortlists if lang in shortlists[utterance]] or [min(shortlists)]
        write_lines(out / f"shortlist.{lang}", listed)
    return f"  {sum(map(len, shortlists.values())) / len(shortlists):.2f} of {len(codes)} languages remain an utterance"


if __name__ == "__main__":
    first_pass.main()
