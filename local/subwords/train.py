#!/usr/bin/env python3
import math
from itertools import islice
from pathlib import Path

from local.subwords.segmenters.folder import (
    DICTIONARY,
    PHONETIC,
    SUPERVISED,
    SegmenterMethod,
    copy_model,
    write_settings,
)
from utils.errors import UserError
from utils.files import write_lines
from utils.offload import as_job
from utils.step import LanguageCode, Output, say, scratch, step
lazy from local.subwords.segmenters.classifier_and_ranker import train_supervised
lazy from local.subwords.segmenters.morfessor_and_sentencepiece import train_morfessor, train_sentencepiece
lazy from local.subwords.segmenters.random_cuts import MORPH_LENGTH, cut_probability
lazy from local.subwords.segmenters.syllables import learn_syllables
lazy from local.subwords.words.pronunciations import WordLexicon
lazy from local.subwords.words.wordlists import (
    gold_morph_length,
    list_entries,
    normalise_analyses,
    read_analyses,
    read_candidates,
    read_counts,
)
lazy from steps.lexicon.words import words as word_inventory
lazy from utils.text.alphabet import language_of_text

MIN_GOLD_WORDS = 10
MAX_WORDS, MAX_MORFESSOR_WORDS = 200_000, 20_000


def _add_dictionary(given: Path | None, words: list[str], lang: str, out: Path) -> Path:
    if not given:
        write_lines(scratch() / "words", words)
        word_inventory(scratch() / "words", scratch() / DICTIONARY, lang=lang)
    copy_model(given or scratch() / DICTIONARY, out / DICTIONARY)
    return out / DICTIONARY


def _train_supervised(
    gold_file: Path,
    out: Path,
    method: SegmenterMethod,
    lang: str,
    phonetic: bool,
    dictionary: Path | None,
    candidates: Path | None,
) -> None:
    language = language_of_text(lang, analyses := read_analyses(gold_file))
    gold, unusable = normalise_analyses(analyses, language)
    if unusable:
        write_lines(out / "left_out.txt", unusable)
        say(f"{len(unusable):,} analyses are left out, as their morphs don't spell their word: {out}/left_out.txt")
    if len(gold) < MIN_GOLD_WORDS:
        raise UserError(f"{gold_file} has {len(gold)} usable words, and a {method} needs at least {MIN_GOLD_WORDS}")
    outside = read_candidates(candidates, language)
    word_lexicon = WordLexicon(_add_dictionary(dictionary, list(gold), lang, out)) if phonetic else None
    train_supervised(gold, outside, method == "ranker", word_lexicon).save(out)
    write_settings(out, method, language, phonetic=phonetic)


@step()
@as_job(mem="8G")
def train_segmenter(
    words: Path,
    out: Output,
    *,
    method: SegmenterMethod,
    lang: LanguageCode,
    dictionary: Path | None = None,
    max_words: int | None = None,
    size: int = 2000,
    corpus_weight: float = 1.0,
    morph_length: float | None = None,
    phonetic: bool = True,
    candidates: Path | None = None,
) -> None:
    """Train a segmenter, which cuts any word into subword units.

    words: one word a line, optionally with its count; for a classifier or a ranker, gold segmentations
    dictionary: a word inventory to take pronunciations from (default: one is made for WORDS)
    max_words: learn from this many of the commonest words (default: 20000 for morfessor, else 200000; gold is all used)
    size: sentencepiece: the most units, beside single letters
    corpus_weight: morfessor: a higher weight gives longer morphs
    morph_length: random: the mean letters in a piece (default: as in WORDS if these are gold, and otherwise 2.5)
    phonetic: classifier and ranker: also score each morph's phones
    candidates: classifier and ranker: an outside analyser's segmentations, for the words that it covers
    """
    for name, value in {
        "max-words": max_words,
        "size": size,
        "corpus-weight": corpus_weight,
        "morph-length": morph_length,
    }.items():
        if value is not None and not 0 < value < math.inf:
            raise UserError(f"--{name} must be above 0, not {value}")
    if method in SUPERVISED:
        _train_supervised(words, out, method, lang, phonetic, dictionary, candidates)
        return
    if candidates:
        raise UserError("only a classifier or a ranker takes --candidates")
    language = language_of_text(lang, (entry for entry, _ in list_entries(words)))
    listed = read_counts(words, language)
    counts = dict(islice(listed.items(), max_words or (MAX_MORFESSOR_WORDS if method == "morfessor" else MAX_WORDS)))
    if len(counts) < len(listed):
        say(f"learning from the commonest {len(counts):,} of the {len(listed):,} words")
    settings = {}
    if method in PHONETIC:
        word_lexicon = WordLexicon(_add_dictionary(dictionary, list(counts), lang, out))
        if method == "syllable":
            pronunciations = [phones for word in counts for phones in word_lexicon.pronounce(word)]
            learn_syllables(pronunciations, word_lexicon.marked_syllables()).save(out)
    elif method == "morfessor":
        train_morfessor(list(counts), corpus_weight).save(out)
    elif method == "sentencepiece":
        train_sentencepiece(counts, size).save(out)
    else:
        length = morph_length or gold_morph_length(words) or MORPH_LENGTH
        settings["probability"] = cut_probability(counts, length)
    write_settings(out, method, language, **settings)


if __name__ == "__main__":
    train_segmenter.main()
