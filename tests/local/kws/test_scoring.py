import subprocess
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from local.search.hits import Hit, read_hits
from local.search.nist.formats import (
    Detections,
    Excerpt,
    Lexeme,
    read_detections,
    read_ecf,
    read_rttm,
    scored_seconds,
    write_detections,
    write_ecf,
)  # fmt: skip
from local.search.nist.keywords import Keyword, KeywordList, read_keywords, write_kwlist
from local.search.nist.reference import Reference
from local.search.nist.twv import hit_values, score_detections
from utils.errors import UserError
from utils.files import ROOT

HOUR = [Excerpt("f", 1, 0, 3600)]


def said(word, start, end=None, **others):
    return Lexeme("f", 1, start, end or start + 0.3, word)._replace(**others)


def reference(lexemes, *texts, excerpts=HOUR, ignore_case=True):
    return Reference(excerpts, lexemes, KeywordList([Keyword(text, text) for text in texts], "", ignore_case))


@pytest.mark.parametrize(
    ("ecf", "name", "value"), [("test5.short", "test5", "0.6333"), ("test8", "test8.cantonese", "0.5000")]
)
def test_nists_own_cases(shared, tmp_path, ecf, name, value):
    files = [
        "--ecf",
        f"{ecf}.ecf.xml",
        "--rttm",
        f"{name}.rttm",
        "--kwlist",
        f"{name}.kwlist.xml",
        f"{name}.kwslist.xml",
    ]
    command = [ROOT / "local/kws/score.py", "--det", tmp_path / "det", *files]
    printed = subprocess.run(command, cwd=shared / "kwseval", capture_output=True, text=True, check=True).stdout
    assert printed.splitlines()[:2] == [f"ATWV {value}", f"MTWV {value}"]
    assert max(float(row.split()[-1]) for row in (tmp_path / "det").read_text().splitlines() if row[:3] == "all") == (
        pytest.approx(float(value), abs=1e-4)
    )


def test_twv_of_a_worked_case():
    truth = reference([said("a", 1), said("a", 5), said("b", 9)], "a", "b", "never")
    hits = [
        Hit("a", "f", 1, 1.3, 0.9),
        Hit("a", "f", 20, 20.3, 0.6),
        Hit("b", "f", 9, 9.3, 0.2),
        Hit("never", "f", 1, 2, 1),
    ]
    scores = score_detections(truth, Detections(hits, [True, True, False, True], {"a": 0, "b": 1}))
    false_alarm = 999.9 / (3600 - 2)
    assert scores["all"].atwv == pytest.approx((0.5 - false_alarm) / 2)
    assert scores["all"].mtwv == pytest.approx((1.5 - false_alarm) / 2) == pytest.approx(sum(hit_values(truth, hits)))
    assert (scores["iv"].mtwv, scores["oov"].atwv, scores["oov"].mtwv) == (0.5, 0, 1)


@pytest.mark.parametrize(
    ("lexemes", "count"),
    [
        ([said("Why", 1), said("NOT", 1.8)], 1),
        ([said("why", 1), said("not", 1.81)], 0),
        ([said("why", 1), said("not", 1.3, speaker="other")], 0),
        ([said("why", 1), said("eh", 1.3, 1.4, speaker="other"), said("not", 1.4)], 1),
        ([said("why", 1), said("eh", 1.3, 1.4), said("not", 1.4)], 0),
        ([said("why", 1, kind="frag"), said("not", 1.3)], 0),
        ([said("why", 1, channel=2), said("not", 1.3, channel=2)], 0),
        ([said("why", 3599.9), said("not", 3600.2)], 0),
    ],
)
def test_what_counts_as_a_phrase(lexemes, count):
    assert reference(lexemes, "why not").counts.get("why not", 0) == count


def test_case_counts_where_the_list_says_so():
    assert reference([said("Bush", 1), said("bush", 2)], "Bush", ignore_case=False).counts == {"Bush": 1}


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"start": 11, "end": 12}, True),
        ({"start": 11.1, "end": 12}, False),
        ({"channel": 2}, None),
        ({"end": 4000}, None),
    ],
)
def test_a_hit_needs_its_middle_near_the_word_and_all_of_it_in_an_excerpt(change, verdict):
    assert reference([said("a", 10, 11)], "a").judge([Hit("a", "f", 10, 11, 1)._replace(**change)]) == [verdict]


@given(st.lists(st.integers(0, 12), max_size=4, unique=True), st.lists(st.integers(0, 12), max_size=5))
def test_pairing_has_the_most_matches_and_then_the_best_scores(words, guesses):
    hits = [Hit("a", "f", 0.3 * start, 0.3 * start + 0.3, 1 / (1 + rank)) for rank, start in enumerate(guesses)]
    verdicts = reference([said("a", 0.3 * start) for start in words], "a").judge(hits)

    def worth(chosen):
        return len(chosen), round(sum(hits[number].score for number in chosen), 9)

    orders = permutations(range(max(len(words), len(hits))), len(words))
    pairings = (
        [h for h, w in zip(o, words, strict=True) if h < len(hits) and abs(guesses[h] - w) <= 2] for o in orders
    )
    assert worth([number for number, is_right in enumerate(verdicts) if is_right]) == max(map(worth, pairings))


