"""The steps together, on lattices that Kaldi decoded from simulated network outputs."""

import json
import shutil
from itertools import pairwise

import pytest

from local.kws.classifier.candidates import Archive
from local.kws.classifier.detector import decide
from local.kws.detect import detect
from local.kws.evaluate import evaluate
from local.kws.extend import extend
from local.kws.index import index
from local.kws.prepare import prepare
from local.kws.search import search
from local.kws.train import phone_confusions, train
from local.search.hits import THRESHOLD, read_hits
from local.search.index.build import build_index
from local.search.index.store import Index
from local.search.nist.formats import read_ecf, read_rttm, write_ecf, write_rttm
from local.search.nist.keywords import read_keywords
from steps.decoding.lattices import Weights
from steps.lexicon.pronouncer import load_pronouncer
from tests.bench.audio_length import at_each_length, chances, heard
from tests.local.kws.toy_speech import LANG, SEGMENT_OFFSET
from utils import results
from utils.errors import UserError
from utils.files import write_lines


@pytest.fixture(scope="module")
def detector(toy):
    out = toy.speech.folder / "detector"
    train(toy.dev.task, toy.speech.lexicon, list(toy.dev.indexes.values()), out, frames=toy.dev.frames)
    return out


def detections(toy, detector, keywords, out):
    detect(detector, keywords, list(toy.test.indexes.values()), out, frames=toy.test.frames)
    return read_hits(out)


def figures(task, hits, out):
    with results.collecting() as rows:
        evaluate(task, hits, out, system="toy", lang=LANG, set="test")
    return {(subset, metric): float(value) for *_, subset, metric, value in rows}


def test_a_hit_is_in_recording_time(toy, tmp_path):
    search(toy.test.task, toy.test.indexes["word"], tmp_path, lang=LANG)
    said = {(x.word, x.recording, round(x.start, 2), round(x.end, 2)) for x in read_rttm(toy.test.task / "rttm")}
    sure = [hit for hit in read_hits(tmp_path) if hit.score > 0.99]
    assert len(sure) > 20
    assert all(hit.start >= SEGMENT_OFFSET for hit in sure)
    assert sum(hit[:4] in said for hit in sure) > len(sure) / 2
    unknown = {keyword.text for keyword in read_keywords(toy.test.task).keywords if keyword.oov_count}
    assert set((tmp_path / "unsearchable.txt").read_text().split()) == unknown


def test_the_detector_finds_unseen_words_better_than_exact_search(toy, detector, tmp_path):
    search(toy.test.task, toy.test.indexes["phone"], tmp_path / "exact", lang=LANG, lexicon=toy.speech.lexicon)
    detections(toy, detector, toy.test.task, tmp_path / "best")
    exact = figures(toy.test.task, tmp_path / "exact", tmp_path / "exact.score")
    best = figures(toy.test.task, tmp_path / "best/kwslist.xml", tmp_path / "best.score")
    assert best["oov", "atwv"] > max(0.8, exact["oov", "mtwv"])
    assert best["iv", "atwv"] > 0.85
    assert best["all", "false_alarms_per_unsaid_word"] < 0.2


def test_unseen_words_are_found_when_dev_has_none(toy, tmp_path):
    known = {word for sentence in toy.speech.sentences for word in sentence}
    words = read_rttm(toy.dev.task / "rttm")
    with_unseen = {x.recording for x in words if x.word not in known}
    assert with_unseen
    task = shutil.copytree(toy.dev.task, tmp_path / "task")
    write_rttm(task / "rttm", [x for x in words if x.recording not in with_unseen])
    write_ecf(task / "ecf.xml", [x for x in read_ecf(task / "ecf.xml") if x.recording not in with_unseen], LANG)
    train(task, toy.speech.lexicon, list(toy.dev.indexes.values()), tmp_path / "detector", frames=toy.dev.frames)
    detections(toy, tmp_path / "detector", toy.test.task, tmp_path / "hits")
    assert figures(toy.test.task, tmp_path / "hits", tmp_path / "score")["oov", "atwv"] > 0.7


def test_the_threshold_holds_on_shorter_and_longer_audio(toy, detector):
    keywords = read_keywords(toy.test.task)
    test, dev = (
        heard(each.task, [chances(detector, keywords, each.indexes.values(), each.frames)])
        for each in (toy.test, toy.dev)
    )
    rows = at_each_length(test, dev, keywords, lambda lists, seconds: decide(lists[0], seconds))
    assert rows["among_dev"][0] > 40 * rows["parts"][0]
    assert all(atwv > max(0.8, mtwv - 0.1) for _, atwv, mtwv in rows.values()), rows


def test_hits_do_not_depend_on_how_many_frames_are_in_memory(toy, detector, tmp_path, monkeypatch):
    whole = detections(toy, detector, toy.test.task, tmp_path / "whole")
    monkeypatch.setattr("local.kws.classifier.acoustic_rescoring.FRAMES_IN_MEMORY", 500)
    assert detections(toy, detector, toy.test.task, tmp_path / "pieces") == whole


def test_confusions_are_learnt_as_well_from_pieces_of_utterances(toy, monkeypatch):
    archive, words = Archive([toy.dev.indexes["phone"]], None), read_rttm(toy.dev.task / "rttm")
    (whole,) = phone_confusions(archive, words, load_pronouncer(toy.speech.lexicon))
    monkeypatch.setattr("local.kws.matching.phone_confusions.WORDS_PER_PIECE", 2)
    (pieces,) = phone_confusions(archive, words, load_pronouncer(toy.speech.lexicon))
    assert pieces.prior == pytest.approx(whole.prior)
    assert pieces.substitution == pytest.approx(whole.substitution, abs=0.05)


