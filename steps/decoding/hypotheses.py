"""A hypotheses folder: `text` and `ctm` for users, and `tokens.ctm`, the recogniser's own output, for later steps."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from utils.ctm import Placements, TimedWord, join_units, read_ctm, write_ctm
from utils.datadir import read_table, write_table

LIKELIHOODS = "likelihoods"


def write_hypotheses(data: Path, tokens: Mapping[str, Sequence[TimedWord]], out: Path) -> None:
    """Every utterance gets a line."""
    words = {utterance: list(join_units(tokens.get(utterance, []))) for utterance in read_table(data / "utt2spk")}
    text = {utterance: " ".join(timed.word for timed in words[utterance]) for utterance in words}
    write_ctm(out / "tokens.ctm", tokens)
    write_ctm(out / "ctm", words, Placements(data))
    write_table(out / "text", text)


def read_tokens(folder: Path) -> dict[str, list[TimedWord]]:
    return read_ctm([folder / "tokens.ctm"])


def read_likelihoods(folder: Path) -> dict[str, float]:
    """Only steps/best_words.py writes them."""
    return {utterance: float(value) for utterance, value in read_table(folder / LIKELIHOODS).items()}


def read_numbered_ctm(paths: Sequence[Path], tokens: Mapping[str, str]) -> dict[str, list[TimedWord]]:
    """A CTM from Kaldi's programs, which print word numbers."""
    return {key: [word._replace(word=tokens[word.word]) for word in words] for key, words in read_ctm(paths).items()}
