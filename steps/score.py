#!/usr/bin/env python3
from pathlib import Path

from steps.wer.figures import align_texts, write_scores
from utils.datadir import read_table
from utils.errors import UserError
from utils.step import LanguageCode, Output, say, step


@step()
def score(
    ref_text: Path, hyp_text: Path, out: Output, *, lang: LanguageCode, system: str = "", set_name: str = "test"
) -> str:
    """Count word errors with sclite. Both sides go through the language's normaliser, and tags are not words.

    ref_text: lines of `id words`
    hyp_text: the same; an utterance that it lacks counts as empty
    system: the name under which results.tsv gets the WER, its bootstrap interval and the CER
    """
    references, hypotheses = read_table(ref_text), read_table(hyp_text)
    if strangers := hypotheses.keys() - references.keys():
        raise UserError(f"{hyp_text} has {len(strangers)} ids that {ref_text} lacks, such as {min(strangers)}")
    if missing := references.keys() - hypotheses.keys():
        say(f"{len(missing)} utterances, such as {min(missing)}, have no hypothesis and count as empty")
    rows = align_texts(references, hypotheses, lang)
    if not any(row.words for row in rows):
        raise UserError(f"{ref_text} has no words")
    return write_scores(rows, out, system, lang, set_name)


if __name__ == "__main__":
    score.main()
