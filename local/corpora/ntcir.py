#!/usr/bin/env python3
"""Japanese lectures, cut into inter-pausal units (IPUs), from a segment table with kana readings."""

import unicodedata
from dataclasses import replace
from pathlib import Path

from local.corpora.sources.columns import COLUMNS
from local.corpora.sources.rows import read_rows
from local.corpora.sources.table import utterances_of, write_source_table
from local.corpora.sources.utterance import Utterance
from utils.errors import UserError
from utils.problems import Problems
from utils.step import Output, step

SETS = ("train", "dev", "test")
NTCIR_COLUMNS = {name: COLUMNS[name] for name in ("audio", "speaker", "channel")} | {
    "set": ("set", "split"),
    "document": ("lecture", "document"),
    "id": ("ipu",),
    "text": ("kana", "reading"),
}
REQUIRED = ("set", "document", "id", "text")


@step()
def ntcir(table: Path, out: Output) -> str:
    """Write a table of lectures as OUT/{train,dev,test}.tsv. An utterance is <lecture>_<ipu>, its document the lecture.

    table: TSV or CSV with the columns set (train, dev or test), lecture, ipu, audio and kana (with spaces between
        the words), and optionally start, end, channel and speaker
    """
    problems = Problems()
    sets: dict[str, list[Utterance]] = {}
    rows = read_rows(table, problems)
    if missing := [NTCIR_COLUMNS[name][0] for name in REQUIRED if not set(NTCIR_COLUMNS[name]) & set(rows.names)]:
        raise UserError(f"{table} has no column named {' or '.join(missing)}")
    for utterance in utterances_of(table, rows, problems, NTCIR_COLUMNS):
        where, lecture, ipu, name = utterance.origin, utterance.document, utterance.id, utterance.set_name
        if name not in SETS:
            problems.refuse(f"sets other than {', '.join(SETS)}", where, repr(name))
        if not lecture or not ipu.isdecimal():
            problems.refuse("rows without a lecture and an IPU number", where)
        if kanji := [letter for letter in utterance.text or "" if unicodedata.name(letter, "").startswith("CJK")]:
            problems.refuse("kanji in a kana reading", where, "".join(kanji))
        sets.setdefault(name, []).append(
            replace(utterance, id=f"{lecture}_{ipu}", speaker=utterance.speaker or lecture)
        )
    problems.report(table, out / "problems.txt")
    if not sets:
        raise UserError(f"{table} has no rows")
    for name, utterances in sets.items():
        write_source_table(out / f"{name}.tsv", utterances)
    return f"{out}: {', '.join(f'{name} {len(utterances):,}' for name, utterances in sets.items())} utterances"


if __name__ == "__main__":
    ntcir.main()
