#!/usr/bin/env python3
from collections import defaultdict
from pathlib import Path

from utils.datadir import (
    AUDIO_TABLES,
    FEATURE_TABLES,
    UTTERANCE_TABLES,
    WholeData,
    inherit_features,
    read_optional_table,
    write_tables,
)
from utils.step import Output, step
from utils.words import pair_with_languages, tag

NAMES_AN_ID = ("utt2spk", "utt2doc", "segments", "utt2perturbation")


def _tables(data: Path, segmented: bool) -> dict[str, dict[str, str]]:
    tables = {name: read_optional_table(data / name) for name in (*AUDIO_TABLES, *UTTERANCE_TABLES, *FEATURE_TABLES)}
    if segmented and not tables["segments"]:
        tables["segments"] = {utterance: f"{utterance} 0 {end}" for utterance, end in tables["utt2dur"].items()}
    return tables


@step()
def pool(data: list[WholeData], out: Output, *, langs: str) -> None:
    """Pool languages into one data directory, with their features if they have them.

    Ids get `<lang>-` before them, and words get `<lang>:`, since languages can spell a word alike and say it otherwise.

    langs: the language of each directory, separated by spaces
    """
    segmented = any((source / "segments").exists() for source in data)
    pooled: dict[str, dict[str, str]] = defaultdict(dict)
    for lang, source in pair_with_languages(langs, data):
        tables = _tables(source, segmented)
        tables["utt2lang"] = dict.fromkeys(tables["utt2spk"], lang)
        tables["text"] = {key: " ".join(tag(lang, w) for w in text.split()) for key, text in tables["text"].items()}
        for name, table in tables.items():
            prefix = f"{lang}-" if name in NAMES_AN_ID else ""
            pooled[name] |= {f"{lang}-{key}": prefix + value for key, value in table.items()}
    write_tables(out, pooled)
    inherit_features(data, out)


if __name__ == "__main__":
    pool.main()
