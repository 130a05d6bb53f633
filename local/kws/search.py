#!/usr/bin/env python3
from pathlib import Path

from local.search.inputs import IndexFolder
from utils.errors import UserError
from utils.offload import as_job
from utils.step import LanguageCode, Output, say, step
from utils.words import as_token
lazy from local.kws.matching.exact import search_exact
lazy from local.kws.matching.spellings import Ways, report_unsearchable, spellings
lazy from local.search.hits import HITS_FILE, by_query, write_hits
lazy from local.search.index.store import Index
lazy from local.search.nist.keywords import read_keywords
lazy from local.subwords.lexicon.inventory import Inventory
lazy from steps.lexicon.pronouncer import load_pronouncer
lazy from utils.language import load_language


@step()
@as_job(mem="8G")
def search(
    keywords: Path,
    index: IndexFolder,
    out: Output,
    *,
    lang: LanguageCode,
    units: Path | None = None,
    lexicon: Path | None = None,
    max_hits: int = 1000,
) -> str:
    """Search an index exactly, and write hits.tsv with each hit's posterior. By default its units are words.

    keywords: NIST's kwlist, or a word or a phrase on each line
    units: the inventory of a subword index; a keyword is searched under each of its segmentations
    lexicon: a word inventory; the keywords' pronunciations are then searched in the index's phones
    max_hits: the most hits for a keyword
    """

    def whole(word: str) -> list[list[str]]:
        return [[as_token(word)]]

    ways: Ways = whole
    if (units and lexicon) or max_hits < 1:
        raise UserError("give --units or --lexicon, not both, and a --max-hits of 1 or more")
    if units:
        ways = Inventory(units).segmentations
    elif lexicon:
        ways = load_pronouncer(lexicon).pronounce
    wanted, opened, level = read_keywords(keywords).keywords, Index.open(index), "phones" if lexicon else "units"
    spelt = spellings([keyword.text for keyword in wanted], load_language(lang), ways, opened.symbols(level))
    report_unsearchable(wanted, spelt, out)
    hits = search_exact(opened, level, [keyword.id for keyword in wanted], spelt, max_hits)
    if full := sum(len(group) == max_hits for group in by_query(hits).values()):
        say(f"{full} keywords have {max_hits} hits or more, and only the best are kept: see --max-hits")
    write_hits(out / HITS_FILE, hits)
    return f"  {len(hits)} hits for {len(wanted)} keywords"


if __name__ == "__main__":
    search.main()
