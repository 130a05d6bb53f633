#!/usr/bin/env python3
from local.corpora.sources.kinds import Source, of_set, read_source
from utils.language import LEARNT_FILE, given_settings, language_from
from utils.problems import Problems
from utils.step import LanguageCode, Output, step
lazy from utils.text.alphabet import describe, learn, write_settings


@step()
def alphabet(source: Source, out: Output, *, lang: LanguageCode, tier: str | None = None) -> str:
    """Learn which signs are letters from the training transcripts, and show all that the normaliser takes out of them.

    source: the training set, as local/import_corpus.py takes it
    out: data/LANG/alphabet, where every later step in this work directory looks for what was learnt
    lang: the language's code; what its file says is not learnt
    tier: the ELAN or Praat tiers that hold the transcript
    """
    problems = Problems()
    training = of_set(list(read_source(source, problems, tier, lang)), None, "train", source, problems)
    lines = [utterance.text for utterance in training if utterance.text]
    if problems.refusals:
        problems.report(source, out / "problems.txt")
    learnt = learn(lang, lines)
    write_settings(out / LEARNT_FILE, learnt or {})
    told = describe(language_from(lang, given_settings(lang), learnt), lines) if lines else []
    return "\n".join(f"  {line}" for line in told)


if __name__ == "__main__":
    alphabet.main()