def test_a_querys_hits_do_not_depend_on_the_other_queries(toy, detector, tmp_path):
    together = detections(toy, detector, toy.test.task, tmp_path / "all")
    chosen = sorted({hit.query for hit in together})[::9]
    write_lines(tmp_path / "few", reversed(chosen))
    alone = detections(toy, detector, tmp_path / "few", tmp_path / "alone")
    expected = sorted(hit for hit in together if hit.query in chosen)
    assert [hit[:4] for hit in sorted(alone)] == [hit[:4] for hit in expected]
    assert [hit.score for hit in sorted(alone)] == pytest.approx([hit.score for hit in expected], rel=1e-6)


def test_a_phrase_is_found_as_typed_and_a_part_of_a_word_is_not(toy, detector, tmp_path):
    words = read_rttm(toy.test.task / "rttm")
    first, second = next((a, b) for a, b in pairwise(words) if a.end == b.start and len(a.word + b.word) > 12)
    phrase, parts = f"{first.word.upper()}, {second.word}!", {x.word[1:-2] for x in words if len(x.word) > 8}
    write_lines(tmp_path / "list", [phrase, "???", *parts.difference(toy.speech.words)])
    found = [hit for hit in detections(toy, detector, tmp_path / "list", tmp_path / "out") if hit.score >= THRESHOLD]
    best = next(hit for hit in found if hit.query == phrase)
    assert (best.recording, best.start, best.end) == (
        first.recording, pytest.approx(first.start, abs=0.1), pytest.approx(second.end, abs=0.1),
    )  # fmt: skip
    assert len(found) - 1 < len(parts) / 3
    assert (tmp_path / "out/unsearchable.txt").read_text() == "???\n"


def test_an_extended_index_answers_as_its_parts_do(toy, tmp_path):
    parts = [toy.dev.indexes["phone"], toy.test.indexes["phone"]]
    whole = shutil.copytree(parts[0], tmp_path / "whole")

    def hits(folder, out):
        search(toy.test.task, folder, tmp_path / out, lang=LANG, lexicon=toy.speech.lexicon)
        return sorted(read_hits(tmp_path / out))

    before = hits(whole, "found")
    extend(parts[1:], whole)
    assert hits(whole, "found") == sorted(before + hits(parts[1], "new")) != before
    with pytest.raises(UserError, match="already has 30 of these utterances"):
        extend(parts[1:], whole)
    with pytest.raises(UserError, match="same model and graph"):
        extend([toy.test.indexes["word"]], whole)


def test_an_index_built_in_process_is_the_steps_at_the_same_weights(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("local.kws.index.LEAST_SECONDS_FOR_JOBS", 0)
    data, decode, weights = toy.test.recordings.data, toy.test.decodes["word"], Weights(8, 0.5)
    weights.save(tmp_path)
    index(data, decode.folder, tmp_path / "step", weights=tmp_path)
    assert build_index(data, decode, weights, tmp_path / "plain") == 0
    index(data, decode.folder, tmp_path / "default")
    assert Index.open(tmp_path / "plain").batch_names == Index.open(tmp_path / "step").batch_names
    assert Index.open(tmp_path / "plain").batch_names != Index.open(tmp_path / "default").batch_names


def test_an_index_of_another_format_is_refused(toy, tmp_path):
    copy = shutil.copytree(toy.test.indexes["word"], tmp_path / "index")
    (copy / "index.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(UserError, match="has format 2"):
        search(toy.test.task, copy, tmp_path / "out", lang=LANG)


def test_inputs_that_do_not_belong_together_are_refused(toy, detector, tmp_path):
    with pytest.raises(UserError, match="same order"):
        detect(detector, toy.test.task, list(toy.test.indexes.values())[::-1], tmp_path / "a", frames=toy.test.frames)
    with pytest.raises(UserError, match="same audio"):
        detect(detector, toy.test.task, list(toy.test.indexes.values()), tmp_path / "b", frames=toy.dev.frames)
    with pytest.raises(Exception, match="the decode is of other audio"):
        index(toy.dev.recordings.data, toy.test.decodes["word"].folder, tmp_path / "c")


def test_a_set_with_many_words_gives_a_sample_of_them_as_keywords(toy, tmp_path, monkeypatch):
    monkeypatch.setattr("local.kws.prepare.MOST_OWN_KEYWORDS", 3)
    data, alignment = toy.test.recordings.data, toy.test.recordings.alignment
    prepare(toy.speech.train, data, tmp_path, lang=LANG, alignment=alignment, unsaid_from=[toy.speech.train])
    said = {x.word for x in read_rttm(tmp_path / "rttm")}
    assert [keyword.text in said for keyword in read_keywords(tmp_path).keywords] == [True] * 3 + [False] * 3


def test_references_keep_a_users_keywords_and_words_that_were_not_aligned(toy, tmp_path):
    words = read_rttm(toy.test.task / "rttm")
    write_lines(tmp_path / "alignment/tokens.ctm", [])
    write_lines(tmp_path / "list", [f"{words[0].word.title()} {words[1].word}", "Zzyzx"])
    data, options = toy.test.recordings.data, {"alignment": tmp_path / "alignment", "keywords": tmp_path / "list"}
    prepare(toy.speech.train, data, tmp_path / "task", lang=LANG, unsaid_from=[toy.dev.recordings.data], **options)
    assert [x.word for x in read_rttm(tmp_path / "task/rttm")] == [x.word for x in words]
    phrase, unknown = read_keywords(tmp_path / "task").keywords
    assert (phrase.text, unknown) == (f"{words[0].word} {words[1].word}", ("Zzyzx", "zzyzx", 1))
