"""The page of a small work directory, in which each utterance is a tone of its own."""

import base64
import io
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from lxml import html

from local.report.html_report import html_report
from local.report.page.charts import BOTTOM, LEFT, RIGHT, TOP, Axis
from local.report.page.curves import read_det
from local.report.results import results
from local.search.hits import Hit
from local.search.nist.formats import Lexeme, write_rttm
from local.search.nist.keywords import Keyword, KeywordList, write_kwlist
from steps.wer.error_counts import Aligned, write_alignments
from tests.local.report.browser import chromium
from utils.datadir import write_table
from utils.files import write_lines

MARKUP = "</script><img/src=x/onerror=alert(1)>\"'&amp;|"
INDIC = {
    "Malayalam": "ഇല്ലംനിറ",
    "Devanagari": "क्षत्रिय",
    "Tamil": "தமிழ்",
    "Telugu": "శ్రీకృష్ణ",
    "Oriya": "ଓଡ଼ିଆ",
    "Gujarati": "શ્રી",
}
SENTENCE = " ".join(INDIC.values())
ROWS = f"""asr best ml test all wer 41.26
asr best ml test all wer_low 38
asr best ml test all wer_high 44
asr pretrained ml test all wer 30
asr {MARKUP} ml test all wer 5
lid mbr all test all error 10
kws best ml test all atwv 0.5
std best ml test all map 0.75
time stage06 all all all seconds 30
time stage07 all all all seconds 10"""


def write_rows(path, rows):
    write_lines(Path(path), (row.replace(" ", "\t") for row in rows.splitlines()))


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """One file's second channel holds 300 Hz for its first 20 s, then 500 Hz, then 700 Hz. Another file is gone."""
    monkeypatch.chdir(tmp_path)
    tones = np.sin(2 * np.pi * np.repeat([300, 500, 700], 20 * 8000) * np.arange(60 * 8000) / 8000) / 10
    soundfile.write("a $call.wav", np.stack([np.zeros_like(tones), tones], axis=1), 8000)
    data = Path("data/ml/test")
    write_table(data / "wav.scp", {"side": "a $call.wav", "gone": "gone.wav"})
    write_table(data / "reco2file_and_channel", {"side": f"{MARKUP} B"})
    write_table(data / "segments", {"long": "side 0 19", MARKUP: "side 21 23", "lost": "gone 0 1"})
    write_table(data / "utt2dur", {"long": 19, MARKUP: 2, "lost": 1})
    aligned = [
        Aligned("ml-long", SENTENCE, SENTENCE, "CCCCCC"),
        Aligned(f"ml-{MARKUP}", f"a b {MARKUP} d", "x a y d", "ICDSC"),
        Aligned("ml-lost", "b", "", "D"),
    ]
    write_alignments(Path("exp/score/multi/best/test/ml"), aligned)
    search = Path("exp/kws/ml/test")
    write_kwlist(search / "task/kwlist.xml", KeywordList([Keyword("k", MARKUP, 1)]), "ecf.xml")
    write_rttm(search / "task/rttm", [Lexeme(MARKUP, 2, at, at + 0.5, f"at{at}") for at in (10, 49, 50)])
    hit = " ".join(map(str, Hit("k", MARKUP, 50, 50.5, 0.9, 2)))
    write_rows(search / "best/score/judged.tsv", f"{' '.join(Hit._fields)} right\n{hit} true")
    det = "subset threshold p_miss p_false_alarm twv\nall 0.9 0.98 0 0\nall 0.6 0.5 0.01 0\nall 0.1 0.02 0.02 0"
    write_rows(search / "best/score/det.tsv", det)
    write_rows("exp/std/ml/test/results/curves.tsv", "system subset recall precision\nbest all 0 1\nbest all 1 0")
    write_rows("exp/lid/test/by_mbr/confusion.tsv", "true ml ta\nml 8 1\nta 0 1")
    write_rows("exp/chain/multi/progress.tsv", "iteration epoch learning_rate objective xent\n1 1 0.01 -0.5 nan")


def page(rows=ROWS, **options):
    write_rows("exp/results/stage00.tsv", rows)
    results(Path("exp/results"), Path(), title="test")
    html_report(Path("results.tsv"), Path("RESULTS.md"), Path("exp/report"), title=MARKUP, **{"audio": True} | options)
    return html.parse("exp/report/report.html").getroot()


def texts(element, path):
    return [found.text_content() for found in element.xpath(path)]


def test_it_shows_what_the_stages_measured():
    root = page()
    assert texts(root, "//*[@id='summary']//dd") == [
        "41.3 %best (38.0 to 44.0)",
        "0.500best",
        "0.750best",
        "30.0 %pretrained",
    ]
    assert texts(root, "//*[@id='language-id']//td") == ["8", "1", "0", "1"]
    assert texts(root, "//*[@id='time']//td[2]") == ["75 %", "25 %"]
    assert texts(root, "//*[@id='time']//tbody//th")[0].endswith("LF-MMI model")
    assert root.xpath("//*[@id='term-detection']//polyline/@points") == [f"{LEFT}.0,{TOP}.0 {RIGHT}.0,{BOTTOM}.0"]
    # The last hit above the threshold has 1 % false alarms, and 50 % misses, which is the middle of that axis.
    (dot,) = root.xpath("//*[@id='keyword-search']//circle")
    assert (float(dot.get("cx")), float(dot.get("cy"))) == (RIGHT, (TOP + BOTTOM) / 2)
    pairs = [(pair.get("class"), *texts(pair, "span")) for pair in root.xpath("//*[@id='errors']//li[2]//p/span")]
    assert pairs == [
        ("pair inserted", "", "x"),
        ("pair", "a", "a"),
        ("pair deleted", "b", ""),
        ("pair substituted", MARKUP, "y"),
        ("pair", "d", "d"),
    ]
    assert texts(root, "//*[@id='hits']//li//p[2]") == ["at49 at50 "]
    assert texts(root, "//mark") == ["at50"]


