"""Learns a language's letters from its own text, and tells the user what the normaliser does to that text."""

import json
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from utils.files import ROOT, write_lines
from utils.language import (
    FIRST_RULE,
    TAGS,
    Language,
    given_settings,
    language_file,
    language_from,
    learnt_file,
    load_language,
)
from utils.text.annotations import reduce_tags
from utils.text.characters import APOSTROPHES, pattern, plain_forms
from utils.text.html_text import without_html
from utils.text.sign_usage import is_unspaced, learn_settings

# A text that is no corpus's may be of any length, and its start shows its alphabet.
MAX_LINES = 50_000
MOST_SHOWN_LETTERS, MOST_EXAMPLES = 150, 5
# Past this many characters, the text has no spaces between its words.
LONGEST_MEAN_WORD = 25


def learn(code: str, lines: Sequence[str]) -> dict[str, Any] | None:
    """The settings that these lines call for and the language's file leaves open. None for a standard spelling."""
    given = given_settings(code)
    language = language_from(code, given)
    if replace(language, letters=None).is_settled:
        return None
    # Every apostrophe stays as it was typed.
    as_typed = replace(language, letters=[*APOSTROPHES, *(language.letters or ())])
    found = learn_settings([as_typed.respell(_without_tags(language, line)) for line in lines])
    overruled = given.keys() - {"replace"} | ({"replace"} if "letters" in given else set())
    return {name: value for name, value in found.items() if name not in overruled}


def language_of_text(code: str, lines: Iterable[str], tell: Callable[[str], None] | None = None) -> Language:
    """The language as its work directory has learnt it. Outside one, these lines are all there is to learn from."""
    language = load_language(code)
    if learnt_file(code).exists() or (replace(language, letters=None).is_settled and not tell):
        return language
    sample = list(islice(lines, MAX_LINES))
    language = language_from(code, given_settings(code), learn(code, sample))
    if tell and any(sample):
        tell("\n  ".join(describe(language, sample)))
    return language


def write_settings(path: Path, settings: Mapping[str, Any]) -> None:
    write_lines(path, (_line(name, value) for name, value in settings.items()))


def _line(name: str, value: object) -> str:
    """As a language file has it."""

    def literal(item: object) -> str:
        return "".join(c if c.isprintable() else f"\\u{ord(c):04x}" for c in json.dumps(item, ensure_ascii=False))

    if isinstance(value, dict):
        return f"{name} = {{ {', '.join(f'{literal(old)} = {literal(new)}' for old, new in value.items())} }}"
    return f"{name} = {literal(value)}"


def _without_tags(language: Language, line: str) -> str:
    return " ".join(token for token in language.with_plain_tags(line).split() if token not in TAGS)


def _shown(character: str) -> str:
    kind = unicodedata.category(character)[0]
    return f"U+{ord(character):04X}" if kind == "C" else "◌" * (kind == "M") + character


def _counted(counts: Counter[str], most: int | None = None) -> str:
    listed = "  ".join(f"{name} {count:,}" for name, count in counts.most_common(most))
    return listed + "  ..." * (len(counts) > (most or len(counts)))


def describe(language: Language, lines: Sequence[str]) -> list[str]:
    """The alphabet, all that is taken out of the lines, and the line of the language's file that changes each."""
    spoken = [_without_tags(language, line) for line in lines]
    words = [word for line in spoken for word in language.normalise(line)]
    kept = Counter("".join(words))
    alphabet = [_shown(letter) for letter in sorted(kept) if not letter.isnumeric() or letter in language.signs]
    more = f" ... ({len(alphabet):,} in all)" * (len(alphabet) > MOST_SHOWN_LETTERS)
    told = [f"alphabet of {language.code}: {' '.join(alphabet[:MOST_SHOWN_LETTERS])}{more}"]
    meanings = {
        "letters": 'signs that are letters ("!a" only before a letter, "a:" only after one)',
        "inside_words": "signs that stay between letters, and have no sound",
        "keep_case": "capitals are letters of their own",
        "unspaced": "each character is a word, since the text has no spaces between words",
    }
    for name, meaning in meanings.items():
        if (value := getattr(language, name)) and value != getattr(Language, name):
            told.append(f"{meaning}: {_line(name, value)}")
    changes = _removed_signs(language, spoken, kept) + _annotations(language, lines)
    if not language.unspaced and is_unspaced(" ".join(words)):
        changes.append("WARNING: no spaces between words. Add them, or make each character a word: unspaced = true")
    elif (length := kept.total() / max(len(words), 1)) > LONGEST_MEAN_WORD:
        told.append(f"WARNING: the words average {length:.0f} characters: put spaces between them in the transcripts")
    if language.rule == FIRST_RULE:
        changes.append("this work directory keeps the spelling rule that it was trained with, which is not the newest")
    own = language_file(language.code)
    where = str((own or Path("conf/lang", f"{language.code}.toml")).absolute())
    if own and own.is_relative_to(ROOT):
        where = f"a copy of {own.name} in {Path('conf/lang').absolute()}"
    return [*told, *changes, f"to change any of this, put such a line at the top of {where} (docs/languages.md)"]


def _removed_signs(language: Language, spoken: Sequence[str], kept: Counter[str]) -> list[str]:
    # What [replace] turns into a space is removed too.
    spelling = replace(language, replace={old: new for old, new in language.replace.items() if new.strip()})
    text = "\n".join(map(spelling.respell, spoken))
    removed = Counter(pattern(r"[^\p{L}\p{M}\p{N}\s]").findall(text)) - kept
    if not removed:
        return []
    told = [f"removed: {_counted(Counter({_shown(sign): count for sign, count in removed.items()}))}"]
    inner = Counter(pattern(r"(?<=[\p{L}\p{M}])[^\w\s.,\"](?=\p{L})").findall(text))
    likeliest = max(removed, key=lambda sign: (inner[sign], sign not in '.,"', removed[sign]))
    letters = [entry for entry in language.letters or () if entry.strip("a") != likeliest] + [likeliest]
    return [*told, f"to make one a letter, as here {_shown(likeliest)}: {_line('letters', letters)}"]


def _annotations(language: Language, lines: Sequence[str]) -> list[str]:
    if language.rule == FIRST_RULE:
        return []
    annotations, told = language.annotations, []
    found = [each for line in lines for each in annotations.find.finditer(plain_forms(without_html(line)))]
    if tags := Counter(each[0] for each in found if each[0] not in TAGS and annotations.meaning(each) is not None):
        told.append(f"annotations, which are not words: {_counted(tags, MOST_EXAMPLES)}")
        if unknown := {tag[0] for tag in tags if tag in reduce_tags(tag)} & {pair[0] for pair in language.brackets}:
            others = [pair for pair in language.brackets if pair[0] not in unknown and pair.isascii()]
            told.append(f"if they were said: {_line('brackets', others)}")
    if said := Counter(each[0] for each in found if each[0][0] == "(" and annotations.meaning(each) is None):
        told.append(f"read as words: {_counted(said, MOST_EXAMPLES)}")
        told.append(f"if they were not said: {_line('brackets', [*filter(str.isascii, language.brackets), '()'])}")
    return told
