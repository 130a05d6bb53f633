"""Collects spoken queries, cut from other data directories, in one of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from local.std.scoring.query_table import Concordance, Query
from utils.ctm import TimedWord
from utils.datadir import AUDIO_TABLES, read_durations, read_optional_table, write_tables


@dataclass
class Source:
    """A set, with the word times of those utterances that have been aligned."""

    name: str
    data: Path
    times: dict[str, list[TimedWord]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.tables = {name: read_optional_table(self.data / name) for name in (*AUDIO_TABLES, "text")}
        self.durations, self.concordance = read_durations(self.data), Concordance(self.tables["text"])

    def spans(self, text: str) -> Iterator[tuple[str, float, float]]:
        """The utterance, start and end of each occurrence that has times."""
        for utterance, position in self.concordance.occurrences(text):
            if len(times := self.times.get(utterance, ())) == len(self.concordance.words[utterance]):
                start, end = times[position].start, times[position + len(text.split()) - 1].end
                if start < (end := min(end, self.durations[utterance])):
                    yield utterance, start, end


class ClipCutter:
    def __init__(self) -> None:
        self.tables: dict[str, dict[str, str]] = {name: {} for name in (*AUDIO_TABLES, "utt2spk", "utt2dur")}

    def cut(self, query: Query, source: Source, utterance: str, start: float, end: float) -> Query:
        """Every clip is a speaker of its own, so that no query learns anything from another."""
        recording, offset, *_ = source.tables["segments"].get(utterance, f"{utterance} 0").split()
        own, clip = f"{source.name}-{recording}", f"{source.name}-{utterance}-{100 * start:06.0f}-{100 * end:06.0f}"
        for name in ("wav.scp", "reco2file_and_channel"):
            if recording in source.tables[name]:
                self.tables[name][own] = source.tables[name][recording]
        self.tables["segments"][clip] = f"{own} {float(offset) + start:.4f} {float(offset) + end:.4f}"
        self.tables["utt2spk"][clip], self.tables["utt2dur"][clip] = clip, f"{end - start:.4f}"
        return query._replace(clip=clip, source=source.name, utterance=utterance)

    def first(self, query: Query, sources: Sequence[Source]) -> list[Query]:
        """The query's first occurrence in the first source that has one, if any has."""
        found = next(((source, *span) for source in sources for span in source.spans(query.text)), None)
        return [self.cut(query, *found)] if found else []

    def save(self, data: Path) -> None:
        write_tables(data, self.tables)
