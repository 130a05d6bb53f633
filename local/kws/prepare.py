#!/usr/bin/env python3
import shutil
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

from local.search.inputs import TIME_TABLES
from utils.ctm import Placements, TimedWord, read_ctm
from utils.datadir import read_durations, read_table, repeatable_sample, repeatable_shuffle
from utils.errors import UserError
from utils.results import record
from utils.stamps import Reads
from utils.step import LanguageCode, Output, step
lazy from local.search.nist.formats import ECF_FILE, RTTM_FILE, Excerpt, Lexeme, write_ecf, write_rttm
lazy from local.search.nist.keywords import KWLIST_FILE, Keyword, KeywordList, long_words, read_keywords, write_kwlist
lazy from local.search.nist.reference import Reference
lazy from local.search.nist.twv import trial_count
lazy from utils.language import TAGS, load_language

Transcripts = Annotated[Path, Reads("text")]

# A longer set has more words, and each is sought in all of it, so with no limit the hits would outgrow the memory.
MOST_OWN_KEYWORDS = 5000


def excerpts_of(data: Path, source_type: str) -> list[Excerpt]:
    """The utterances, joined where they touch."""
    placements, excerpts = Placements(data), list[Excerpt]()
    spans = ((placements[utterance], seconds) for utterance, seconds in read_durations(data).items())
    for file, channel, start, end in sorted((p.file, int(p.channel), p.offset, p.offset + s) for p, s in spans):
        if excerpts and excerpts[-1][:2] == (file, channel) and start <= excerpts[-1].end + 0.001:
            excerpts[-1] = excerpts[-1]._replace(end=max(round(end, 3), excerpts[-1].end))
        else:
            excerpts.append(Excerpt(file, channel, round(start, 3), round(end, 3), source_type))
    return excerpts


def lexemes_of(data: Path, alignment: Path) -> Iterator[Lexeme]:
    """Every word of the transcripts. Where the alignment lacks some, the utterance's words share its time evenly."""
    placements, durations, speakers = Placements(data), read_durations(data), read_table(data / "utt2spk")
    aligned = read_ctm([alignment / "tokens.ctm"])
    for utterance, text in read_table(data / "text").items():
        words, times, seconds = text.split(), aligned.get(utterance, []), durations[utterance]
        if len(times) != len(words):
            times = [
                TimedWord(w, n * seconds / len(words), (n + 1) * seconds / len(words)) for n, w in enumerate(words)
            ]
        file, channel, offset = placements[utterance]
        for word, timed in zip(words, times, strict=True):
            start, end = (round(offset + min(time, seconds), 3) for time in (timed.start, timed.end))
            yield Lexeme(file, int(channel), start, end, word, "un-lex" if word in TAGS else "lex", speakers[utterance])


def vocabulary_of(data: Path) -> set[str]:
    return {word for text in read_table(data / "text").values() for word in text.split()}


def absent_words(sources: Iterable[Path], avoid: Collection[str], min_letters: int, count: int) -> list[str]:
    """A repeatable sample of other sets' words, from the first set as far as it goes."""
    chosen: dict[str, None] = {}
    for source in sources:
        words = [word for word in long_words(vocabulary_of(source), min_letters) if word not in avoid]
        chosen |= dict.fromkeys(repeatable_shuffle(words))
    return sorted(list(chosen)[:count])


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
        shutil.copyfile(ecf, out / ECF_FILE)
    else:
        write_ecf(out / ECF_FILE, excerpts_of(data, source_type), lang)
    if rttm and not alignment:
        shutil.copyfile(rttm, out / RTTM_FILE)
    elif alignment and not rttm:
        write_rttm(out / RTTM_FILE, lexemes_of(data, alignment))
    else:
        raise UserError("the word times come from --alignment or from --rttm: give one of them")

    language, known, in_data = load_language(lang), vocabulary_of(train), vocabulary_of(data)
    own = [
        Keyword(word, word) for word in sorted(repeatable_sample(long_words(in_data, min_letters), MOST_OWN_KEYWORDS))
    ]
    given = read_keywords(keywords) if keywords else KeywordList(own, ignore_case=False)
    if not given.keywords:
        raise UserError(f"{data} has no word of {min_letters} letters: lower --min-letters, or give --keywords")
    unsaid = [] if keywords else [Keyword(w, w) for w in absent_words(unsaid_from, in_data, min_letters, len(own))]
    listed = []
    for keyword in given.keywords + unsaid:
        if not (words := language.normalise(keyword.text)):
            raise UserError(f"{keywords}: the keyword {keyword.text!r} has no word in it")
        # A keyword is spelt as its reference is.
        listed.append(
            Keyword(keyword.id, keyword.text if rttm else " ".join(words), sum(w not in known for w in words))
        )
    ignore_case = given.ignore_case and not language.keep_case
    write_kwlist(out / KWLIST_FILE, KeywordList(listed, lang, ignore_case), ECF_FILE)

    reference = Reference.load(out)
    if keywords and not (rttm or ecf or reference.counts):
        raise UserError(f"no keyword of {keywords} is said in {data}, so nothing can be scored: use `polyspot search`")
    seconds, occurring = trial_count(reference), [keyword for keyword in listed if keyword.id in reference.counts]
    oov_rate = 100 * sum(bool(keyword.oov_count) for keyword in occurring) / len(occurring)
    record("kws", "keywords", lang, data.name, "oov_rate", oov_rate)
    return f"  {len(occurring)} of {len(listed)} keywords are said in {seconds} s; {oov_rate:.1f} % of those are OOV"


if __name__ == "__main__":
    prepare.main()
