#!/usr/bin/env python3
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Annotated

lazy import numpy as np

from local.search.inputs import IndexFolder
from utils.datadir import repeatable_sample
from utils.errors import UserError
from utils.offload import as_job
from utils.stamps import STAMPS, Reads
from utils.step import Output, step
lazy from local.kws.classifier.candidates import Archive
lazy from local.kws.classifier.detector import LEXICON, Detector
lazy from local.kws.classifier.features import as_if_unknown, features
lazy from local.kws.matching.fuzzy import Confusions
lazy from local.kws.matching.phone_confusions import learn_confusions
lazy from local.search.logistic import fit_logistic
lazy from local.search.nist.formats import ECF_FILE, RTTM_FILE, Excerpt, Lexeme, read_ecf, read_rttm
lazy from local.search.nist.keywords import Keyword, KeywordList
lazy from local.search.nist.reference import NOT_WORDS, Reference, follows
lazy from steps.lexicon.phone_set import PhoneSet
lazy from steps.lexicon.pronouncer import Pronouncer, load_pronouncer
lazy from utils.arrays import Doubles, Mask
lazy from utils.language import TAGS

MAX_WORDS, MAX_PHRASES = 1500, 200
# Common words would swamp the rest, and are not what people look for.
MAX_OCCURRENCES = 10
LEAST_EXAMPLES = 5
L2 = 1 / 0.15
# Each known word's candidate is also learnt as an unknown word's, with these weights, for a set that has few of those.
# Words that are really unknown match worse than these do, so the right ones count for more.
AS_UNKNOWN_RIGHT, AS_UNKNOWN_WRONG = 0.12, 0.03


def training_keywords(lexemes: Sequence[Lexeme]) -> list[str]:
    """Words and two-word phrases of the set itself, so that the detector owes nothing to any one keyword list."""

    def is_word(lexeme: Lexeme) -> bool:
        return lexeme.kind not in NOT_WORDS and lexeme.word not in TAGS

    def sample(counts: Counter[str], size: int) -> list[str]:
        rare = [text for text, count in counts.items() if count <= MAX_OCCURRENCES] or list(counts)
        return repeatable_sample(rare, size)

    ordered = sorted(lexemes)
    pairs = (f"{a.word} {b.word}" for a, b in pairwise(ordered) if is_word(a) and is_word(b) and follows(a, b))
    return sample(Counter(x.word for x in ordered if is_word(x)), MAX_WORDS) + sample(Counter(pairs), MAX_PHRASES)


def phone_confusions(archive: Archive, lexemes: Sequence[Lexeme], pronouncer: Pronouncer) -> list[Confusions]:
    words = sorted({lexeme.word for lexeme in lexemes}.difference(TAGS))
    spelt = zip(words, archive.spell(words, pronouncer), strict=True)
    phones_of = {word: [phone for part in several[0] for phone in part] for word, several in spelt if several}
    return [learn_confusions(index, lexemes, phones_of) for index in archive.indexes]


def fit_weights(scores: Mapping[str, Doubles], is_right: Mask) -> dict[str, float]:
    """The weight of each feature."""
    right, wrong = np.count_nonzero(is_right), np.count_nonzero(~is_right)
    if min(right, wrong) < LEAST_EXAMPLES:
        raise UserError(
            f"a detector learns from {LEAST_EXAMPLES} right and {LEAST_EXAMPLES} wrong candidates at least, and this "
            f"set gives {right} and {wrong}: are the references those of this audio?"
        )
    known = ~np.isnan(scores["0.word_cost"])
    columns = features({name: np.append(scores[name], more[known]) for name, more in as_if_unknown(scores).items()})
    shares = np.append(np.ones(len(is_right)), np.where(is_right[known], AS_UNKNOWN_RIGHT, AS_UNKNOWN_WRONG))
    names, table = list(columns), np.array(list(columns.values())).T
    del columns
    penalty = [max(column.var(), 1e-4) * L2 * (name != "bias") for name, column in zip(names, table.T, strict=True)]
    weights = fit_logistic(table, np.append(is_right, is_right[known]), np.array(penalty), counts=shares)
    return dict(zip(names, weights.tolist(), strict=True))


def train_detector(
    archive: Archive, excerpts: list[Excerpt], lexemes: list[Lexeme], pronouncer: Pronouncer
) -> Detector:
    confusions = phone_confusions(archive, lexemes, pronouncer)
    queries = {text: text for text in training_keywords(lexemes)}
    truth = Reference(excerpts, lexemes, KeywordList([Keyword(*query) for query in queries.items()]))
    examples, is_right = [], []
    for candidates, scores in archive.candidates(queries, pronouncer, confusions):
        verdicts = truth.judge(candidates)
        scored = np.array([verdict is not None for verdict in verdicts], bool)
        examples.append({name: values[scored] for name, values in scores.items()})
        is_right += [verdict for verdict in verdicts if verdict is not None]
    columns = {name: np.concatenate([group[name] for group in examples]) for name in examples[0]} if examples else {}
    return Detector(archive.kinds, confusions, fit_weights(columns, np.array(is_right, bool)))


@step(version=3)
@as_job(mem="8G")
def train(
    dev: Annotated[Path, Reads("ecf.xml", "rttm")],
    lexicon: Path,
    indexes: list[IndexFolder],
    out: Output,
    *,
    frames: IndexFolder | None = None,
) -> None:
    """Train a detector on a development set: the decodes' phone confusions, and the weights of its classifier.

    dev: a folder with ecf.xml and rttm
    lexicon: a word inventory, which pronounces the keywords
    indexes: that set's indexes, one for each decode
    frames: that set's network outputs, from local/kws/frames.py
    """
    archive = Archive(indexes, frames)
    shutil.copytree(
        lexicon, out / LEXICON, ignore=shutil.ignore_patterns(STAMPS, "log", "lexicon.txt"), dirs_exist_ok=True
    )
    pronouncer = load_pronouncer(out / LEXICON)
    # A keyword's phone that the model lacks becomes the nearest that it has.
    pronouncer.phone_set = PhoneSet([phone for phone, number in archive.phones.items() if number])
    pronouncer.save()
    train_detector(archive, read_ecf(dev / ECF_FILE), read_rttm(dev / RTTM_FILE), pronouncer).save(out)


if __name__ == "__main__":
    train.main()
