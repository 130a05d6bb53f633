#!/usr/bin/env python3
"""The `wordfreq` package's list for a language becomes a source folder."""

from collections import Counter
from itertools import islice

lazy import wordfreq

from steps.lm.sources.folder import summarise, write_word_list
from utils.errors import UserError
from utils.step import LanguageCode, Output, step
lazy from steps.lm.sources.cleaning import clean_counts
lazy from utils.language import load_language, without_region


@step()
def frequent_words(out: Output, *, lang: LanguageCode, words: int = 200_000) -> str:
    """Make a word list from wordfreq's frequencies.

    out: the source folder
    lang: the language, which wordfreq must have under this code, with or without its region
    words: how many of the commonest entries to take
    """
    # Asked for a language that it lacks, wordfreq answers with another.
    available = wordfreq.available_languages()
    if without_region(lang) not in available:
        raise UserError(f"wordfreq has no list for {lang}, only for {' '.join(sorted(available))}")
    if words < 1:
        raise UserError("--words must be 1 or more")
    bands = enumerate(wordfreq.read_cBpack(available[without_region(lang)]))
    entries = ((word, wordfreq.cB_to_freq(-centibels)) for centibels, band in bands for word in band)
    left_out: Counter[str] = Counter()
    source = write_word_list(out, clean_counts(islice(entries, words), load_language(lang), left_out))
    return summarise(source, left_out)


if __name__ == "__main__":
    frequent_words.main()
