#!/usr/bin/env python3
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from local.search.inputs import TIME_TABLES
from utils.errors import UserError
from utils.results import record
from utils.stamps import Reads
from utils.step import LanguageCode, Output, step
lazy from local.search.nist import formats as nist
lazy from local.search.nist import from_data as task
lazy from local.search.nist.keywords import KWLIST_FILE, Keyword, KeywordList, read_keywords, write_kwlist
lazy from local.search.nist.reference import Reference
lazy from local.search.nist.twv import trial_count
lazy from utils.language import load_language

Transcripts = Annotated[Path, Reads("text")]

# A longer set has more words, and each is sought in all of it, so with no limit the hits would outgrow the memory.
MOST_OWN_KEYWORDS = 5000


@step(version=3)
def prepare(
    train: Transcripts,
    data: Annotated[Path, Reads(*TIME_TABLES, "text", "utt2spk")],
    out: Output,
    *,
    lang: LanguageCode,
    alignment: Path | None = None,
    rttm: Path | None = None,
    ecf: Path | None = None,
    keywords: Path | None = None,
    min_letters: int = 5,
    unsaid_from: Sequence[Transcripts] = (),
    source_type: Literal["bnews", "cts", "splitcts", "confmtg"] = "bnews",
) -> str:
    """Write a set's keyword search task in NIST's formats: ecf.xml, rttm and kwlist.xml.

    train: a keyword is out of vocabulary if these transcripts lack a word of it
    alignment: the output of steps/gmm/ctm.py for this data
    rttm: a reference of your own, in place of an alignment
    ecf: excerpts of your own (default: the data's utterances)
    keywords: NIST's kwlist, or a word or a phrase on each line (default: up to 5,000 words of --min-letters or more)
    unsaid_from: with no --keywords, data whose words make as many more that are never said, to count false alarms on
    source_type: splitcts counts half of the time, for the two sides of a call in separate files
    """
    if ecf:
        shutil.copyfile(ecf, out / nist.ECF_FILE)
    else:
        nist.write_ecf(out / nist.ECF_FILE, task.excerpts_of(data, source_type), lang)
    if rttm and not alignment:
        shutil.copyfile(rttm, out / nist.RTTM_FILE)
    elif alignment and not rttm:
        nist.write_rttm(out / nist.RTTM_FILE, task.lexemes_of(data, alignment))
    else:
        raise UserError("the word times come from --alignment or from --rttm: give one of them")

    language, known, said = load_language(lang), task.vocabulary_of(train), task.vocabulary_of(data)
    own = [Keyword(word, word) for word in task.sorted_sample(task.long_words(said, min_letters), MOST_OWN_KEYWORDS)]
    given = read_keywords(keywords) if keywords else KeywordList(own, ignore_case=False)
    if not given.keywords:
        raise UserError(f"{data} has no word of {min_letters} letters: lower --min-letters, or give --keywords")
    unsaid = [] if keywords else [Keyword(w, w) for w in task.never_said(unsaid_from, said, min_letters, len(own))]
    listed = []
    for keyword in given.keywords + unsaid:
        if not (words := language.normalise(keyword.text)):
            raise UserError(f"{keywords}: the keyword {keyword.text!r} has no word in it")
        # A keyword is spelt as its reference is.
        listed.append(
            Keyword(keyword.id, keyword.text if rttm else " ".join(words), sum(w not in known for w in words))
        )
    ignore_case = given.ignore_case and not language.keep_case
    write_kwlist(out / KWLIST_FILE, KeywordList(listed, lang, ignore_case), nist.ECF_FILE)

    reference = Reference.load(out)
    if keywords and not (rttm or ecf or reference.counts):
        raise UserError(f"no keyword of {keywords} is said in {data}, so nothing can be scored: use `polyspot search`")
    seconds, occurring = trial_count(reference), [keyword for keyword in listed if keyword.id in reference.counts]
    oov_rate = 100 * sum(bool(keyword.oov_count) for keyword in occurring) / len(occurring)
    record("kws", "keywords", lang, data.name, "oov_rate", oov_rate)
    return f"  {len(occurring)} of {len(listed)} keywords are said in {seconds} s; {oov_rate:.1f} % of those are OOV"


if __name__ == "__main__":
    prepare.main()
