#!/usr/bin/env python3
"""Several languages' LMs become one."""

from pathlib import Path

from utils.errors import UserError
from utils.offload import as_job
from utils.step import Output, step
from utils.words import pair_with_languages
lazy from steps.lm.ngram.folder import LanguageModel
lazy from steps.lm.ngram.multilingual import shrink, side_by_side


@step()
@as_job(mem="8G")
def pool_lms(lms: list[Path], out: Output, *, langs: str, words: int = 20_000, ngrams: int = 50_000) -> str:
    """Pool languages' LMs into one, in which each word carries its language: `cs:slovo`.

    lms: one LM folder for each language
    out: the pooled LM folder
    langs: the language of each LM, separated by spaces
    words: how many of each language's commonest words to keep; the default suits a quick first pass
    ngrams: how many of each language's longer n-grams to keep
    """
    if words < 1 or ngrams < 0:
        raise UserError("--words must be 1 or more, and --ngrams can't be negative")
    pairs = pair_with_languages(langs, lms)
    pooled = side_by_side({lang: shrink(LanguageModel.load(lm), words, ngrams) for lang, lm in pairs})
    return f"{out}: {pooled.save(out, pooled.model.ngram_count)}"


if __name__ == "__main__":
    pool_lms.main()
