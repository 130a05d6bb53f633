"""Where each keyword was said, and which hits find it, by the rules of NIST's KWSEval."""

import math
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

lazy from scipy.optimize import linear_sum_assignment

from local.search.hits import Hit
from local.search.nist.formats import ECF_FILE, RTTM_FILE, Excerpt, Lexeme, read_ecf, read_rttm, scored_seconds
from local.search.nist.keywords import KeywordList, read_keywords
from utils.errors import UserError

MAX_WORD_GAP = 0.5
MATCH_WINDOW = 0.5
# Fragments and filled pauses start no keyword.
NOT_WORDS = ("frag", "fp")
# Among pairings with the most matches, the higher scores win, and then the greater overlap.
SCORE_WEIGHT, OVERLAP_WEIGHT, LEAST_RANGE = 1e-6, 1e-8, 1e-5

Side = tuple[str, int]
Interval = tuple[float, float]


class Reference:
    """`occurrences` has the keywords that are said, and for each its spans in each recording and channel."""

    def __init__(self, excerpts: list[Excerpt], lexemes: list[Lexeme], keywords: KeywordList) -> None:
        self.keywords, self.lexemes = keywords, lexemes
        self._recordings = {lexeme.recording for lexeme in lexemes}
        excerpts = [excerpt._replace(recording=self._recording(excerpt.recording)) for excerpt in excerpts]
        self.seconds = scored_seconds(excerpts)
        # Each excerpt's start, in order, with the latest end so far.
        self._excerpts: dict[Side, list[Interval]] = {}
        for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.start):
            spans = self._excerpts.setdefault((excerpt.recording, excerpt.channel), [])
            spans.append((excerpt.start, max(excerpt.end, spans[-1][1]) if spans else excerpt.end))
        self.occurrences = self._find_keywords()
        self.counts = {name: sum(map(len, sides.values())) for name, sides in self.occurrences.items()}

    @classmethod
    def load(cls, folder: Path) -> Reference:
        return cls(read_ecf(folder / ECF_FILE), read_rttm(folder / RTTM_FILE), read_keywords(folder))

    def _recording(self, name: str) -> str:
        """A file counts without its folder, unless the slash is part of a recording's id."""
        return name if name in self._recordings else name.rpartition("/")[2]

    def _is_scored(self, side: Side, start: float, end: float) -> bool:
        spans = self._excerpts.get(side, [])
        return (begun := bisect_right(spans, (start, math.inf))) > 0 and end <= spans[begun - 1][1]

    def _find_keywords(self) -> dict[str, dict[Side, list[Interval]]]:
        def fold(text: str) -> str:
            text = unicodedata.normalize("NFC", text)
            return text.lower() if self.keywords.ignore_case else text

        spoken = sorted(self.lexemes, key=lambda x: (x.recording, x.channel, x.speaker, x.start))
        folded = [fold(x.word) for x in spoken]
        wanted = {keyword.id: _as_compared(fold(keyword.text).split()) for keyword in self.keywords.keywords}
        # By their first two words, since many phrases begin with the same common one.
        starts: dict[tuple[str, ...], list[int]] = {words[:2]: [] for words in wanted.values()}
        for position, x in enumerate(spoken):
            opening = _as_compared(folded[position : position + 2])
            for key in starts.keys() & {opening[:1], opening}:
                if x.kind not in NOT_WORDS and self._is_scored((x.recording, x.channel), x.start, x.end):
                    starts[key].append(position)
        found: dict[str, dict[Side, list[Interval]]] = {}
        for name, words in wanted.items():
            for position in starts[words[:2]]:
                stop = position + len(words)
                run = spoken[position:stop]
                if _as_compared(folded[position:stop]) == words and all(follows(*pair) for pair in pairwise(run)):
                    sides = found.setdefault(name, {})
                    sides.setdefault((run[0].recording, run[0].channel), []).append((run[0].start, run[-1].end))
        return found

    def judge(self, hits: Sequence[Hit]) -> list[bool | None]:
        """Whether each hit is right, with one hit at most for an occurrence. Outside the excerpts it is None."""
        known = {keyword.id for keyword in self.keywords.keywords}
        verdicts: list[bool | None] = [None] * len(hits)
        competing: dict[tuple[str, Side], list[int]] = {}
        for number, hit in enumerate(hits):
            if hit.query not in known:
                raise UserError(f"there are hits for {hit.query!r}, which is not an id in the keyword list")
            side = (self._recording(hit.recording), hit.channel)
            if self._is_scored(side, hit.start, hit.end):
                verdicts[number] = False
                if side in self.occurrences.get(hit.query, ()):
                    competing.setdefault((hit.query, side), []).append(number)
        for (query, side), numbers in competing.items():
            for position in _matched([hits[number] for number in numbers], self.occurrences[query][side]):
                verdicts[numbers[position]] = True
        return verdicts


def _as_compared(words: Sequence[str]) -> tuple[str, ...]:
    """KWSEval ignores the case of a phrase's later words, whatever the list says."""
    return (words[0], *map(str.lower, words[1:]))


def follows(before: Lexeme, after: Lexeme) -> bool:
    """Whether two words can belong to one phrase."""
    same_voice = (before.recording, before.channel, before.speaker) == (after.recording, after.channel, after.speaker)
    return same_voice and round(after.start - before.end, 4) <= MAX_WORD_GAP


def _matched(hits: list[Hit], spans: list[Interval]) -> list[int]:
    """The hits that are paired with an occurrence."""
    by_time = sorted(range(len(hits)), key=lambda row: hits[row].middle)
    middles = [hits[row].middle for row in by_time]
    pairs = [
        (row, column)
        for column, (start, end) in enumerate(spans)
        for row in by_time[bisect_left(middles, start - MATCH_WINDOW) : bisect_right(middles, end + MATCH_WINDOW)]
    ]
    rows = sorted({row for row, _ in pairs})
    if len(pairs) == len(rows) == len({column for _, column in pairs}):
        return rows

    lowest = min(hit.score for hit in hits)
    score_range = max(max(hit.score for hit in hits) - lowest, LEAST_RANGE)
    weights = {row: [0.0] * len(spans) for row in rows}
    for row, column in pairs:
        hit, (start, end) = hits[row], spans[column]
        overlap = (min(hit.end, end) - max(hit.start, start)) / max(end - start, LEAST_RANGE)
        weights[row][column] = math.fsum(
            [1, SCORE_WEIGHT * (hit.score - lowest) / score_range, OVERLAP_WEIGHT * overlap]
        )
    chosen = zip(*linear_sum_assignment(list(weights.values()), maximize=True), strict=True)
    return [rows[row] for row, column in chosen if weights[rows[row]][column]]
