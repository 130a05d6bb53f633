import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steps.lexicon.accuracy import measure, train_g2p
from steps.lexicon.alignment import MAX_RUN, LetterAligner
from steps.lexicon.g2p import G2P
from steps.lexicon.ipa import SOUNDS, compact
from steps.lexicon.phone_error import phone_error
from steps.lexicon.phone_set import PhoneSet
from steps.lm.ngram.model import EOS

RULES = {"sh": "S", "c(?=[ei])": "s", "c": "k", "x": "k s", "e$": "", "aa": "A"}


def by_rule(word):
    pattern = "|".join(f"({rule})" for rule in RULES) + "|."
    parts = (
        [*RULES.values()][found.lastindex - 1] if found.lastindex else found[0] for found in re.finditer(pattern, word)
    )
    return tuple(" ".join(parts).split())


@pytest.fixture(scope="module")
def lexicon():
    rng = np.random.default_rng(0)
    syllables = [
        onset + vowel for onset in ("sh", "c", "x", "t", "m", "s", "k") for vowel in ("a", "aa", "e", "i", "o")
    ]
    return {word: [by_rule(word)] for word in ("".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(900))}


@pytest.fixture(scope="module")
def aligner(lexicon):
    return LetterAligner.train([(word, said) for word, [said] in lexicon.items()])


@pytest.fixture(scope="module")
def g2p(lexicon):
    return train_g2p(dict(list(lexicon.items())[100:]))


def test_cuts_between_syllables_cut_the_phones_there(aligner):
    [offsets] = aligner.offsets([("shaaxime", by_rule("shaaxime"))])
    assert [offsets[cut] for cut in (0, 4, 5, 6, 8)] == [0, 2, 4, 5, 6]


@given(st.text("shaxeq", min_size=1, max_size=4), st.lists(st.sampled_from("SAksaz"), max_size=4).map(tuple))
def test_the_alignment_is_the_likeliest_of_all(aligner, word, said):
    def probability(offsets):
        total = 1.0
        for letter, (start, end) in zip(word, itertools.pairwise(offsets), strict=True):
            row = aligner.letters.get(letter, 0)
            total *= aligner.lengths[row, min(end - start, MAX_RUN)]
            for place, phone in enumerate(said[start:end]):
                total *= aligner.emissions[
                    row, 0 if end - start == 1 else min(place + 1, 2), aligner.phones.get(phone, 0)
                ]
        return total

    cuts = itertools.combinations_with_replacement(range(len(said) + 1), len(word) - 1)
    [offsets] = aligner.offsets([(word, said)])
    assert offsets[-1] == len(said)
    assert np.log(probability(offsets)) == pytest.approx(max(np.log(probability([0, *c, len(said)])) for c in cuts))


def test_g2p_learns_the_rules_and_survives_saving(g2p, lexicon, tmp_path):
    g2p.save(tmp_path)
    assert measure(G2P.load(tmp_path), dict(list(lexicon.items())[:100])).word <= 2
    assert g2p("tása's") == [("t", "a", "s", "a", "s")]
    assert g2p("tuba") == []


def test_g2p_probabilities_sum_to_one(g2p):
    nodes = {key: node for node, key in enumerate(g2p.keys.tolist())}

    def probability(context, token):
        if node := nodes.get(context * g2p.tokens + token):
            return np.exp(g2p.log_probability[node])
        return np.exp(g2p.log_backoff[context]) * probability(g2p.shorter[context], token)

    for context in range(0, len(nodes), 97):
        assert sum(probability(context, token) for token in range(g2p.tokens)) == pytest.approx(1)
        assert probability(context, EOS) > 0


@pytest.mark.parametrize(
    ("symbol", "phones"),
    [
        ("ˈaː", "aː"),
        ("t͡ʃː", "tʃ tʃ"),
        ("d̪ʱ", "dʰ"),
        ("ɯᵝɯᵝ", "ɯː"),
        ("ẽː", "ẽ"),
        ("aɪə", "aɪ ə"),
        ("əl", "ə l"),
        ("a˥", "a"),
    ],
)
def test_compact_notation(symbol, phones):
    assert compact(symbol) == tuple(phones.split())


@pytest.mark.parametrize(
    ("phone", "known", "nearest"),
    [
        ("ʈʰ", "t d k a", "t"),
        ("ɛɪ", "e i a t", "e i"),
        ("dʒ", "tʃ d ʒ", "d ʒ"),
        ("kʲ", "k j t", "k j"),
        ("AH2", "AA1 AH0 T", "AH0"),
        ("ख", "क त अ", "क"),
        ("ख", "k t a", ""),
    ],
)
def test_nearest_phone(phone, known, nearest):
    assert PhoneSet(known.split()).nearest(phone) == tuple(nearest.split())


@given(st.sampled_from(sorted(SOUNDS)), st.sets(st.sampled_from(sorted(SOUNDS))))
def test_a_vowel_stays_a_vowel_and_a_consonant_a_consonant(phone, known):
    nearest = PhoneSet(known | {"a", "t"}).nearest(phone)
    assert nearest and set(nearest) <= known | {"a", "t"}
    assert {SOUNDS[near].manner == "vowel" for near in nearest} == {SOUNDS[phone].manner == "vowel"}


def test_errors_count_against_the_nearest_variant():
    reference = {"a": [tuple("xyz"), tuple("abcd")], "b": [tuple("ab")], "c": [tuple("abcd")]}
    assert measure({"a": [tuple("abc")], "b": [], "c": [tuple("abcd")]}.get, reference) == (30, pytest.approx(200 / 3))


def test_espeak_is_close_to_a_czech_dictionary(shared, capsys):
    phone_error(shared / "pronunciations/cs.tsv", lang="cs")
    assert all(0 < float(error) < 4 for error in re.findall(r"phone error (\S+)", capsys.readouterr().out) or [0])
