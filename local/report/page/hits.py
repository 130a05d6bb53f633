"""A sample of a search's detections, right and wrong, to listen to."""

from collections.abc import Sequence
from pathlib import Path

from local.report.page.clips import SetAudio, Snippet
from local.report.page.markup import Content, Html, note, spread, tag
from local.report.page.result_table import ResultTable
from local.search.hits import Hit, read_judged
from local.search.nist.formats import RTTM_FILE, Lexeme, read_rttm
from local.search.nist.keywords import read_keywords

HITS = 16
FALSE_ALARMS = 6
MARGIN_SECONDS = 0.8


def _judged(path: Path) -> tuple[list[Hit], list[Hit]]:
    """The right detections and the wrong ones, each with the surest first."""
    judged = sorted(read_judged(path), key=lambda pair: -pair[0].score)
    return [hit for hit, is_right in judged if is_right], [hit for hit, is_right in judged if not is_right]


def keyword_hits(figures: ResultTable, lang: str, clips: int) -> Content:
    home, leader = Path("exp/kws", lang, "test"), figures.sampled("kws", lang, "atwv")
    if not leader or not (path := home / leader.system / "score/judged.tsv").exists():
        return ""
    right, wrong = _judged(path)
    false_alarms = spread(wrong, FALSE_ALARMS)
    sample = [*spread(right, HITS - len(false_alarms)), *false_alarms]
    keywords = {keyword.id: keyword for keyword in read_keywords(home / "task").keywords}
    spoken: dict[tuple[str, int], list[Lexeme]] = {(hit.recording, hit.channel): [] for hit in sample}
    for lexeme in read_rttm(home / "task" / RTTM_FILE):
        spoken.get((lexeme.recording, lexeme.channel), []).append(lexeme)

    recordings, audible = SetAudio(Path("data", lang, "test")), spread(sample, clips)
    sides = recordings.by_side()
    snippets = [
        Snippet(sides.get((h.recording, h.channel), ""), max(0, h.start - MARGIN_SECONDS), h.end + MARGIN_SECONDS)
        for h in audible
    ]
    players = dict(zip(audible, recordings.players(snippets), strict=True))

    def item(hit: Hit) -> Html:
        keyword = keywords[hit.query]
        verdict = tag("span.key.deleted", "false alarm") if hit in false_alarms else tag("span.key.found", "right")
        unseen = tag("span.key", "not in training") if keyword.oov_count else ""
        channel = f", channel {hit.channel}" * (hit.channel != 1)
        place = tag("bdi", hit.recording), f"{channel} at {hit.start:z.2f} s · score {hit.score:.2f}"
        return tag(
            "li",
            tag("div", players.get(hit, "")),
            tag(
                "div",
                tag("p", tag("bdi.query", keyword.text, lang=lang), " ", verdict, " ", unseen),
                tag("p", _context(hit, spoken[hit.recording, hit.channel]), lang=lang, dir="auto"),
                tag("p.facts", place),
            ),
        )

    explanation = note(
        f"A sample of system {leader.system} on test: {len(sample) - len(false_alarms)} of {len(right):,} right "
        f"detections and {len(false_alarms)} of {len(wrong):,} false alarms, each evenly spaced from the highest score "
        "to the lowest. Under the keyword is what was really said, with the detected span marked."
    )
    return explanation, tag("ol.items", map(item, sample))


def _context(hit: Hit, lexemes: Sequence[Lexeme]) -> Content:
    near = (x for x in lexemes if x.end > hit.start - MARGIN_SECONDS and x.start < hit.end + MARGIN_SECONDS)
    words = []
    for x in sorted(near):
        overlap = min(x.end, hit.end) - max(x.start, hit.start)
        is_hit = 2 * overlap > min(x.end - x.start, hit.end - hit.start)
        words.append((tag("mark", x.word) if is_hit else x.word, " "))
    return words or tag("span.faint", "no word")
