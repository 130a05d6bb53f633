"""Learns a detector from a development set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from sklearn.linear_model import LogisticRegression

from local.kws.classifier.candidates import Archive
from local.kws.classifier.detector import Detector
from local.kws.classifier.features import as_if_unknown, features
from local.kws.matching.fuzzy import Confusions
from local.kws.matching.phone_confusions import learn_confusions
from local.search.nist.formats import Excerpt, Lexeme
from local.search.nist.keywords import Keyword, KeywordList
from local.search.nist.reference import NOT_WORDS, Reference, follows
from steps.lexicon.pronouncer import Pronouncer
from utils.arrays import Doubles, Mask
from utils.datadir import repeatable_sample
from utils.errors import UserError
from utils.language import TAGS

MAX_WORDS, MAX_PHRASES = 1500, 200
# Common words would swamp the rest, and are not what people look for.
MAX_OCCURRENCES = 10
LEAST_EXAMPLES = 5
INVERSE_PENALTY = 0.15
# Each known word's candidate is also learnt as an unknown word's, with these weights, for a set that has few of those.
# Words that are really unknown match worse than these do, so the right ones count for more.
AS_UNKNOWN_RIGHT, AS_UNKNOWN_WRONG = 0.12, 0.03


def practice_queries(lexemes: Sequence[Lexeme]) -> list[str]:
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


def fit(evidence: Mapping[str, Doubles], is_right: Mask) -> dict[str, float]:
    """Logistic regression on standardised features, with the standardisation folded into the weights."""
    right, wrong = np.count_nonzero(is_right), np.count_nonzero(~is_right)
    if min(right, wrong) < LEAST_EXAMPLES:
        raise UserError(
            f"a detector learns from {LEAST_EXAMPLES} right and {LEAST_EXAMPLES} wrong candidates at least, and this "
            f"set gives {right} and {wrong}: are the references those of this audio?"
        )
    known = ~np.isnan(evidence["0.word_cost"])
    columns = features({name: np.append(evidence[name], more[known]) for name, more in as_if_unknown(evidence).items()})
    shares = np.append(np.ones(len(is_right)), np.where(is_right[known], AS_UNKNOWN_RIGHT, AS_UNKNOWN_WRONG))
    # On 100 hours this table takes over a gigabyte, so it is held once and standardised in place.
    names, table = list(columns), np.array(list(columns.values())).T
    del columns
    mean, spread = table.mean(axis=0), np.maximum(table.std(axis=0), 0.01)
    table -= mean
    table /= spread
    model = LogisticRegression(C=INVERSE_PENALTY, solver="newton-cholesky")
    model.fit(table, np.append(is_right, is_right[known]), shares)
    slopes = model.coef_[0] / spread
    weights = dict(zip(names, slopes.tolist(), strict=True))
    weights["bias"] += float(model.intercept_[0] - slopes @ mean)
    return weights


def train_detector(
    archive: Archive, excerpts: list[Excerpt], lexemes: list[Lexeme], pronouncer: Pronouncer
) -> Detector:
    confusions = phone_confusions(archive, lexemes, pronouncer)
    queries = {text: text for text in practice_queries(lexemes)}
    truth = Reference(excerpts, lexemes, KeywordList([Keyword(*query) for query in queries.items()]))
    examples, is_right = [], []
    for candidates, evidence in archive.evidence(queries, pronouncer, confusions):
        verdicts = truth.judge(candidates)
        scored = np.array([verdict is not None for verdict in verdicts], bool)
        examples.append({name: values[scored] for name, values in evidence.items()})
        is_right += [verdict for verdict in verdicts if verdict is not None]
    columns = {name: np.concatenate([group[name] for group in examples]) for name in examples[0]} if examples else {}
    return Detector(archive.kinds, confusions, fit(columns, np.array(is_right, bool)))
