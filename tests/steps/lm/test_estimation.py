import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steps.lm.evaluate import evaluate_lm
from steps.lm.ngram import counting
from steps.lm.ngram.folder import LanguageModel
from steps.lm.ngram.interpolation import fit_weights, interpolate
from steps.lm.ngram.kneser_ney import kneser_ney
from steps.lm.ngram.model import SPECIAL_WORDS, encode
from steps.lm.ngram.pruning import prune
from steps.lm.sources.folder import read_counts, write_word_list
from steps.lm.train import train_lm
from tests.steps.lm.plain import Arpa, KneserNey, make_source, zipf_sentences
from utils.errors import UserError
from utils.jobs import output_of, q
from utils.results import collecting

WORDS = [*SPECIAL_WORDS, *(f"w{rank}" for rank in range(60))]
UNIFORM = np.array([0] + [1 / 62] * 62)


def model_of(sentences, order, limit=10**9):
    tokens = encode(sentences, WORDS)
    counts = counting.count_ngrams(tokens, len(WORDS), order, limit)
    return kneser_ney(WORDS, tokens, counts, UNIFORM), counts


def ngrams_of(model):
    return {
        tuple(model.words[word] for word in row): prob
        for depth, level in enumerate(model.levels)
        for *row, prob in zip(*model.rows(depth, np.arange(len(level.keys))), level.prob, strict=True)
    }


def probability(model, ngram):
    row = [-1] * len(model.levels) + [WORDS.index(word) for word in ngram]
    return model.last_word_probabilities(np.array([row[-len(model.levels) :]], np.int32))[0]


def assert_sound(arpa):
    for history in arpa.histories()[::7]:
        probabilities = [arpa(history, word) for word in arpa.words]
        assert min(probabilities) > 0
        assert sum(probabilities) == pytest.approx(1, abs=1e-3)
    for ngram in arpa.prob:
        assert len(ngram) == 1 or (ngram[1:] in arpa.prob and ngram[:-1] in arpa.prob)


@given(
    seed=st.integers(0, 999),
    count=st.sampled_from([1, 5, 300]),
    order=st.integers(1, 5),
    gaps=st.sampled_from([0, 0.15]),
    limit=st.sampled_from([0, 150, 1500, 10**9]),
    part=st.sampled_from([200, 10**6]),
)
def test_kneser_ney_equals_the_plain_recursion(seed, count, order, gaps, limit, part):
    sentences = zipf_sentences(seed, count, gaps=gaps)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "TOKENS_PER_PART", part)
        model, counts = model_of(sentences, order, limit)
    assert model.ngram_count <= limit
    assert limit < 10**9 or set(counts.cutoffs) <= {1}
    plain = KneserNey(sentences, order, dict(zip(WORDS, UNIFORM, strict=True)), counts.cutoffs)
    held_out = sentences[:5] + zipf_sentences(seed + 1, 10, gaps=gaps)
    expected = []
    for sentence in held_out:
        words = ("<s>", *sentence.split(), "</s>")
        ends = (end for end in range(1, len(words)) if words[end] != "<gap>")
        expected += [plain(words[max(0, end - order + 1) : end], words[end]) for end in ends]
    assert model.probabilities(encode(held_out, WORDS)) == pytest.approx(expected, rel=1e-9)


def test_perplexity_matches_opengrms_reading_and_is_as_good_as_its_own_model(tmp_path):
    sentences, held_out = zipf_sentences(0, 2000), zipf_sentences(1, 300)
    source = make_source(tmp_path / "text", sentences)
    make_source(tmp_path / "dev", held_out)
    train_lm([source], tmp_path / "lm")
    printed = output_of(
        f"""cd {q(tmp_path)}; gunzip -c lm/lm.arpa.gz | ngramread --ARPA >ours.fst
        ngraminfo ours.fst; fstsymbols --save_isymbols=symbols ours.fst /dev/null
        for name in text dev; do
          farcompilestrings --fst_type=compact --symbols=symbols --keep_symbols $name/sentences.txt >$name.far; done
        ngramcount --order=3 text.far | ngrammake --method=kneser_ney --bins=3 >theirs.fst
        ngramperplexity ours.fst dev.far; ngramperplexity theirs.fst dev.far"""
    )
    ours, theirs = map(float, re.findall(r"perplexity = (\S+)", printed))
    model = LanguageModel.load(tmp_path / "lm").model
    assert re.search(r"normalized\s+y", printed)
    assert model.perplexity(encode(held_out, model.words)) == pytest.approx(ours, rel=1e-3)
    assert ours < 1.01 * theirs


@pytest.mark.parametrize(
    "sentences, order",
    [(["a"], 4), (["a b"] * 50, 3), (["a a a a a a"], 6), (zipf_sentences(0, 3000, words=6), 5), (["a <unk> b"], 1)],
)
@pytest.mark.parametrize("graph_ngrams", [10**6, 40, 0])
def test_tiny_text_and_tiny_vocabularies_give_sound_models(tmp_path, sentences, order, graph_ngrams):
    train_lm([make_source(tmp_path / "text", sentences)], tmp_path / "lm", order=order, graph_ngrams=graph_ngrams)
    arpa = Arpa(tmp_path / "lm/lm.arpa.gz")
    assert_sound(arpa)
    assert sum(len(ngram) > 1 for ngram in arpa.prob) <= graph_ngrams
    assert "<unk>" in sentences[0] or 0 < arpa((), "<unk>") <= 1e-4


