#!/usr/bin/env python3
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from local.search.inputs import IndexFolder
from local.std.scoring.query_table import read_queries
from local.std.systems.published import SYSTEMS, TABLE_SYSTEMS, TYPED, StdSystem
from utils.datadir import read_optional_table
from utils.errors import UserError
from utils.files import write_lines
from utils.offload import as_job
from utils.progress import Progress
from utils.stamps import Reads
from utils.step import Output, say, step
lazy from local.kws.classifier.candidates import Archive
lazy from local.std.matching.integration_and_hrc import SCORED_DEPTH
lazy from local.std.scoring.outcome import SystemRun, report
lazy from local.std.scoring.relevance import Relevance
lazy from local.std.spoken.clips import StoredClips
lazy from local.std.spoken.hypotheses import numbered, typed_phones
lazy from local.std.spoken.outside_nbest import first_and_selected, read_nbest
lazy from local.std.systems.finder import TermFinder
lazy from local.std.systems.published import run_systems
lazy from local.std.units.state_index import StateIndex


@step()
@as_job(mem="8G")
def search(
    queries: Path,
    data: Annotated[Path, Reads("text", "utt2doc")],
    model: Path,
    detector: Path,
    indexes: list[IndexFolder],
    out: Output,
    *,
    lang: str,
    frames: IndexFolder,
    posteriors: IndexFolder,
    transcripts: Sequence[Path] = (),
    clips: Path | None = None,
    nbest: Path | None = None,
    tables: bool = False,
    dev: Annotated[Path, Reads("thresholds.json")] | None = None,
    listed: int = 50,
    system: str = "best",
) -> str:
    """Rank a set's utterances for every query, with `best` and each published system that has its inputs; and score.

    queries: a table from local/std/queries.py
    model: from local/std/tune.py
    detector: the keyword search's, from local/kws/train.py
    indexes: the set's keyword indexes, as the detector takes them
    frames: the set's network outputs, from local/kws/frames.py
    posteriors: the same with --output output-xent
    transcripts: from local/std/index.py, in folders named as in local/std/systems/published.py
    clips: the spoken queries, from local/std/listen.py
    nbest: an outside recogniser's candidates for them: lines of a clip's id and its words, the best first
    tables: also run the rows of the paper's tables
    dev: this step's output for dev, whose thresholds decide YES or NO in the run files
    listed: how many utterances a query lists in the hit tables and run files
    system: the name of `best` in results.tsv and in OUT
    """
    if not 0 < listed <= SCORED_DEPTH:
        raise UserError(f"--listed takes a number from 1 to {SCORED_DEPTH}")
    asked = read_queries(queries)
    if not clips and any(query.clip for query in asked):
        raise UserError(f"{queries} has spoken queries, so give their --clips")
    finder = TermFinder(model, detector, Archive(indexes, frames), posteriors, read_optional_table(data / "utt2doc"))
    relevance, stored = Relevance(data, finder.collection), StoredClips(clips) if clips else None
    by_name = {folder.name: StateIndex.load(folder) for folder in transcripts}
    for folder, index in zip(transcripts, by_name.values(), strict=True):
        if len(index.states.offsets) != len(finder.collection) + 1 or index.model.phones != finder.states.phones:
            raise UserError(f"{folder} is of other audio or other phones than {posteriors}")
    systems = [each for each in SYSTEMS + TABLE_SYSTEMS * tables if by_name.keys() >= set(each.indexes)]
    outcomes = {each.name: SystemRun(each, relevance, listed) for each in [*systems, StdSystem(system, [], priority=1)]}
    candidates, numbers, lost = read_nbest(nbest, asked) if nbest else None, finder.states.numbers, []

    def phones_of(text: str) -> tuple[int, ...]:
        return typed_phones(text, finder.pronouncer, numbers)

    ranked = finder.rank(stored[query.clip] if stored and query.clip else query.text for query in asked)
    progress = Progress("searching", len(asked))
    for done, (query, best) in enumerate(zip(asked, ranked, strict=True)):
        progress.update(done)
        if stored and query.clip:
            clip, probabilities = stored[query.clip], finder.ranker.spoken.probabilities
            versions = dict(zip(("word", "syllable"), (numbered(t, numbers) for t in clip.transcripts), strict=True))
            if candidates is not None:
                nbest_phones = list(map(phones_of, candidates.get(query.clip, [])))
                versions |= first_and_selected(nbest_phones, clip.outputs, finder.posteriors.pdfs)
        else:
            versions, probabilities = {TYPED: phones_of(query.text)}, finder.ranker.text.probabilities
            lost += [query.text] * (not versions[TYPED])
        relevant = relevance.relevant(query)
        outcomes[system].add(query, best, relevant, probabilities)
        for name, found in run_systems(systems, versions, by_name, finder.posteriors).items():
            outcomes[name].add(query, found, relevant)
    if lost:
        write_lines(out / "unsearchable.txt", lost)
        say(f"{len(lost)} queries have no pronunciation, and get no hits: {out}/unsearchable.txt")
    return "\n".join(report(list(outcomes.values()), lang, dev, out))


if __name__ == "__main__":
    search.main()
