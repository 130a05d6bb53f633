"""A language's settings, and the one normaliser of its text."""

import functools
import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

lazy import regex

from utils.errors import UserError
from utils.files import ROOT, numbered_lines, read_toml
from utils.text.annotations import BRACKETS, Annotations, reduce_tags
from utils.text.characters import (
    APOSTROPHES,
    ARMENIAN_INTONATION,
    PUNCTUATION_APOSTROPHES,
    TONE_LETTERS,
    UNSPACED_SCRIPTS,
    in_standard_order,
    pattern,
    plain_forms,
)
from utils.text.html_text import without_html
from utils.words import NOISE, UNKNOWN

LANGUAGE_FORMAT = 1
# Rule 1 knows no tone letters, one order of marks, five apostrophes and the standard tags. Models keep theirs.
FIRST_RULE, RULE = 1, 2
TAGS = (UNKNOWN, NOISE)
LEARNT_FILE = "learnt.toml"
MAX_CACHED_TOKENS = 500_000
MAX_RESPELLINGS = 20
SETTINGS = {
    "name": str, "scripts": list, "espeak": str, "letters": list, "inside_words": str, "keep_case": bool,
    "unspaced": bool, "brackets": list, "replace": dict, "espeak_letters": dict, "espeak_phones": dict,
    "espeak_words": dict,
}  # fmt: skip
TYPE_NAMES = {str: "text in quotes", list: "a list of texts", bool: "true or false", dict: "a table of texts"}

