#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

lazy import numpy as np

from local.search.inputs import IndexFolder
from local.std.scoring.query_table import read_queries
from local.std.systems.published import System
from utils.datadir import read_optional_table, read_table
from utils.errors import UserError
from utils.offload import as_job
from utils.stamps import Reads
from utils.step import Output, step
lazy from local.search.index.store import Index
lazy from local.std.matching.collection import Collection
lazy from local.std.matching.dtw import cosine_vectors, subsequence_dtw
lazy from local.std.scoring.outcome import Outcome, report
lazy from local.std.scoring.relevance import Truth
lazy from steps.chain.matrices import read_matrix
lazy from steps.chain.network import SUBSAMPLING
lazy from utils.arrays import Floats


@step()
@as_job(mem="8G")
def match_features(
    queries: Path,
    clip_features: Path,
    data: Annotated[Path, Reads("text", "utt2doc")],
    features: Path,
    index: IndexFolder,
    out: Output,
    *,
    lang: str,
    system: str,
    columns: int = 24,
    dev: Annotated[Path, Reads("thresholds.json")] | None = None,
    listed: int = 50,
) -> str:
    """Rank a set's utterances for the spoken queries by direct DTW on features, such as an encoder's; and score.

    queries: a table from local/std/queries.py
    clip_features: a folder with the clips' feats.scp, at 100 frames a second and with a mean near zero
    features: the same for the set
    index: any index of the set from local/kws, which tells where its utterances lie
    system: the name of the figures
    columns: how many of the features count, from the first
    dev: this step's output for dev, whose threshold decides YES or NO in the run file
    listed: how many utterances a query lists in the hit table and the run file
    """
    collection = Collection(Index.open(index), read_optional_table(data / "utt2doc"))
    tables = {folder: read_table(folder / "feats.scp") for folder in (clip_features, features)}

    def vectors(folder: Path, key: str) -> Floats:
        if key not in tables[folder]:
            raise UserError(f"{folder}/feats.scp lacks {key}")
        return cosine_vectors(read_matrix(tables[folder][key])[::SUBSAMPLING, :columns])

    utterances = [vectors(features, name) for name in collection.names]
    frames, offsets = np.vstack([rows for rows in utterances if len(rows)]), np.cumsum([0, *map(len, utterances)])
    outcome = Outcome(System(system, [], priority=1), Truth(data, collection), listed)
    for query in (query for query in read_queries(queries) if query.clip):
        found = subsequence_dtw(vectors(clip_features, query.clip), frames, offsets)
        outcome.add(query, found, outcome.truth.relevant(query))
    return "\n".join(report([outcome], lang, dev, out))


if __name__ == "__main__":
    match_features.main()
