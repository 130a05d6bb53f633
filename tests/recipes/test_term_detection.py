"""Stage 12 of the tiny run."""

import subprocess

import numpy as np
import pytest

from local.kws.classifier.candidates import Archive
from local.search.hits import by_query, read_hits
from local.std.scoring.query_table import read_queries
from local.std.spoken import recognition
from local.std.spoken.clips import Clip, StoredClips
from local.std.systems.finder import TermFinder
from local.std.systems.published import SYSTEMS
from local.std.units.demiphones_and_sps import in_context
from local.std.units.transcripts import PhoneTranscript, read_timed_phones
from steps.chain.model.inputs import read_inputs
from steps.gmm.model.parameters import read_pdf_table
from steps.lang.formats.symbols import read_phones
from utils.ctm import read_ctm
from utils.datadir import read_table


@pytest.fixture(scope="module")
def finder(tiny):
    home = tiny.work / "exp/kws/cs/test"
    archive = Archive([home / "index" / name for name in ("closed", "phone", "syllable", "morfessor")], home / "frames")
    models = (tiny.work / f"exp/{task}/cs/models/best" for task in ("std", "kws"))
    return TermFinder(
        *models, archive, tiny.work / "exp/std/cs/test/posteriors", read_table(tiny.work / "data/cs/test/utt2doc")
    )


def test_every_system_has_its_rows(tiny):
    for system in ["best", *(system.name for system in SYSTEMS)]:
        # A ranking by chance has a MAP of about 0.25 here.
        for subset in ("all", "iv", "spoken"):
            assert tiny.figure("std", system, "cs", "map", subset=subset) > 0.45, (system, subset)
    assert tiny.figure("std", "best", "cs", "map", subset="oov") > 0.45


@pytest.mark.parametrize("system", ["baseline", "paper", "best"])
@pytest.mark.parametrize(("kind", "subset"), [("text", "all"), ("spoken", "spoken")])
def test_the_recorded_map_is_that_of_the_hit_table(tiny, system, kind, subset):
    text, precisions = read_table(tiny.work / "data/cs/test/text"), []
    hits = by_query(read_hits(tiny.work / f"exp/std/cs/test/results/{system}/{kind}.tsv"))
    for query in (query for query in read_queries(tiny.work / "data/cs/queries/test.tsv") if query.kind == kind):
        right = {utterance for utterance, words in text.items() if query.text in words.split()}
        ranks = [rank for rank, hit in enumerate(hits.get(query.id, []), 1) if hit.recording in right]
        precisions.append(sum(n / rank for n, rank in enumerate(ranks, 1)) / len(right))
    assert tiny.figure("std", system, "cs", "map", subset=subset) == pytest.approx(np.mean(precisions), abs=1e-5)


def test_spoken_queries_are_cut_from_their_first_occurrence_in_other_audio(tiny, tiny_corpus):
    texts = {name: read_table(tiny.work / f"data/cs/{name}/text") for name in ("train", "dev", "test")}
    times, segments = read_ctm(tiny_corpus.glob("cs/*.ctm")), read_table(tiny.work / "data/cs/queries/segments")
    errors = []
    for name, other in (("dev", "test"), ("test", "dev")):
        for query in (query for query in read_queries(tiny.work / f"data/cs/queries/{name}.tsv") if query.clip):
            places = ((s, u) for s in (other, "train") for u, words in texts[s].items() if query.text in words.split())
            assert (query.source, query.utterance) == next(places)
            true = next(word for word in times[query.utterance] if word.word == query.text)
            errors += np.abs(np.array(segments[query.clip].split()[1:], float) - (true.start, true.end)).tolist()
    assert np.median(errors) < 0.06
    assert {query.source for query in read_queries(tiny.work / "data/cs/queries/practice.tsv")} <= {"", "train", "dev"}


def test_a_query_alone_finds_what_it_found_among_the_others_and_at_its_time(tiny, tiny_corpus, finder):
    times, clips, errors = read_ctm([tiny_corpus / "cs/test.ctm"]), StoredClips(tiny.work / "exp/std/cs/clips"), []
    for query in read_queries(tiny.work / "data/cs/queries/test.tsv")[::4]:
        listed = by_query(read_hits(tiny.work / f"exp/std/cs/test/results/best/{query.kind}.tsv"))[query.id]
        alone = finder.search(clips[query.clip] if query.clip else query.text, query.id, limit=3)
        assert [hit.recording for hit in alone] == [hit.recording for hit in listed[:3]]
        assert [hit.score for hit in alone] == pytest.approx([hit.score for hit in listed[:3]], abs=1e-4)
        said = [word for word in times.get(alone[0].recording, ()) if word.word == query.text]
        errors += [min(abs(alone[0].middle - (w.start + w.end) / 2) for w in said)] if said else []
    assert np.median(errors) < 0.1


def test_clips_are_transcribed_alike_in_any_grouping(tiny, monkeypatch, capfd, tmp_path):
    monkeypatch.chdir(tiny.work)
    monkeypatch.setattr(recognition, "CLIPS_PER_PASS", 7)
    stored, network = StoredClips(tiny.work / "exp/std/cs/clips"), tiny.work / "exp/chain/multi"
    graphs = [tiny.work / "exp/graph/tree/cs" / name for name in ("closed", "syllable")]
    inputs = read_inputs(network, read_table(tiny.work / "data/cs/queries/feats.scp"), None)
    heard = dict(recognition.recognise_clips(network, inputs, graphs, 10, 1000, tmp_path))
    assert heard.keys() == stored.described.keys()
    assert all(clip.transcripts[0].words == stored[key].transcripts[0].words for key, clip in heard.items())
    known = [query for query in read_queries(tiny.work / "data/cs/queries/test.tsv") if query.clip]
    assert np.mean([query.text in heard[query.clip].transcripts[0].words for query in known]) > 0.5
    assert capfd.readouterr() == ("", "")


def test_a_query_with_nothing_in_it_finds_nothing(finder):
    nothing = np.zeros((0, finder.posteriors.pdf_count), np.float32)
    assert (
        finder.search("?!", "typed") == finder.search(Clip(nothing, nothing, [PhoneTranscript()] * 2), "spoken") == []
    )


def test_the_table_of_triphone_states_is_kaldis(tiny):
    def printed(program):
        script = f"gunzip -c ali.1.gz | {program} final.mdl ark:- ark,t:-"
        return subprocess.run(script, shell=True, cwd=folder, capture_output=True, text=True, check=True).stdout

    folder = tiny.work / "exp/chain/lats"
    table = read_pdf_table(folder, [0, *read_phones(folder).values()], 3, 3)
    pdfs = {key: np.array(numbers, int) for key, *numbers in map(str.split, printed("ali-to-pdf").splitlines())}
    for key, (phones, lengths) in read_timed_phones(printed("ali-to-phones --write-lengths=true")).items():
        for phone, row, frames in zip(
            phones, in_context(table, phones), np.split(pdfs[key], np.cumsum(lengths)), strict=False
        ):
            assert phone <= 2 or list(dict.fromkeys(frames)) == list(dict.fromkeys(row))