_TAG = re.compile(f"({'|'.join(TAGS)})", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Language:
    """What a file in conf/lang says, and what was learnt beside it. The defaults suit any alphabet or abugida.

    `letters` are the signs that spell words, or None while nobody has looked. "!a" is a letter only before another
    letter, "a:" only after one, and "a'a" only between two.
    """

    code: str
    name: str = ""
    scripts: list[str] = field(default_factory=list)
    espeak: str = ""
    letters: list[str] | None = None
    inside_words: str = "'"
    keep_case: bool = False
    unspaced: bool = False
    brackets: list[str] = field(default_factory=BRACKETS.copy)
    replace: dict[str, str] = field(default_factory=dict)
    espeak_letters: dict[str, str] = field(default_factory=dict)
    espeak_phones: dict[str, str] = field(default_factory=dict)
    espeak_words: dict[str, str] = field(default_factory=dict)
    rule: int = RULE

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Language:
        """The inverse of `asdict`, also for what was saved before there was a second rule."""
        return cls(**{"rule": FIRST_RULE, **saved})

    def normalise(self, text: str) -> list[str]:
        """The words of a text, and its tags. Normalising them again changes nothing."""
        return list(chain.from_iterable(map(self._words_of_token, self.with_plain_tags(text).split())))

    def with_plain_tags(self, text: str) -> str:
        """Without HTML, and with <unk>, <noise> or nothing for each annotation."""
        text = without_html(text)
        return reduce_tags(text if self.rule == FIRST_RULE else self.annotations.reduce(plain_forms(text)))

    def respell(self, text: str) -> str:
        """With one spelling for each letter, and still with its capitals and punctuation."""
        text = plain_forms(text).translate(self._apostrophes)
        text = text if self.rule == FIRST_RULE else in_standard_order(text)
        for old, new in self.replace.items():
            text = text.replace(old, new)
        return text

    def in_script(self, word: str) -> bool:
        """Whether a normalised word is written in the language's own letters, with no number."""
        return bool(self._script_word(word)) and word not in TAGS and self._is_spelt(word)

    @property
    def is_settled(self) -> bool:
        """Whether the letters are known, so that there is nothing to learn from a text."""
        return self.letters is not None or self.rule == FIRST_RULE or bool(self.scripts and self.espeak)

    @functools.cached_property
    def signs(self) -> str:
        """The signs in `letters`, wherever they may stand."""
        return "".join(entry.strip("a") for entry in self.letters or ())

    @functools.cached_property
    def annotations(self) -> Annotations:
        return Annotations([pair for pair in self.brackets if set(pair).isdisjoint(self.signs)])

    @functools.cached_property
    def _apostrophes(self) -> dict[int, str]:
        """All become the first that is a letter. Those that the settings name keep their own identity."""
        own = [sign for sign in self.signs if sign in APOSTROPHES]
        if self.rule == FIRST_RULE and not own:
            return dict.fromkeys(map(ord, "’‘´`"), "'")
        typed = set(APOSTROPHES if self.is_settled else PUNCTUATION_APOSTROPHES) - {*own, *"".join(self.replace)}
        return dict.fromkeys(map(ord, typed), own[0] if own else "'")

    @functools.cached_property
    def _letter(self) -> str:
        """For a character class."""
        return r"\p{L}\p{M}" + TONE_LETTERS * (self.rule != FIRST_RULE)

    @functools.cached_property
    def _is_spelt(self) -> Callable[[str], bool]:
        """Signs and digits alone make no word: not 10:30, nor #0. Where + is a vowel, it does."""
        symbols = regex.escape("".join(sign for sign in self.signs if unicodedata.category(sign)[0] == "S"))
        search = pattern(f"[{self._letter}]" + rf"|^(?!.*\p{{N}}).*[{symbols}]" * bool(symbols)).search
        return lambda word: bool(search(word))

    @functools.cached_property
    def _script_word(self) -> Callable[[str], object]:
        scripts = "".join(rf"\p{{Script_Extensions={script}}}" for script in self.scripts) or r"\p{L}\p{M}"
        signs = regex.escape(self.signs) + TONE_LETTERS * (self.rule != FIRST_RULE)
        letter = rf"[[{scripts}]&&\p{{L}}]"
        mark = rf"[[{scripts}\p{{Script=Inherited}}]&&\p{{M}}]"
        return pattern(f"[{letter}{signs}][{letter}{mark}{signs}{regex.escape(self.inside_words)}]*").fullmatch

    @functools.cached_property
    def _find_words(self) -> Callable[[str], list[str]]:
        def runs(characters: str) -> Callable[[str], list[str]]:
            joiner = regex.escape(self.inside_words)
            return pattern(f"[{characters}]+" + f"(?:[{joiner}][{characters}]+)*" * bool(joiner)).findall

        plain = runs(rf"{self._letter}\p{{N}}")
        if not self.letters:
            return plain
        with_signs = runs(rf"{self._letter}\p{{N}}{regex.escape(self.signs)}")
        never_first = "".join(entry.strip("a") for entry in self.letters if entry.startswith("a"))
        never_last = "".join(entry.strip("a") for entry in self.letters if entry.endswith("a"))

        def find(text: str) -> list[str]:
            trimmed = (word.lstrip(never_first).rstrip(never_last) for word in with_signs(text))
            return [part for word in trimmed for part in ([word] if self._is_spelt(word) else plain(word))]

        return find

    @functools.cached_property
    def _words_of_token(self) -> Callable[[str], tuple[str, ...]]:
        """Most of a text is a few thousand tokens again and again, so each is worked out once."""
        kept = regex.escape(self.inside_words + self.signs)
        inside = r"\u0640" + ARMENIAN_INTONATION * (self.rule != FIRST_RULE)
        invisible = pattern(rf"[[\p{{Default_Ignorable_Code_Point}}{inside}]--[ {kept}]]")
        character = pattern(rf"[[{UNSPACED_SCRIPTS}]&&\p{{L}}]\p{{M}}*")

        def words_of(text: str) -> list[str]:
            # Taking one character out can bring two together that have another spelling.
            for _ in range(MAX_RESPELLINGS):
                spelt = self.respell(text)
                spelt = invisible.sub("", spelt if self.keep_case else spelt.lower().replace("i\u0307", "i"))
                words = self._find_words(character.sub(r" \g<0> ", spelt) if self.unspaced else spelt)
                text, before = " ".join(words), text
                if text == before:
                    return words
            raise UserError(f"language {self.code}: [replace] never stops rewriting {text[:40]!r}")

        @functools.lru_cache(MAX_CACHED_TOKENS)
        def words_of_token(token: str) -> tuple[str, ...]:
            if "<" not in token:
                return tuple(words_of(token))
            parts = enumerate(_TAG.split(token))
            return tuple(chain.from_iterable([part.lower()] if index % 2 else words_of(part) for index, part in parts))

        return words_of_token


def without_region(code: str) -> str:
    """pt for pt-BR. A script stays, since hi-Latn is not spelt as hi is."""
    return re.sub(r"[-_]([A-Za-z]{2}|\d{3})$", "", code)


def learnt_file(code: str) -> Path:
    """Where stage 0 leaves what it has learnt, in the work directory that we are in."""
    return Path("data", code, "alphabet", LEARNT_FILE)


def rule_in_use(code: str) -> int:
    """A work directory keeps the rule by which its first lexicon was made, since all its models rest on that."""
    path = Path("data", code, "dict_closed", "pronouncer.json")
    return Language.from_saved(json.loads(path.read_bytes())["language"]).rule if path.exists() else RULE


def language_file(code: str) -> Path | None:
    """The user's own conf/lang/CODE.toml in the current directory, or else ours, or else that without the region."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", code):
        raise UserError(f"{code!r} is not a language code: use Latin letters, digits, - and _, as in cs or pt-BR")
    names = [code] if rule_in_use(code) == FIRST_RULE else [code, without_region(code)]
    paths = (root / "conf/lang" / f"{name}.toml" for name in names for root in (Path(), ROOT))
    return next((path for path in paths if path.exists()), None)


def language_files(code: str) -> dict[str, Path]:
    """The files whose content decides how the language is spelt, under the names that stamps give them."""
    files = {f"the file of language {code}": path} if (path := language_file(code)) else {}
    if _learnt_settings(code):
        files[f"the alphabet of language {code}"] = learnt_file(code)
    return files


def _learnt_settings(code: str) -> dict[str, Any] | None:
    has_learnt = learnt_file(code).exists() and rule_in_use(code) != FIRST_RULE
    return read_settings(learnt_file(code)) if has_learnt else None


def given_settings(code: str) -> dict[str, Any]:
    return read_settings(path) if (path := language_file(code)) else {}


def load_language(code: str) -> Language:
    """What its file says, and else what this work directory has learnt, and else the defaults."""
    return language_from(code, given_settings(code), _learnt_settings(code))


def language_from(code: str, given: Mapping[str, Any], learnt: Mapping[str, Any] | None = None) -> Language:
    settings: dict[str, Any] = {**({} if learnt is None else {"letters": [], **learnt}), **given}
    settings.update(replace=(learnt or {}).get("replace", {}) | given.get("replace", {}), rule=rule_in_use(code))
    spelling = Language(code, **settings)
    # These keys are looked up in normalised words, however they were typed.
    words = {" ".join(spelling.normalise(word)): phones for word, phones in spelling.espeak_words.items()}
    letters = {unicodedata.normalize("NFC", old): new for old, new in spelling.espeak_letters.items()}
    settings.update(espeak_words=words, espeak_letters=letters)
    return Language(code, **settings)


def read_settings(path: Path) -> dict[str, Any]:
    settings, lines = read_toml(path, LANGUAGE_FORMAT), dict(numbered_lines(path))

    def problem(key: str, cause: str) -> UserError:
        number = next((f":{number}" for number, line in lines.items() if line.lstrip(" \t[\"'").startswith(key)), "")
        return UserError(f"{path}{number}: {cause}")

    for key, value in settings.items():
        if key not in SETTINGS:
            raise problem(key, f"{key} is not a setting; the settings are {', '.join(SETTINGS)}")
        members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
        if not isinstance(value, SETTINGS[key]) or not all(isinstance(member, str) for member in members):
            raise problem(key, f"{key} must be {TYPE_NAMES[SETTINGS[key]]}")
        # TOML takes whatever follows a [table] line to be part of it.
        if isinstance(value, dict) and (strays := sorted(value.keys() & (SETTINGS.keys() - {"name"}))):
            raise problem(strays[0], f"{strays[0]} must come before the line [{key}]")
    for script in settings.get("scripts", []):
        try:
            regex.compile(rf"\p{{Script_Extensions={script}}}")
        except regex.error:
            raise problem("scripts", f"{script!r} is not a Unicode script, such as Latin or Devanagari") from None
    if any(map(str.isspace, settings.get("inside_words", ""))):
        raise problem("inside_words", "a word cannot hold a space")
    for entry in settings.get("letters", []):
        if not re.fullmatch(r"a?[^\sA-Za-z]a?", entry):
            raise problem("letters", f'{entry!r} is not one sign, as "+" is, nor one in its place: "!a", "a:"')
    if odd := [pair for pair in settings.get("brackets", []) if not re.fullmatch(r"[^\w\s]{2}", pair)]:
        raise problem("brackets", f'{odd[0]!r} is not a pair of brackets, such as "()"')
    replace = {unicodedata.normalize("NFC", old): new for old, new in settings.get("replace", {}).items()}
    for old, new in replace.items():
        if old in new or old.split() != [old]:
            raise problem("replace", f"cannot replace {old!r}: it is empty, holds a space or is in its own replacement")
    return settings | {"replace": replace} if replace else settings
