import functools
import math
import random
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from steps.lang.lang import one_language_arcs
from steps.lm.const_arpa import const_arpa
from steps.lm.neural.description import Description
from steps.lm.neural.expansion import END, Arc, History, TextLattice, parse_lattices, rescore_lattices
from steps.lm.pool import pool_lms
from steps.lm.rescore import rescore
from steps.lm.rescore_neural import rescore_neural
from steps.lm.sources.folder import read_counts
from steps.lm.train import train_lm
from steps.lm.train_neural import train_neural
from tests.steps.lm.plain import Arpa, make_source, zipf_sentences
from utils.errors import UserError
from utils.jobs import output_of, q

SLOTS = {"long": [["w0", "w1"], ["w3", "w2", "<unk>"], ["w1", "w9"]], "short": [["w5", "w0"]], "silent": []}


def cost(probabilities):
    return -sum(map(math.log, probabilities))


@pytest.mark.parametrize("order, graph_ngrams", [(4, 50), (1, 0)])
def test_rescored_paths_cost_what_the_full_model_says(tmp_path, lattices, order, graph_ngrams):
    source = make_source(tmp_path / "text", zipf_sentences(0, 300, words=12))
    train_lm([source], tmp_path / "lm", order=order, graph_ngrams=graph_ngrams)
    lattices.compile(tmp_path / "lm", [f"w{rank}" for rank in range(10)])
    before = lattices.paths(lattices.sausages(SLOTS))
    const_arpa(lattices.lang, tmp_path / "lm", tmp_path / "full")
    rescore(lattices.lang, tmp_path / "full", tmp_path / "decode", tmp_path / "rescored")
    after = lattices.paths(tmp_path / "rescored")
    full = Arpa(tmp_path / "lm" / ("full.arpa.gz" if order > 1 else "lm.arpa.gz"))
    assert after.keys() == {(key, " ".join(path)) for key, slots in SLOTS.items() for path in product(*slots)}
    for (key, sentence), (graph, acoustic, alignment) in after.items():
        assert graph == pytest.approx(len(sentence.split()) + cost(full.sentence(sentence)), abs=2e-3)
        assert (acoustic, alignment) == (pytest.approx(before[key, sentence][1]), before[key, sentence][2])
    (tmp_path / "full/words.txt").write_text("<eps> 0\n")
    with pytest.raises(UserError, match=r"another words\.txt"):
        rescore(lattices.lang, tmp_path / "full", tmp_path / "decode", tmp_path / "refused")


def test_a_pooled_sentence_keeps_to_one_language_and_its_scores(tmp_path, lattices):
    lms = [tmp_path / "cs", tmp_path / "nl"]
    for seed, lm in enumerate(lms):
        train_lm([make_source(tmp_path / f"text{seed}", zipf_sentences(seed, 200, words=12))], lm, order=3 - seed)
    pool_lms(lms, tmp_path / "pooled", langs="cs nl")
    pooled = Arpa(tmp_path / "pooled/lm.arpa.gz")
    for lm in lms:
        own = Arpa(lm / "lm.arpa.gz")
        for sentence in zipf_sentences(5, 20, words=12):
            tagged = " ".join(f"{lm.name}:{word}" for word in sentence.split())
            assert pooled.sentence(tagged)[:-1] == pytest.approx(own.sentence(sentence)[:-1], rel=1e-4)

    pool_lms(lms, tmp_path / "pooled", langs="cs nl", words=5, ngrams=20)
    words = list(read_counts(tmp_path / "pooled/vocab.txt"))
    assert len(words) == 10 and sum(len(ngram) > 1 for ngram in Arpa(tmp_path / "pooled/lm.arpa.gz").prob) <= 40
    arcs = "".join(f"{arc}\n" for arc in one_language_arcs(lattices.compile(tmp_path / "pooled", words)))
    output_of(f"cd {q(lattices.lang)}; fstcompile | fstarcsort | fsttablecompose G.fst - >one; mv one G.fst", arcs)
    found = lattices.paths(lattices.sausages({"u": [["cs:w0", "nl:w0"], ["<unk>"], ["cs:w0", "nl:w0"]]}))
    assert {sentence for _, sentence in found} == {"cs:w0 <unk> cs:w0", "nl:w0 <unk> nl:w0"}


def all_paths(lattice, state=0):
    for arc in lattice.arcs[state]:
        for words, graph, marks in [((), 0.0, ())] if arc.target is None else all_paths(lattice, arc.target):
            yield (arc.word, *words), arc.graph_cost + graph, (arc.alignment, *marks)


