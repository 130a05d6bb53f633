import io
import re
import subprocess

import numpy as np
import pytest

from local.search.index.confusion_network import CODE_BITS, CODE_MASK, POSTERIOR_OF_CODE
from local.search.index.lattice_alignment import confusion_network
from local.search.index.lattice_reader import Arcs, read_lattices
from local.search.index.one_best import PDF_HIGH, PDF_LOW
from local.search.index.store import Index
from local.search.index.transitions import read_transitions, speech_phones
from steps.decoding.lattices import Weights
from steps.gmm.model.parameters import read_pdf_table
from steps.wer.edit_distance import edit_distance
from tests.local.kws.toy_speech import PHONES, pdf_of
from utils.errors import UserError
from utils.jobs import output_of


def aligned(decode):
    return f"{decode.read_all()} | {Weights(12).apply()} | {decode.align_words()}"


def archive(decode):
    return subprocess.run(["bash", "-c", aligned(decode)], capture_output=True, check=True).stdout


def bins_of(network):
    return [
        {int(entry >> CODE_BITS): float(POSTERIOR_OF_CODE[entry & CODE_MASK]) for entry in network.entries[first:stop]}
        for first, stop in zip(network.offsets, network.offsets[1:], strict=False)
    ]


def consensus(network):
    return [symbol for bin_ in bins_of(network) if (symbol := max(bin_, key=bin_.get))]


@pytest.mark.parametrize("length", [3, 40])
def test_word_alignment_is_bounded_where_the_frames_come_long_after_their_tokens(toy, length):
    """Each phone is x+ or x, and all the frames lie on the last arc: Kaldi's aligner needs 2 ** length states."""
    decode, spelt = toy.test.decodes["phone"], ("aeio" * 10)[:length]
    numbers = {token: number for number, token in decode.tokens().items()}
    transitions = read_transitions(decode.model, speech_phones(decode.model))
    firsts = (transitions.begins_phone * transitions.phone == PHONES.index(phone) - 1 for phone in spelt)
    frames = "_".join(str(np.argmax(is_first)) for is_first in firsts)
    arcs = [f"{n} {n + 1} {numbers[x + mark]} {len(mark)},0," for n, x in enumerate(spelt) for mark in ("", "+")]
    plain = f"0 1 {numbers['a']} 0,0,{frames.partition('_')[0]}\n1\n\n"
    text = f"a\n{plain}b\n" + "\n".join(arcs) + f"\n{length} 0,0,{frames}\n\nc\n{plain}"
    script = f"ulimit -v 2000000; lattice-copy ark:- ark:- | {decode.align_words()}"
    found = dict(read_lattices(io.BytesIO(subprocess.check_output(["bash", "-c", script], input=text.encode()))))
    assert list(found) == ["a", "b", "c"]
    tokens, arcs = decode.tokens(), found["b"].arcs
    best = arcs.is_best & (arcs.label > 0)
    assert "".join(tokens[str(label)] for label in arcs.label[best]) == spelt
    assert arcs.start[best].tolist() == list(range(length))
    assert length > 3 or len(set(arcs.label[arcs.label > 0])) == 2 * length


def test_arcs_have_kaldis_times_and_posteriors(toy):
    decode = toy.test.decodes["word"]
    expected, found = {}, {}
    for line in output_of(f"{aligned(decode)} | lattice-arc-post --min-post=1e-6 ark:- -").splitlines():
        key, start, length, posterior, word = line.split()
        arc = (key, int(start), int(start) + int(length), int(word))
        expected[arc] = expected.get(arc, 0) + float(posterior) * (length != "0")
    for key, (arcs, _) in read_lattices(io.BytesIO(archive(decode))):
        for start, end, word, posterior in zip(arcs.start, arcs.end, arcs.label, arcs.posterior, strict=True):
            found[key, start, end, word] = found.get((key, start, end, word), 0) + posterior * (end > start)
    assert len(found) > 300
    assert all(abs(found.get(arc, 0) - expected.get(arc, 0)) < 2e-3 for arc in found | expected)


