#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

from local.search.inputs import IndexFolder
from local.std.scoring.query_table import PRACTICE, read_queries
from utils.datadir import read_optional_table
from utils.offload import as_job
from utils.stamps import Reads
from utils.step import Output, step
lazy from local.kws.classifier.candidates import Archive
lazy from local.std.scoring.relevance import Relevance
lazy from local.std.spoken.clips import StoredClips
lazy from local.std.spoken.vocabulary import QueryVocabulary
lazy from local.std.systems.finder import TermFinder
lazy from local.std.systems.fit import PracticeQuery, tune_scorer, tune_word_share
lazy from local.std.systems.ranker import Ranker
lazy from local.std.units.state_distances import StateModel


@step()
@as_job(mem="8G")
def tune(
    queries: Annotated[Path, Reads(f"{PRACTICE}.tsv")],
    dev: Annotated[Path, Reads("text", "utt2doc")],
    detector: Path,
    indexes: list[IndexFolder],
    out: Output,
    *,
    frames: IndexFolder,
    posteriors: IndexFolder,
    states: Path,
    lexicon: Path,
    lm: Path,
    clips: Path | None = None,
) -> str:
    """Tune the system `best` on dev's practice queries, and store all that it needs besides the detector.

    queries: from local/std/queries.py
    detector: the keyword search's, from local/kws/train.py
    indexes: dev's keyword indexes, as the detector takes them; the DP searches the first, and the one named syllable
    frames: dev's network outputs, from local/kws/frames.py
    posteriors: the same with --output output-xent
    states: the triphones', from local/std/states.py
    lexicon: the words that a spoken query may be
    lm: their language model
    clips: the spoken queries, from local/std/listen.py
    """
    model = StateModel.load(states)
    model.save(out)
    QueryVocabulary.build(lexicon, lm, model.numbers).save(out)
    Ranker(next((n for n, folder in enumerate(indexes) if folder.name == "syllable"), len(indexes) - 1)).save(out)
    finder = TermFinder(out, detector, Archive(indexes, frames), posteriors, read_optional_table(dev / "utt2doc"))
    ranker, relevance, stored = finder.ranker, Relevance(dev, finder.collection), StoredClips(clips) if clips else None
    practice = [query for query in read_queries(queries / f"{PRACTICE}.tsv") if stored or not query.clip]
    ranker.word_share = tune_word_share(finder, [query for query in practice if not query.clip], relevance)
    lines = [f"  the word decode counts {ranker.word_share} in the first pass"]
    for kind in ("text", "spoken"):
        own = [query for query in practice if query.kind == kind]
        found = finder.candidates(stored[query.clip] if stored and query.clip else query.text for query in own)
        examples = [
            PracticeQuery(q, e.without_times(), relevance.relevant(q)) for q, (_, e) in zip(own, found, strict=True)
        ]
        tuned = tune_scorer(examples, getattr(ranker, kind), relevance)
        setattr(ranker, kind, tuned)
        weights = ", ".join(f"{name} {weight:.2f}" for name, weight in tuned.weights.items())
        hrc = f"HRC with a = {tuned.own_weight}, T = {tuned.leaders}" if tuned.own_weight < 1 else "no HRC"
        lines.append(f"  {len(own)} {kind} queries: {weights}; K = {tuned.rescored(len(relevance.collection))}; {hrc}")
    ranker.save(out)
    return "\n".join(lines)


if __name__ == "__main__":
    tune.main()