def test_channels_count_once_and_split_calls_half():
    excerpts = [
        Excerpt("a", 1, 0, 60),
        Excerpt("a", 2, 0, 60),
        Excerpt("a", 1, 50, 70),
        Excerpt("b", 1, 0, 8, "splitcts"),
    ]
    assert scored_seconds(excerpts) == 74


def write_awkward_files(folder):
    keywords = KeywordList([Keyword('R&D "<1>"', "čaj & <unk>", 1), Keyword("听到", "听到"), Keyword("%41", "a")], "cs")
    excerpts, hits = [Excerpt("dir/take.1", 2, 0.5, 100, "cts")], [Hit('R&D "<1>"', "dir/take.1", 1, 2, 3e-7, 2)]
    write_kwlist(folder / "kwlist.xml", keywords, "ecf.xml")
    write_ecf(folder / "ecf.xml", excerpts, "cs")
    write_detections(folder, hits, keywords)
    return keywords, excerpts, hits


def test_files_read_back_as_written(tmp_path):
    keywords, excerpts, hits = write_awkward_files(tmp_path)
    assert (read_keywords(tmp_path), read_ecf(tmp_path / "ecf.xml"), read_hits(tmp_path)) == (keywords, excerpts, hits)
    assert read_detections(tmp_path / "kwslist.xml") == Detections(hits, [False], {'R&D "<1>"': 1})


@pytest.mark.parametrize("name", ["kwlist", "kwslist"])
def test_ids_are_written_in_the_plain_ascii_that_kwseval_needs(tmp_path, name):
    write_awkward_files(tmp_path)
    written = etree.parse(str(tmp_path / f"{name}.xml")).xpath("//@kwid")
    assert written == ["R%26D %22%3C1%3E%22", "%E5%90%AC%E5%88%B0", "%41"]


@pytest.mark.parametrize("name", ["ecf", "kwlist", "kwslist"])
def test_files_are_valid_against_nists_schemas(shared, tmp_path, name):
    write_awkward_files(tmp_path)
    schema = etree.XMLSchema(file=str(shared / f"kwseval/xsd/KWSEval-{name}.xsd"))
    schema.assertValid(etree.parse(str(tmp_path / f"{name}.xml")))


def test_a_word_list_reads_the_same_however_it_was_saved(tmp_path):
    (tmp_path / "words").write_bytes("\ufeffčaj \r\n\r\n proč\u00a0 ne\r\nčaj\r\n".encode())
    assert read_keywords(tmp_path / "words").keywords == [Keyword("čaj", "čaj"), Keyword("proč ne", "proč ne")]


@pytest.mark.parametrize(("first", "notes"), [("Words", 1), ("query", 1), ("terminal", 0)])
def test_a_first_line_like_a_header_is_kept_with_a_note(tmp_path, capsys, first, notes):
    (tmp_path / "words").write_text(f"{first}\nterm\n")
    assert [keyword.text for keyword in read_keywords(tmp_path / "words").keywords] == [first, "term"]
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == notes
    assert all(repr(first) in line and "header" in line for line in lines)


KW = '\n<kw kwid="a"><kwtext>{}</kwtext></kw>'
KWSLIST = '<kwslist>\n<detected_kwlist kwid="a">\n<kw file="f" channel="1" {}/></detected_kwlist></kwslist>'


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (read_keywords, f'<!DOCTYPE k [<!ENTITY e "x">]><kwlist>{KW.format("&e;")}</kwlist>', "DOCTYPE"),
        (read_keywords, f"<kwlist>{KW.format('a')}{KW.format('b')}</kwlist>", ":3: two"),
        (read_keywords, '<kwlist>\n<kw kwid="a"><kwtext>a</kw>', ":2: not well-formed"),
        (read_keywords, "<kwslist/>", "expected <kwlist>"),
        (read_keywords, "fine\n" + "x" * 201, ":2: .* 200 characters"),
        (read_keywords, "\n", "no keyword"),
        (read_detections, KWSLIST.format('tbeg="1" dur="1" score="NaN" decision="YES"'), ":3: .*finite score"),
        (read_detections, KWSLIST.format('tbeg="1" dur="1" score="1" decision="maybe"'), ":3: .*YES or NO"),
        (read_detections, KWSLIST.format('tbeg="1,5" dur="1" score="1" decision="NO"'), ":3: tbeg='1,5'"),
        (read_detections, "# polyspot hits, format 9\n", "format 9"),
        (read_detections, "query\trecording\tstart\tend\tscore\na\tf\t2\t1\t1\n", ":2: a hit needs"),
        (read_rttm, ";; note\nLEXEME f 1 0 1 two words lex s <NA> <NA>\n", ":2: .*has 11"),
    ],
)  # fmt: skip
def test_a_bad_file_is_refused_with_its_cause(tmp_path, read, content, message):
    (tmp_path / "file").write_text(content)
    with pytest.raises(UserError, match=message):
        read(tmp_path / "file")


@pytest.mark.parametrize(("hit", "message"), [(("b", "f"), "not an id"), (("a", "other"), "no hit lies inside")])
def test_hits_for_another_task_are_refused(hit, message):
    with pytest.raises(UserError, match=message):
        score_detections(reference([said("a", 1)], "a"), Detections.at_threshold([Hit(*hit, 1, 2, 1)]))