def context_cost(words):
    return random.Random(" ".join(words[-4:])).uniform(-2, 2)


@given(seed=st.integers(0, 9999), histories=st.sampled_from([1, 2, 10**6]))
def test_expansion_keeps_every_path_and_is_exact_with_enough_histories(seed, histories):
    chance, inputs = random.Random(seed), []
    for size in (chance.randint(1, 7), chance.randint(1, 7)):
        arcs = {state: [] for state in range(size)}
        for state in range(size):
            targets = [state + 1, *chance.choices(range(state + 1, size), k=2)] if state + 1 < size else []
            targets += [None] if not targets or chance.random() < 0.2 else []
            for index, target in enumerate(targets):
                word = END if target is None else chance.choice("0123")
                arcs[state].append(Arc(target, word, chance.randint(0, 5), 1.0, f"{state}_{index}"))
        inputs.append(TextLattice(f"u{len(inputs)}", arcs))

    def scorer(before, words):
        states = [(*history.state, word) for history, word in zip(before, words, strict=True)]
        return list(map(context_cost, states)), states

    outputs = rescore_lattices(inputs, scorer, History(("<s>",), ()), histories, 0.1)
    outputs = parse_lattices(line for lattice in outputs for line in lattice.lines())
    for source, result in zip(inputs, outputs, strict=True):
        expected, found = ({marks: (w, c) for w, c, marks in all_paths(each)} for each in (source, result))
        assert {marks: words for marks, (words, _) in found.items()} == {m: w for m, (w, _) in expected.items()}
        assert len(result.arcs) <= histories * len(source.arcs)
        for marks, (words, graph) in expected.items() if histories > 2 else ():
            spoken = [word for word in words if word != "0"]
            added = sum(context_cost(spoken[: end + 1]) for end in range(len(spoken)))
            assert found[marks][1] == pytest.approx(graph + added, abs=1e-4)


@pytest.mark.slow
def test_the_neural_lm_learns_what_the_ngram_cannot_and_rescores_with_it(tmp_path, lattices):
    from steps.lm.neural.network import LstmLm
    from steps.lm.neural.pieces import Pieces
    from steps.lm.neural.training import word_probabilities

    names = ["kolo", "pes", "žába"]
    sentences = [f"{name} {link} {name}" for name, link in product(names, ["a", "na", "to"])]
    source = make_source(tmp_path / "text", sentences)
    train_lm([source], tmp_path / "lm", order=2)
    train_neural(tmp_path / "lm", source, tmp_path / "neural", pieces=30, width=48, updates=200)
    description = Description.load(tmp_path / "neural")
    assert description.mixture_perplexity < 0.85 * description.ngram_perplexity

    lattices.compile(tmp_path / "lm", list(read_counts(source / "counts.txt")))
    slots = {"u": [names, ["a", "<unk>"], names], "silent": []}
    before = lattices.paths(lattices.sausages(slots))
    rescore_neural(tmp_path / "neural", tmp_path / "decode", tmp_path / "rescored", weight=0.7, beam=100, histories=9)
    after = lattices.paths(tmp_path / "rescored")
    assert after.keys() == before.keys()
    network, pieces = LstmLm.load(tmp_path / "neural"), Pieces(tmp_path / "neural")
    arpa = Arpa(tmp_path / "lm/lm.arpa.gz")

    @functools.cache
    def prior(word):
        texts = [f"{context} {word}" for context in description.contexts]
        return np.mean([word_probabilities(network, pieces, [text])[-2 if word else -1] for text in texts])

    for (key, sentence), (graph, *rest) in after.items():
        ngram = np.array(arpa.sentence(sentence))
        neural = word_probabilities(network, pieces, [sentence])
        priors = np.array([prior(word) for word in [*sentence.split(), ""]])
        mixed = 0.3 * ngram * (neural / priors) ** 0.6 + 0.7 * neural
        mixed = np.where([word == "<unk>" for word in [*sentence.split(), END]], ngram, mixed)
        assert graph - before[key, sentence][0] == pytest.approx(cost(mixed) - cost(ngram), abs=2e-3)
        assert tuple(rest) == before[key, sentence][1:]
    assert after["u", "pes a pes"][0] < after["u", "pes a kolo"][0] - 0.5
    assert 0 < word_probabilities(network, pieces, ["ωmega"])[0] < 1e-4
