"""The report finds what the stages really write."""

from lxml import html


def test_the_report_has_every_section(tiny):
    page = html.parse(tiny.work / "report.html").getroot()
    sections = {section.findtext("h2"): section for section in page.iter("section")}
    assert f"{tiny.figure('asr', 'best', 'cs', 'wer'):.1f} %" in sections["Summary"].text_content()
    assert "Detect spoken terms" in sections["Time"].text_content()
    assert sum(int(cell.text) for cell in sections["Language ID"].xpath(".//figure[1]//td")) == 32
    for name in ("Training", "Keyword search", "Term detection"):
        assert sections[name].xpath(".//polyline[contains(@points, ' ')]")
    assert {"Hits", "Errors"} <= sections.keys() and not page.xpath("//@data-clip")


def test_the_report_has_audio_only_when_asked(tiny_copy):
    tiny_copy.run("--stage", 13, "--report-audio", "true")
    page = html.parse(tiny_copy.work / "report.html").getroot()
    sections = {section.findtext("h2"): section for section in page.iter("section")}
    for name in ("Hits", "Errors"):
        assert len(sections[name].xpath(".//*[@class='panel'][.//@data-clip]")) == 2
