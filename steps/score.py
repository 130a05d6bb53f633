#!/usr/bin/env python3
from pathlib import Path

from steps.decoding.error_counts import Aligned, bootstrap_interval, error_rate, write_alignments
from steps.decoding.sclite import MAX_TOKENS, edit_operations
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.results import record
from utils.step import LanguageCode, Output, say, step
from utils.words import NON_WORDS


@step()
def score(
    ref_text: Path, hyp_text: Path, out: Output, *, lang: LanguageCode, system: str = "", set_name: str = "test"
) -> str:
    """Count word errors with sclite. Both sides go through the language's normaliser, and tags are not words.

    ref_text: lines of `id words`
    hyp_text: the same; an utterance that it lacks counts as empty
    system: the name under which results.tsv gets the WER, its bootstrap interval and the CER
    """
    from utils.language import load_language

    language = load_language(lang)
    references, hypotheses = read_table(ref_text), read_table(hyp_text)
    if strangers := hypotheses.keys() - references.keys():
        raise UserError(f"{hyp_text} has {len(strangers)} ids that {ref_text} lacks, such as {min(strangers)}")
    if missing := references.keys() - hypotheses.keys():
        say(f"{len(missing)} utterances, such as {min(missing)}, have no hypothesis and count as empty")
    ids = sorted(references)
    wanted, given = (
        [[word for word in language.normalise(table.get(u, "")) if word not in NON_WORDS] for u in ids]
        for table in (references, hypotheses)
    )
    if not any(wanted):
        raise UserError(f"{ref_text} has no words")
    wanted_lines, given_lines = [" ".join(words) for words in wanted], [" ".join(words) for words in given]
    rows = list(map(Aligned, ids, wanted_lines, given_lines, edit_operations(wanted, given)))
    write_alignments(out, rows)

    operations = "".join(row.operations for row in rows)
    summary = (
        f"%WER {error_rate(rows):.2f} [ {sum(row.errors for row in rows)} / {sum(row.words for row in rows)}, "
        f"{operations.count('I')} ins, {operations.count('D')} del, {operations.count('S')} sub ]"
    )
    write_lines(out / "wer", [summary])
    if not system:
        return summary
    figures = dict(zip(("wer", "wer_low", "wer_high"), (error_rate(rows), *bootstrap_interval(rows)), strict=True))
    if max(map(len, wanted_lines + given_lines)) <= MAX_TOKENS:
        letters = edit_operations(wanted_lines, given_lines)
        figures["cer"] = error_rate(list(map(Aligned, ids, wanted_lines, given_lines, letters)))
    for metric, value in figures.items():
        record("asr", system, lang, set_name, metric, value)
    return f"{summary} {system} {lang} {set_name}"


if __name__ == "__main__":
    score.main()
