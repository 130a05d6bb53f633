"""A language's commonest errors, and a sample of its utterances, aligned."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from local.report.page.clips import LONGEST_SECONDS, SetAudio
from local.report.page.markup import Content, Html, note, spread, tag
from local.report.page.result_table import ResultTable
from steps.wer.error_counts import Aligned, read_alignments

UTTERANCES = 20
MOST_WORDS = 60
COMMONEST = 8
KINDS = {"S": "substituted", "D": "deleted", "I": "inserted"}


def word_pairs(row: Aligned) -> Iterator[tuple[str, str, str]]:
    """The operation, the reference's word and the hypothesis's."""
    ref, hyp = iter(row.reference.split()), iter(row.hypothesis.split())
    for operation in row.operations:
        yield operation, "" if operation == "I" else next(ref), "" if operation == "D" else next(hyp)


def _alignments(lang: str, system: str, set_name: str) -> list[Aligned]:
    pooled, own = Path("exp/score/multi", system, set_name, lang), Path("exp/score", lang, system)
    if (pooled / "errors.tsv").exists():
        return [row._replace(utterance=row.utterance.removeprefix(f"{lang}-")) for row in read_alignments(pooled)]
    if (own / "system").exists():
        own = own.with_name((own / "system").read_text().strip())
    return read_alignments(own / set_name) if (own / set_name / "errors.tsv").exists() else []


def aligned_errors(figures: ResultTable, lang: str, clips: int) -> Content:
    leader = figures.sampled("asr", lang, "wer")
    if not leader or not (rows := _alignments(lang, leader.system, leader.set)):
        return ""
    ranked = sorted(rows, key=lambda row: row.errors / max(1, row.words))
    sample, recordings = spread(ranked, UTTERANCES), SetAudio(Path("data", lang, leader.set))
    audible = [row.utterance for row in spread(sample, clips)]
    players = dict(zip(audible, recordings.players(list(map(recordings.of_utterance, audible))), strict=True))
    return (
        note(
            f"System {leader.system} on {leader.set}: {sum(row.errors for row in rows):,} errors in "
            f"{sum(row.words for row in rows):,} words. These counts are of all {len(rows):,} utterances."
        ),
        tag("div.cards", _commonest(rows, lang)),
        note(
            f"A sample: {len(sample)} of {len(rows):,} utterances, evenly spaced from the best to the worst. ",
            f"Clips stop after {LONGEST_SECONDS:.0f} s. " * bool(audible),
            "The reference is above the hypothesis: ",
            [(tag(f"span.key.{kind}", kind), " ") for kind in KINDS.values()],
        ),
        tag("ol.items", (_utterance(row, lang, players.get(row.utterance, Html())) for row in sample)),
    )


def _commonest(rows: Sequence[Aligned], lang: str) -> Iterator[Html]:
    counts: dict[str, Counter[tuple[str, ...]]] = {operation: Counter() for operation in KINDS}
    for row in rows:
        for operation, *words in word_pairs(row):
            if operation in counts:
                counts[operation][tuple(filter(None, words))] += 1
    for operation, tally in counts.items():
        lines = (
            tag("tr", tag("th", tag("bdi", first), [(" → ", tag("bdi", w)) for w in rest]), tag("td", f"{count:,}"))
            for (first, *rest), count in tally.most_common(COMMONEST)
        )
        caption = tag("figcaption", f"{tally.total():,} {KINDS[operation]}", ", most often:" * bool(tally))
        yield tag("figure.card", caption, tag("table.counts", lines, lang=lang))


def _utterance(row: Aligned, lang: str, player: Html) -> Html:
    pairs = (
        tag(f"span.pair.{KINDS.get(operation, '')}", tag("span", ref), " ", tag("span", hyp))
        for operation, ref, hyp in islice(word_pairs(row), MOST_WORDS)
    )
    facts = f"errors {row.errors}, words {row.words}" + "; only the start is shown" * (len(row.operations) > MOST_WORDS)
    heading = tag("p.facts", tag("bdi", row.utterance), " · ", facts)
    return tag("li", tag("div", player), tag("div", heading, tag("p.words", pairs, lang=lang, dir="auto")))
