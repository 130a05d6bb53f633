"""The report finds what the stages really write."""

from lxml import html


def test_the_report_has_every_section(tiny):
    page = html.parse(tiny.work / "report.html").getroot()
    sections = {section.findtext("h2"): section for section in page.iter("section")}
    assert f"{tiny.figure('asr', 'best', 'cs', 'wer'):.1f} %" in sections["Summary"].text_content()
    assert "Export the model" in sections["Time"].text_content()
    assert sum(int(cell.text) for cell in sections["Language ID"].xpath(".//figure[1]//td")) == 32
    for name in ("Training", "Keyword search", "Term detection"):
        assert sections[name].xpath(".//polyline[contains(@points, ' ')]")
    for name in ("Hits", "Errors"):
        assert len(sections[name].xpath(".//*[@class='panel'][.//@data-clip]")) == 2
