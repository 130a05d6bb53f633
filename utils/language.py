"""A language's settings, and the one normaliser of its text."""

import functools
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

lazy import regex

from utils.errors import UserError
from utils.files import ROOT, numbered_lines, read_toml
from utils.html_text import without_html
from utils.words import NOISE, UNKNOWN

LANGUAGE_FORMAT = 1
TAGS = (UNKNOWN, NOISE)
# Other steps give these a meaning: unit and language marks, disambiguation symbols, tags.
RESERVED = "+:#<>"
MAX_CACHED_TOKENS = 500_000
MAX_RESPELLINGS = 20
SETTINGS = {
    "format": int, "name": str, "scripts": list, "espeak": str, "inside_words": str, "keep_case": bool, "replace": dict,
    "espeak_letters": dict, "espeak_phones": dict, "espeak_words": dict,
}  # fmt: skip
TYPE_NAMES = {
    int: "a number",
    str: "text in quotes",
    list: "a list of texts",
    bool: "true or false",
    dict: "a table of texts",
}

_TAG = re.compile(f"({'|'.join(TAGS)})", re.IGNORECASE | re.ASCII)
# Ligatures, presentation forms and other widths. NFKC on everything would also rewrite Thai vowels and fractions.
_PRESENTATION_FORMS = re.compile("[\u0132\u0133\u01c4-\u01cc\ufb00-\ufdff\ufe70-\ufefc\uff01-\uffdc]+")
_APOSTROPHES = str.maketrans("’‘´`", "''''")


@dataclass(frozen=True)
class Language:
    """What a file in conf/lang says. The defaults suit any alphabet or abugida."""

    code: str
    name: str = ""
    scripts: list[str] = field(default_factory=list)
    espeak: str = ""
    inside_words: str = "'"
    keep_case: bool = False
    replace: dict[str, str] = field(default_factory=dict)
    espeak_letters: dict[str, str] = field(default_factory=dict)
    espeak_phones: dict[str, str] = field(default_factory=dict)
    espeak_words: dict[str, str] = field(default_factory=dict)

    def normalise(self, text: str) -> list[str]:
        """The words of a text, and its tags. Normalising them again changes nothing."""
        return list(chain.from_iterable(map(self._words_of_token, without_html(text).split())))

    def in_script(self, word: str) -> bool:
        """Whether a normalised word is written in the language's own letters, with no digit."""
        return bool(self._script_word(word))

    @functools.cached_property
    def _script_word(self) -> Callable[[str], object]:
        scripts = "".join(rf"\p{{Script_Extensions={script}}}" for script in self.scripts) or r"\p{L}\p{M}"
        letter = rf"[[{scripts}]&&\p{{L}}]"
        mark = rf"[[{scripts}\p{{Script=Inherited}}]&&\p{{M}}]"
        inner = "".join(f"|{regex.escape(character)}" for character in self.inside_words)
        return regex.compile(f"{letter}(?:{letter}|{mark}{inner})*", regex.VERSION1).fullmatch

    @functools.cached_property
    def _words_of_token(self) -> Callable[[str], tuple[str, ...]]:
        """Most of a text is a few thousand tokens again and again, so each is worked out once."""
        letters = r"[\p{L}\p{M}\p{N}]+"
        joiner = "|".join(map(regex.escape, self.inside_words))
        find_words = regex.compile(f"{letters}(?:(?:{joiner}){letters})*" if joiner else letters).findall
        # Scripts written without spaces mark their words with the zero-width one. Elsewhere it is litter.
        word_break = regex.compile(r"(?<=\p{Line_Break=Complex_Context})\u200b")
        invisible = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0640]")

        def respell(text: str) -> list[str]:
            text = _PRESENTATION_FORMS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
            text = unicodedata.normalize("NFC", word_break.sub(" ", text)).translate(_APOSTROPHES)
            for old, new in self.replace.items():
                text = text.replace(old, new)
            text = text if self.keep_case else text.lower().replace("i\u0307", "i")
            return find_words(invisible.sub("", text))

        def words_of(text: str) -> list[str]:
            # Taking one character out can bring two together that have another spelling.
            for _ in range(MAX_RESPELLINGS):
                words = respell(text)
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


def language_file(code: str) -> Path | None:
    """The user's own conf/lang/CODE.toml in the current directory, or else ours."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", code):
        raise UserError(f"{code!r} is not a language code: use Latin letters, digits, - and _, as in cs or pt-BR")
    return next((path for root in (Path(), ROOT) if (path := root / "conf/lang" / f"{code}.toml").exists()), None)


def load_language(code: str) -> Language:
    """A language with no file gets the defaults."""
    path = language_file(code)
    return read_language(code, path) if path else Language(code)


def read_language(code: str, path: Path) -> Language:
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
        if isinstance(value, dict) and (strays := sorted(value.keys() & (SETTINGS.keys() - {"name", "format"}))):
            raise problem(strays[0], f"{strays[0]} must come before the line [{key}]")
    for script in settings.get("scripts", []):
        try:
            regex.compile(rf"\p{{Script_Extensions={script}}}")
        except regex.error:
            raise problem("scripts", f"{script!r} is not a Unicode script, such as Latin or Devanagari") from None
    if any(character in RESERVED or character.isspace() for character in settings.get("inside_words", "")):
        raise problem("inside_words", f"a word cannot hold a space or any of {RESERVED}")
    replace = {unicodedata.normalize("NFC", old): new for old, new in settings.pop("replace", {}).items()}
    for old, new in replace.items():
        if old in new or old.split() != [old]:
            raise problem("replace", f"cannot replace {old!r}: it is empty, holds a space or is in its own replacement")
    # These keys are looked up in normalised words, however they were typed.
    spelling = Language(code, replace=replace, **settings)
    words = {" ".join(spelling.normalise(word)): phones for word, phones in spelling.espeak_words.items()}
    letters = {unicodedata.normalize("NFC", old): new for old, new in spelling.espeak_letters.items()}
    settings.update(espeak_words=words, espeak_letters=letters)
    return Language(code, replace=replace, **settings)
