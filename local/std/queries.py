#!/usr/bin/env python3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Annotated

from local.std.scoring.query_table import PRACTICE, Concordance, Query, write_queries
from local.std.units.training_audio import plainest_copies
from steps.decoding.hypotheses import read_tokens
from steps.gmm.ctm import timed_words
from utils.ctm import TimedWord
from utils.datadir import AUDIO_TABLES, read_durations, read_optional_table, repeatable_sample, write_tables
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs
from utils.stamps import Reads
from utils.step import LOCAL, Cmd, LanguageCode, Output, scratch, step
lazy from local.search.nist.keywords import long_words, read_keywords
lazy from utils.language import load_language

Speech = Annotated[Path, Reads(*AUDIO_TABLES, "text", "utt2dur")]

# How many of a word's occurrences in train are tried, in case the first was not aligned.
TRIES = 3
# Each query is sought in the whole set, so with no limit the work would grow with the square of its length.
MOST_TYPED = 2000
PRACTICE_TYPED, PRACTICE_FROM_TRAIN, PRACTICE_FROM_DEV = 1000, 100, 200


@dataclass
class AlignedSet:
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

    def cut(self, query: Query, source: AlignedSet, utterance: str, start: float, end: float) -> Query:
        """Every clip is a speaker of its own, so that no query learns anything from another."""
        recording, offset, *_ = source.tables["segments"].get(utterance, f"{utterance} 0").split()
        own, clip = f"{source.name}-{recording}", f"{source.name}-{utterance}-{100 * start:06.0f}-{100 * end:06.0f}"
        for name in ("wav.scp", "reco2file_and_channel"):
            if recording in source.tables[name]:
                self.tables[name][own] = source.tables[name][recording]
        self.tables["segments"][clip] = f"{own} {float(offset) + start:.4f} {float(offset) + end:.4f}"
        self.tables["utt2spk"][clip], self.tables["utt2dur"][clip] = clip, f"{end - start:.4f}"
        return query._replace(clip=clip, source=source.name, utterance=utterance)

    def first(self, query: Query, sources: Sequence[AlignedSet]) -> list[Query]:
        """The query's first occurrence in the first source that has one, if any has."""
        found = next(((source, *span) for source in sources for span in source.spans(query.text)), None)
        return [self.cut(query, *found)] if found else []

    def save(self, data: Path) -> None:
        write_tables(data, self.tables)


def sorted_sample(queries: Sequence[Query], count: int) -> list[Query]:
    return sorted(repeatable_sample(queries, count))


def utterances_to_try(train: AlignedSet, typed: list[Query]) -> set[str]:
    return {utterance for query in typed for utterance in train.concordance.utterances(query.text)[:TRIES]}


def train_times(wanted: set[str], pooled: Path, lattices: Path, lang: str, jobs: Jobs) -> dict[str, list[TimedWord]]:
    """The word times of these training utterances, which takes a pass over all the lattices."""
    copies = {copy: how for copy, how in plainest_copies(pooled, lang).items() if how.original in wanted}
    if not copies:
        return {}
    write_lines(scratch() / "copies", copies)
    return {
        copies[copy].original: [
            TimedWord(w.word, w.start * copies[copy].speed, w.end * copies[copy].speed) for w in words
        ]
        for copy, words in timed_words(lattices, jobs, scratch() / "copies").items()
    }


def practice_queries(typed: list[Query], train: AlignedSet, dev: AlignedSet, clips: ClipCutter) -> list[Query]:
    """A word that dev says in two utterances is cut from each, to be found in the others."""
    known = sorted_sample([query for query in typed if any(train.spans(query.text))], PRACTICE_FROM_TRAIN)
    repeated = sorted_sample(
        [query for query in typed if len(dev.concordance.utterances(query.text)) > 1], PRACTICE_FROM_DEV // 2
    )
    return [
        *sorted_sample(typed, PRACTICE_TYPED),
        *(cut for query in known for cut in clips.first(query, [train])),
        *(clips.cut(query, dev, *span) for query in repeated for span in islice(dev.spans(query.text), 2)),
    ]


@step()
def queries(
    train: Speech,
    dev: Speech,
    test: Speech,
    out: Output,
    *,
    lang: LanguageCode,
    pooled: Annotated[Path, Reads("utt2lang", "utt2perturbation")],
    pooled_lattices: Path,
    dev_alignment: Path,
    test_alignment: Path,
    keywords: Path | None = None,
    recorded: Speech | None = None,
    min_letters: int = 5,
    cmd: Cmd = LOCAL,
) -> str:
    """Write the typed and spoken queries of dev and test, and make OUT a data directory of the spoken ones' clips.

    A set's spoken queries are those of its typed ones that are said elsewhere: the first occurrence in the other
    held-out set, or else in train.

    pooled: the pooled training set
    pooled_lattices: its alignments, from steps/gmm/lattices.py
    dev_alignment: the output of steps/gmm/ctm.py
    test_alignment: the same for test
    keywords: test's typed queries, as NIST's kwlist or one on each line (default: up to 2,000 of its long words)
    recorded: a data directory of test's spoken queries, with their text, in place of cut ones
    """
    training, clips = AlignedSet("train", train), ClipCutter()
    sets = {
        "dev": AlignedSet("dev", dev, read_tokens(dev_alignment)),
        "test": AlignedSet("test", test, read_tokens(test_alignment)),
    }

    def typed_query(name: str, text: str, origin: Path) -> Query:
        if not text:
            raise UserError(f"{origin}: the query {name} has no word in it")
        return Query(name, text, not training.concordance.places.keys() >= set(text.split()))

    typed = {}
    for name, source in sets.items():
        words = long_words(source.concordance.places, min_letters)
        typed[name] = sorted_sample([typed_query(word, word, source.data) for word in words], MOST_TYPED)
    if keywords:
        normalise, listed = load_language(lang).normalise, read_keywords(keywords).keywords
        typed["test"] = [typed_query(keyword.id, " ".join(normalise(keyword.text)), keywords) for keyword in listed]
    for_dev, for_test = (utterances_to_try(training, typed[name]) for name in ("dev", "test"))
    times = train_times(for_dev | for_test, pooled, pooled_lattices, lang, Jobs(cmd, out))
    # Dev's words go first and alone, so that the practice queries owe nothing to the test set.
    training.times = {utterance: words for utterance, words in times.items() if utterance in for_dev}
    write_queries(out / f"{PRACTICE}.tsv", practice_queries(typed["dev"], training, sets["dev"], clips))
    training.times = times
    lines = []
    for name, other in (("dev", "test"), ("test", "dev")):
        if recorded and name == "test":
            own = AlignedSet("recorded", recorded)
            spoken = [
                clips.cut(typed_query(key, own.tables["text"].get(key, ""), recorded), own, key, 0, seconds)
                for key, seconds in own.durations.items()
            ]
        else:
            spoken = [cut for query in typed[name] for cut in clips.first(query, [sets[other], training])]
        write_queries(out / f"{name}.tsv", typed[name] + spoken)
        from_train = sum(query.source == "train" for query in spoken)
        lines.append(
            f"  {name}: {len(typed[name])} typed queries and {len(spoken)} spoken, {from_train} cut from train"
        )
    clips.save(out)
    return "\n".join(lines)


if __name__ == "__main__":
    queries.main()