def test_a_run_with_only_a_pretrained_system_shows_its_curves_hits_and_errors():
    Path("exp/std").rename("exp/pretrained_std")
    write_rows("exp/pretrained_std/ml/test/results/curves.tsv", "system subset recall precision\npretrained all 0 1")
    for home in ("exp/score/multi", "exp/kws/ml/test"):
        Path(home, "best").rename(Path(home, "pretrained"))
    root = page("\n".join(row.replace(" best ", " pretrained ") for row in ROWS.splitlines() if " best " in row))
    assert texts(root, "//mark") == ["at50"]
    assert len(root.xpath("//*[@id='errors']//li")) == 3
    for section in ("keyword-search", "term-detection"):
        assert texts(root, f"//*[@id='{section}']//polyline") == ["pretrained"]


def test_words_and_names_stay_text():
    root = page()
    assert not root.xpath("//img | //@onerror | //@src")
    assert len(root.xpath("//script")) == 1
    for place in (
        "//h1/text()",
        "//*[@id='all-results']//th/text()",
        "//*[@id='hits']//bdi/text()",
        "//p[@class='facts']/bdi/text()",
    ):
        assert MARKUP in map(str.strip, root.xpath(place))


def test_a_clip_is_the_right_piece_of_the_right_channel():
    root = page()
    heard = []
    for source in root.xpath("//@data-clip"):
        samples, rate = soundfile.read(io.BytesIO(base64.b64decode(source.partition(",")[2])))
        heard.append((np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples), len(samples) / rate))
        assert np.abs(samples).max() > 0.5
    assert [round(pitch, -1) for pitch, _ in heard] == [700, 300, 500]
    assert [seconds for _, seconds in heard] == pytest.approx([2.1, 10, 2], abs=0.2)
    assert len(root.xpath("//button[@disabled]")) == 1
    assert not page(clips=0).xpath("//@data-clip")
    assert not page(audio=False).xpath("//@data-clip")


def test_it_makes_do_with_the_stages_that_have_run():
    shutil.rmtree("exp/chain")
    assert texts(page(""), "//h2") == ["Summary"]
    write_alignments(Path("exp/score/ml/gmm/dev"), [Aligned("a", "ano", "ne", "S")])
    root = page("asr gmm ml dev all wer 90")
    assert texts(root, "//h2") == ["Summary", "Errors", "All results"]
    assert texts(root, "//dd") == ["90.0 %gmm, dev"]


def test_before_there_is_a_best_system_dev_chooses():
    rows = "asr a ml dev all wer 20\nasr a ml test all wer 35\nasr b ml dev all wer 21\nasr b ml test all wer 30"
    assert texts(page(rows), "//dd") == ["35.0 %a"]


def test_a_large_run_gives_a_small_page():
    write_alignments(
        Path("exp/score/multi/best/test/ml"), [Aligned(f"ml-{n}", "a " * 99, "", "D" * 99) for n in range(999)]
    )
    assert "A sample: 20 of 999 utterances" in page().text_content()
    assert Path("exp/report/report.html").stat().st_size < 200_000
    write_rows("det.tsv", "subset n\n" + "".join(f"{subset} {n}\n" for subset in ("all", "oov") for n in range(50_000)))
    for rows in read_det(Path("det.tsv")).values():
        assert len(rows) < 500
        assert (rows[0], rows[-1]) == ({"n": 0}, {"n": 49_999})


@pytest.mark.parametrize("values", [[0], [3, 3], [-0.93, -0.05], [1e-5, 6e-3], [0, 0.3], [float("nan")]])
def test_an_axis_holds_its_values(values):
    axis = Axis.around("", values)
    assert 2 <= len(axis.ticks) <= 7
    assert not any(axis.share(value) < -1e-6 or axis.share(value) > 1 + 1e-6 for value in values)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Debian's chromium and fonts-noto-core")
def test_a_browser_shows_it_and_plays_it_with_no_network(tmp_path):
    page()
    with chromium(tmp_path / "profile") as browser:
        browser.open(path := tmp_path / "exp/report/report.html")
        played = browser.run("""new Promise((done) => {
            document.querySelector("[data-clip]").click();
            for (const event of ["ended", "error"]) player.addEventListener(event, () => done(player.currentTime));
        })""")
        assert played == pytest.approx(2.1, abs=0.2)
        assert [event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")] == [path.as_uri()]
        assert not browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown")

        browser.call("DOM.enable")
        browser.call("CSS.enable")
        top = browser.call("DOM.getDocument")["root"]["nodeId"]
        words = browser.call("DOM.querySelectorAll", nodeId=top, selector="#errors li:first-child .pair > :first-child")
        for script, node in zip(INDIC, words["nodeIds"], strict=True):
            (font,) = browser.call("CSS.getPlatformFontsForNode", nodeId=node)["fonts"]
            assert script in font["familyName"]
