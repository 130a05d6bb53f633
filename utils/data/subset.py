#!/usr/bin/env python3
from pathlib import Path

from utils.datadir import (
    AUDIO_TABLES,
    FEATURE_TABLES,
    UTTERANCE_TABLES,
    WholeData,
    draw,
    inherit_features,
    read_durations,
    read_optional_table,
    read_table,
    write_tables,
)
from utils.errors import UserError
from utils.step import Output, step


@step()
def subset(
    data: WholeData, out: Output, *, lang: str = "", utterances: Path | None = None, minutes: float | None = None
) -> None:
    """Take part of a data directory. Its features are shared, not copied.

    lang: keep this language of a pooled directory
    utterances: keep the ids that this file lists
    minutes: keep this much, drawn at random
    """
    kept = set(read_table(data / "utt2spk"))
    if lang:
        kept &= {utterance for utterance, its in read_table(data / "utt2lang").items() if its == lang}
        if not kept:
            raise UserError(f"{data} holds no utterance of language {lang}")
    if utterances:
        kept &= set(read_table(utterances))
    if minutes is not None:
        kept = draw({u: seconds for u, seconds in read_durations(data).items() if u in kept}, 60 * minutes)
    tables = {name: read_optional_table(data / name) for name in (*AUDIO_TABLES, *UTTERANCE_TABLES, *FEATURE_TABLES)}
    originals = {tables["utt2perturbation"].get(utterance, utterance).split()[0] for utterance in kept}
    recordings = {tables["segments"].get(utterance, utterance).split()[0] for utterance in originals}
    keys = {"segments": originals, "wav.scp": recordings, "reco2file_and_channel": recordings}
    keys["cmvn.scp"] = {tables["utt2spk"][utterance] for utterance in kept}
    for name, table in tables.items():
        tables[name] = {key: value for key, value in table.items() if key in keys.get(name, kept)}
    write_tables(out, tables)
    inherit_features([data], out)


if __name__ == "__main__":
    subset.main()