def test_the_mixture_is_exact_on_every_listed_ngram():
    models = [model_of(zipf_sentences(seed, 40, gaps=0.1), order)[0] for seed, order in enumerate((1, 4, 2))]
    weights = np.array([0.2, 0.5, 0.3])
    mixed = ngrams_of(interpolate(models, weights))
    assert mixed.keys() == {ngram for model in models for ngram in ngrams_of(model)}
    for ngram, found in mixed.items():
        assert found == pytest.approx(weights @ [probability(model, ngram) for model in models])


def test_weights_recover_the_mixture_that_made_the_text():
    chance = np.random.default_rng(0)
    components, truth = chance.dirichlet(np.full(50, 0.3), 3), np.array([0.6, 0.1, 0.3])
    words = chance.choice(50, 20_000, p=truth @ components)
    assert fit_weights(components[:, words]) == pytest.approx(truth, abs=0.02)


def test_pruning_removes_the_ngram_whose_loss_changes_the_model_least():
    model = model_of(zipf_sentences(3, 30), 2)[0]
    frequencies = np.random.default_rng(0).dirichlet(np.ones(len(WORDS)))
    frequencies[0] = frequencies[1]
    ngrams, unigrams = ngrams_of(model), model.levels[0].prob[1:]

    def divergence(ngram):
        before = np.array([probability(model, (ngram[0], word)) for word in WORDS[1:]])
        stays = np.array([(ngram[0], word) in ngrams and word != ngram[1] for word in WORDS[1:]])
        after = np.where(stays, before, unigrams * (1 - before[stays].sum()) / unigrams[~stays].sum())
        return frequencies[WORDS.index(ngram[0])] * (before * np.log(before / after)).sum()

    losses = {ngram: divergence(ngram) for ngram in ngrams if len(ngram) == 2}
    kept = ngrams_of(prune(model, 50, frequencies)).keys() & losses.keys()
    assert 45 <= len(kept) <= 50
    assert min(losses[ngram] for ngram in kept) >= max(losses[ngram] for ngram in losses.keys() - kept) - 1e-12


@pytest.fixture
def sources(tmp_path):
    write_word_list(tmp_path / "list", {f"w{rank}": 10_000 // (rank + 1) for rank in range(100)})
    return [
        make_source(tmp_path / "spoken", [*zipf_sentences(0, 15), "rare"]),
        make_source(tmp_path / "related", zipf_sentences(1, 500, gaps=0.05), "text"),
        make_source(tmp_path / "unrelated", zipf_sentences(2, 500, prefix="x"), "text"),
        tmp_path / "list",
    ]


def test_dev_weighs_the_sources_and_adds_no_word(tmp_path, sources):
    dev = make_source(tmp_path / "dev", [*zipf_sentences(3, 100), "secret"])
    train_lm(sources, tmp_path / "lm", dev=dev, vocab_size=70, graph_ngrams=300)
    weights = LanguageModel.load(tmp_path / "lm").weights
    vocabulary = read_counts(tmp_path / "lm/vocab.txt")
    assert weights[str(sources[1])] > 0.5 and weights[str(sources[2])] < 0.02
    assert len(vocabulary) == 70 and "secret" not in vocabulary
    assert vocabulary.keys() >= {"rare", *(f"w{rank}" for rank in range(60))}
    full, pruned = Arpa(tmp_path / "lm/full.arpa.gz"), Arpa(tmp_path / "lm/lm.arpa.gz")
    assert_sound(full)
    assert_sound(pruned)
    assert pruned.prob.items() < full.prob.items()
    train_lm(sources, tmp_path / "lm", dev=dev)
    assert not (tmp_path / "lm/full.arpa.gz").exists()


def test_transcribed_and_extra_words_outlast_the_size_limit(tmp_path, sources):
    (tmp_path / "lexicon.txt").write_text("\ufeffnew n u\r\nnew n e\r\n", encoding="utf-8")
    train_lm(sources[:1], tmp_path / "lm", vocab_size=1, extra_words=tmp_path / "lexicon.txt")
    assert read_counts(tmp_path / "lm/vocab.txt").keys() == {"new", *read_counts(sources[0] / "counts.txt")}
    assert_sound(Arpa(tmp_path / "lm/lm.arpa.gz"))


def test_refusals_name_their_cause(tmp_path, sources):
    with pytest.raises(UserError, match="need --dev"):
        train_lm(sources, tmp_path / "lm")
    with pytest.raises(UserError, match="not a source folder"):
        train_lm([sources[0] / "sentences.txt"], tmp_path / "lm")
    (tmp_path / "words").write_text("a\n#0\n")
    with pytest.raises(UserError, match="words:2: #0 is reserved"):
        train_lm(sources[:1], tmp_path / "lm", extra_words=tmp_path / "words")


def test_evaluation_reports_oov_perplexity_and_overlap(tmp_path):
    train_lm([make_source(tmp_path / "train", ["a b", "b c a"])], tmp_path / "lm")
    (tmp_path / "text").write_text("1 a b\n2 a b\n3 c z b a\n4\n")
    with collecting() as rows:
        evaluate_lm(tmp_path / "lm", tmp_path / "text", tmp_path / "out", lang="cs", set="test", system="lm")
    arpa = Arpa(tmp_path / "lm/lm.arpa.gz")
    scores = 2 * arpa.sentence("a b") + [
        arpa(("<s>",), "c"),
        arpa((), "b"),
        arpa(("b",), "a"),
        arpa(("b", "a"), "</s>"),
    ]
    expected = {"oov": 12.5, "perplexity": math.prod(scores) ** (-1 / len(scores)), "seen_sentences": 2}
    assert {row[5]: float(row[6]) for row in rows} == pytest.approx(expected, rel=1e-4)
