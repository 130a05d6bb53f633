#!/usr/bin/env python3
"""Makes the inventory of whole words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from steps.lexicon.dictionary import (
    SPECIAL_WORD,
    SYLLABLE_BREAK,
    WORDS_THAT_SHOW_EVERY_PHONE,
    Dictionary,
    read_dictionary,
)
from steps.lexicon.ipa import Phones, is_ipa
from steps.lexicon.phone_set import PhoneSet, common_phones, read_phone_set
from steps.lexicon.pronouncer import Pronouncer, write_lexicon
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import numbered_lines, write_lines
from utils.language import TAGS, load_language
from utils.offload import as_job
from utils.problems import Problems
from utils.stamps import Reads
from utils.step import LanguageCode, Output, say, step
lazy from steps.lexicon.accuracy import held_out_errors, phones_of, train_g2p
lazy from utils.text.alphabet import language_of_text

MAX_REPLACEMENTS_SHOWN = 30


def _transcripts(words: Path) -> Iterator[Path]:
    return iter([words / "text"] if words.is_dir() else [])


@step()
@as_job(mem="4G")
def words(
    words: Annotated[Path, Reads(also=_transcripts)],
    out: Output,
    *,
    lang: LanguageCode,
    dictionary: Path | None = None,
    phones: Path | None = None,
) -> str:
    """Pronounce words from a dictionary, by eSpeak NG if the language's file names a voice, or else by spelling.

    OUT/lexicon.txt has the pronunciations, and OUT/unpronounced.txt the words that got none.

    words: a list with a word first on each line, or a data directory, for the words of its transcripts
    lang: the language's code
    dictionary: lines of `word phone phone ...`; words that it lacks are filled in, in its own phones
    phones: a model's phones.txt; any other phone becomes the nearest of these
    """
    lines, problems = _read_lines(words), Problems()
    language = language_of_text(lang, lines, None if load_language(lang).is_settled else say)
    if not (vocabulary := sorted({word for line in lines for word in language.normalise(line)} - set(TAGS))):
        raise UserError(f"{words} holds no words")
    pronouncer = Pronouncer(language, "espeak" if language.espeak else "spelling", {}, out)
    if dictionary:
        pronouncer.dictionary = read_dictionary(dictionary, language, problems)
        problems.report(dictionary, out / "problems.txt")
        _choose_filler(pronouncer)
    if phones:
        allowed = frozenset(read_phone_set(phones))
        pronouncer.phone_set = PhoneSet((pronouncer.phone_set and allowed & pronouncer.phone_set.phones) or allowed)
    lexicon = {word: pronouncer.pronounce(word) for word in vocabulary}
    if not pronouncer.phone_set:
        own = {phone for word in vocabulary for said in pronouncer.dictionary.get(word, []) for phone in said}
        common = common_phones(said for variants in lexicon.values() for said in variants)
        pronouncer.phone_set = PhoneSet({*common, *own} - {SYLLABLE_BREAK})
        lexicon = {word: pronouncer.restrict(variants) for word, variants in lexicon.items()}
    unpronounced = [word for word in vocabulary if not lexicon[word]]
    write_lines(out / "unpronounced.txt", unpronounced)
    if 2 * len(unpronounced) > len(vocabulary):
        raise UserError(
            f"{len(unpronounced):,} of {len(vocabulary):,} words can't be pronounced (see {out / 'unpronounced.txt'}): "
            "do the words, --lang, --dictionary and --phones belong together? "
            f'If digits spell them, put a line such as letters = ["7"] in conf/lang/{lang}.toml'
        )
    used = {phone for variants in lexicon.values() for said in variants for phone in said}
    _tell(pronouncer.phone_set, unpronounced)
    if not phones:
        pronouncer.phone_set = PhoneSet(used)
    write_lexicon(out / "lexicon.txt", lexicon)
    if syllables := _syllables(pronouncer, vocabulary):
        write_lexicon(out / "syllables.txt", syllables)
    pronouncer.save()
    listed = sum(word in pronouncer.dictionary for word in vocabulary)
    sources = f"{listed:,} from the dictionary, the rest " * bool(dictionary) + f"by {pronouncer.method}"
    return f"  {len(vocabulary) - len(unpronounced):,} words ({sources}), {len(used)} phones"


def _read_lines(path: Path) -> list[str]:
    """Transcripts, or a list's words."""
    if path.is_dir():
        return list(read_table(path / "text").values())
    return [word for _, line in numbered_lines(path) if not SPECIAL_WORD.fullmatch(word := line.split()[0])]


def _choose_filler(pronouncer: Pronouncer) -> None:
    """The words that a dictionary lacks go to the method that does best on those that it has."""
    own = phones_of(pronouncer.dictionary)
    errors = held_out_errors(pronouncer.dictionary, pronouncer.language)
    is_small = len(pronouncer.dictionary) < WORDS_THAT_SHOW_EVERY_PHONE
    if 10 * sum(map(is_ipa, own)) < 9 * len(own):
        errors.pop("espeak", None)
    elif is_small and "espeak" in errors:
        del errors["g2p"]
    pronouncer.method = min(errors, key=errors.__getitem__)
    say(f"{pronouncer.method} fills the gaps: {errors[pronouncer.method].phone:.1f} % phone error on held-out words")
    if pronouncer.method == "g2p":
        train_g2p(pronouncer.dictionary).save(pronouncer.folder)
    elif not is_small:
        pronouncer.phone_set = PhoneSet(own)


def _syllables(pronouncer: Pronouncer, vocabulary: list[str]) -> Dictionary:
    """The dictionary's pronunciations with their syllable breaks, if it marks any."""

    def restricted(said: Phones) -> Phones:
        parts = [[(p,)] if p == SYLLABLE_BREAK else pronouncer.restrict([(p,)]) for p in said]
        return tuple(phone for part in parts for phone in part[0]) if all(parts) else ()

    if not any(SYLLABLE_BREAK in said for variants in pronouncer.dictionary.values() for said in variants):
        return {}
    return {word: list(filter(None, map(restricted, pronouncer.dictionary.get(word, [])))) for word in vocabulary}


def _tell(phone_set: PhoneSet, unpronounced: list[str]) -> None:
    if changes := [f"{phone} > {' '.join(near)}" for phone, near in sorted(phone_set.replaced.items()) if near]:
        more = ", ..." * (len(changes) > MAX_REPLACEMENTS_SHOWN)
        say(f"rare or unknown phones replaced: {', '.join(changes[:MAX_REPLACEMENTS_SHOWN])}{more}")
    if unpronounced:
        say(f"{len(unpronounced):,} words can't be pronounced and are left out: {' '.join(unpronounced[:5])}")


if __name__ == "__main__":
    words.main()