def test_consensus_and_confidence_agree_with_kaldis_mbr_decoding(toy):
    decode = toy.test.decodes["phone"]
    output = output_of(f"{aligned(decode)} | lattice-to-ctm-conf --decode-mbr=true ark:- -")
    kaldi = {}
    for key, *_, word, confidence in map(str.split, output.splitlines()):
        kaldi.setdefault(key, []).append((int(word), float(confidence)))
    errors, differences = 0, []
    for key, lattice in read_lattices(io.BytesIO(archive(decode))):
        network = confusion_network(lattice.arcs, 0.03)
        assert all(sum(bin_.values()) == pytest.approx(1, abs=0.01) for bin_ in bins_of(network))
        words, confidences = zip(*kaldi[key], strict=True)
        errors += edit_distance(words, consensus(network))
        if list(words) == consensus(network):
            ours = [max(bin_.values()) for bin_ in bins_of(network) if max(bin_, key=bin_.get)]
            differences += np.abs(np.subtract(ours, confidences)).tolist()
    assert errors < 0.02 * sum(map(len, kaldi.values()))
    assert len(differences) > 200
    assert np.mean(differences) < 0.02


def test_two_inserted_symbols_keep_their_order():
    # 1 4 is likelier than 1 2 3 4.
    rows = [(0, 1, 1, 0, 4, 1, 1), (1, 2, 2, 4, 5, 0.3, 0), (1, 5, 4, 4, 9, 0.7, 1), (2, 3, 3, 5, 6, 0.3, 0)]
    rows += [(3, 5, 4, 6, 9, 0.3, 0)]
    *numbers, posterior, is_best = np.array(rows).T
    arcs = Arcs(*(column.astype(np.int32) for column in numbers), posterior.copy(), is_best > 0)
    expected = [{1: 1}, {0: 0.7, 2: 0.3}, {0: 0.7, 3: 0.3}, {4: 1}]
    assert bins_of(confusion_network(arcs, 0.03)) == [pytest.approx(bin_, abs=0.01) for bin_ in expected]


def test_the_track_and_the_phones_follow_kaldis_best_path(toy):
    decode, (shard,) = toy.test.decodes["word"], Index.open(toy.test.indexes["word"]).shards
    alignments = f"{aligned(decode)} | lattice-best-path ark:- ark:/dev/null ark:-"
    for key, *pdfs in map(
        str.split, output_of(f"{alignments} | ali-to-pdf {decode.model}/final.mdl ark:- ark,t:-").splitlines()
    ):
        track = shard["track"][shard.first_frame(key, len(pdfs)) :][: len(pdfs)].astype(int)
        assert (track[:, PDF_LOW] + 256 * track[:, PDF_HIGH]).tolist() == list(map(int, pdfs))
    lines = sorted(output_of(f"{alignments} | ali-to-phones {decode.model}/final.mdl ark:- ark,t:-").splitlines())
    best = [int(phone) - 2 for line in lines for phone in line.split()[1:] if int(phone) > 2]
    assert edit_distance(best, consensus(shard.network("phones"))) < 0.03 * len(best)


def test_the_tree_gives_each_phone_in_context_its_pdfs(toy):
    table = read_pdf_table(toy.speech.model, list(range(1, len(PHONES) + 1)), width=2, classes=2)
    assert table.tolist() == [[[pdf_of(left, p, k) for k in (0, 1)] for p in PHONES] for left in PHONES]


def test_lattices_may_span_blocks_and_may_not_be_cut(toy, monkeypatch):
    content = archive(toy.test.decodes["phone"])
    whole = [(key, lattice.arcs.posterior.tolist()) for key, lattice in read_lattices(io.BytesIO(content))]
    monkeypatch.setattr("local.search.index.lattice_reader.BLOCK_BYTES", 101)
    assert [(key, lattice.arcs.posterior.tolist()) for key, lattice in read_lattices(io.BytesIO(content))] == whole
    with pytest.raises(UserError, match=re.escape(f"{whole[-1][0]} is cut short")):
        list(read_lattices(io.BytesIO(content[:-9])))
