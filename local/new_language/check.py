#!/usr/bin/env python3
"""Refuses, before any training, a corpus that the later stages would fail on."""

from pathlib import Path
from typing import Annotated

from utils.datadir import AUDIO_TABLES, read_durations, read_optional_table, read_table
from utils.errors import UserError
from utils.language import load_language
from utils.progress import format_duration
from utils.stamps import Reads
from utils.step import LanguageCode, Output, step
from utils.words import NON_WORDS
lazy from local.search.nist.keywords import read_keywords

LEAST_MINUTES, LEAST_SENTENCES, LEAST_DEV_WORDS = 2, 20, 15
USEFUL_MINUTES = 60

ImportedData = Annotated[Path, Reads(*AUDIO_TABLES, "text", "utt2dur")]


def sentences_of(data: Path) -> list[list[str]]:
    texts = read_optional_table(data / "text").values()
    return [words for text in texts if (words := [word for word in text.split() if word not in NON_WORDS])]


def _clips(data: Path) -> set[tuple[str, ...]]:
    """Each utterance's audio, whatever its id."""
    audio, segments, sides = (read_optional_table(data / name) for name in AUDIO_TABLES)
    spans = (segment.split() for segment in segments.values()) if segments else ([name] for name in audio)
    return {(audio[name], sides.get(name, "")[-1:], *times) for name, *times in spans}


def _require_a_keyword_in_reference(keywords: Path, test: Path, lang: str) -> None:
    language = load_language(lang)
    reference = "\n".join(f" {text} " for text in read_table(test / "text").values())
    words = set(reference.split())
    phrases = (language.normalise(keyword.text) for keyword in read_keywords(keywords).keywords)
    if not any(phrase and words.issuperset(phrase) and f" {' '.join(phrase)} " in reference for phrase in phrases):
        raise UserError(f"no keyword of {keywords} is said in the test set, so the search could not be scored")


@step()
def check_data(
    train: ImportedData,
    test: ImportedData,
    out: Output,
    *,
    lang: LanguageCode,
    dev: ImportedData | None = None,
    keywords: Path | None = None,
) -> str:
    """Stop if there is too little data, and say how much is needed.

    train: all of the training data, before any dev set is held out
    dev: a dev set of the user's own
    keywords: the list that the test set will be searched for
    """
    sentences, seconds = sentences_of(train), sum(read_durations(train).values())
    distinct = len(set(map(tuple, sentences)))
    if seconds < 60 * LEAST_MINUTES or distinct < LEAST_SENTENCES:
        raise UserError(
            f"too little training data: {format_duration(int(seconds))} of speech in {distinct} different sentences. "
            f"The recipe needs at least {LEAST_MINUTES} minutes ({60 * LEAST_MINUTES} s) and {LEAST_SENTENCES} "
            f"sentences to run, and about {USEFUL_MINUTES} minutes to recognise much. With less than that, start "
            "from a trained model: --from MODEL"
        )
    if not sentences_of(test):
        raise UserError("the test set has no transcripts to score against; `polyspot transcribe` takes plain audio")
    if dev and (count := sum(map(len, sentences_of(dev)))) < LEAST_DEV_WORDS:
        raise UserError(
            f"too little dev data: {count} transcribed words, and tuning needs at least {LEAST_DEV_WORDS}. "
            "Without --dev, a dev set is held out from the training data"
        )
    if keywords:
        _require_a_keyword_in_reference(keywords, test, lang)

    notes = []
    clips = {name: _clips(data) for name, data in {"train": train, "dev": dev, "test": test}.items() if data}
    for one, other in (("train", "test"), ("train", "dev"), ("dev", "test")):
        if shared := clips.get(one, set()) & clips.get(other, set()):
            notes.append(f"{one} and {other} share {len(shared):,} utterances, so the results will be too good")
    return "\n".join(f"  WARNING: {note}" for note in notes)


if __name__ == "__main__":
    check_data.main()
