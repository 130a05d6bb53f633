#!/usr/bin/env python3
"""Finds each language's files in the folders that a recipe's flags name."""

import re
from collections.abc import Mapping
from pathlib import Path

from utils.cli import run_command
from utils.errors import UserError
from utils.files import write_lines
from utils.workdir.settings import language_of

# For each flag: its kinds of file, with the name that the manual gives and a pattern for what may follow the code.
KINDS = {
    "dictionaries": {"dictionary": (".txt", r".*\.(txt|tsv|csv|dict|dic|lex)|")},
    "outside-text": {"text": (".txt", r".*txt|.*\.text|")},
    "wikipedia": {"wikipedia": (".xml", r".*\.xml.*")},
    "word-counts": {"counts": (".txt", r".*\.(txt|tsv|csv)|")},
    "keywords": {
        "keywords": (".kwlist.xml", r".*\.(txt|tsv|csv)|.*kwlist.*\.xml|"),
        "ecf": (".ecf.xml", r".*ecf\.xml"),
        "rttm": (".rttm", r".*\.rttm"),
    },
    "spoken-queries": {"queries": (".tsv", r".*\.(tsv|csv)")},
    "outside-transcripts": {
        "word_transcripts": (".word.txt", r".*words?\.txt"),
        "syllable_transcripts": (".syllable.txt", r".*syllables?\.txt"),
    },
    "outside-recogniser": {"nbest": (".nbest.txt", r".*\.txt")},
}
KINDS_OF_MANY_FILES = ("text", "wikipedia")
# One folder may serve runs on different languages.
ANY_CODE = re.compile(r"[a-z]{2,3}(?=[._ -]|wiki|$)")
ABOUT_THE_FOLDER = re.compile(r"(?i)^\.|readme|licen[cs]e|credits|^thumbs\.db|^desktop\.ini")


def _files_for(lang: str, own: list[Path], kind: str, ending: str, pattern: str) -> list[Path]:
    found = [path for path in own if path.is_file() and re.fullmatch(pattern, path.name[len(lang) :], re.IGNORECASE)]
    if kind in KINDS_OF_MANY_FILES or len(found) < 2:
        return found
    if exact := [path for name in (lang + ending, f"{lang}.txt") for path in found if path.name == name]:
        return exact[:1]
    names = ", ".join(path.name for path in found)
    raise UserError(f"{found[0].parent} has several files for {lang} ({names}): name the one to use {lang}{ending}")


def files_in(flag: str, folder: Path, langs: list[str]) -> dict[tuple[str, str], list[Path]]:
    """By language and kind. Refuses where a language would go without a file that may be meant for it."""
    entries = [path for path in sorted(folder.iterdir()) if not ABOUT_THE_FOLDER.search(path.name)]
    owners = {path: language_of(path, langs) for path in entries}
    found = {
        (lang, kind): _files_for(lang, [path for path in entries if owners[path] == lang], kind, *names)
        for lang in langs
        for kind, names in KINDS[flag].items()
    }
    used = {path for paths in found.values() for path in paths}
    unused = [path for path in entries if path not in used and (owners[path] or not ANY_CODE.match(path.name))]
    for lang in (lang for lang in langs if lang not in map(owners.get, used)):
        if (unnamed := [path for path in unused if owners[path] in (lang, None)]) or not used:
            held = ", ".join(path.name for path in (unnamed or entries)[:8]) or "nothing"
            wanted = " or ".join(lang + ending for ending, _ in KINDS[flag].values()).replace(".kwlist.xml", ".txt")
            raise UserError(f"--{flag} {folder} has no file for {lang}: it holds {held}, and the name must be {wanted}")
        print(f"--{flag} {folder} has no file for {lang}, which goes without")
    if unused:
        print(f"--{flag} {folder}: not used, since their names don't fit: {', '.join(path.name for path in unused)}")
    return found


def write_lists(given: Mapping[str, Path | None], langs: list[str], out: Path) -> None:
    found: dict[tuple[str, str], list[Path]] = {}
    for flag, path in given.items():
        if path and path.is_dir():
            found |= files_in(flag, path, langs)
        elif path:
            found |= {(lang, next(iter(KINDS[flag]))): [path] for lang in langs}
    for lang in langs:
        for kind in (kind for kinds in KINDS.values() for kind in kinds):
            write_lines(out / f"{lang}.{kind}", found.get((lang, kind), []))


def given_files(
    out: Path,
    *,
    langs: str,
    dictionaries: Path | None = None,
    outside_text: Path | None = None,
    wikipedia: Path | None = None,
    word_counts: Path | None = None,
    keywords: Path | None = None,
    spoken_queries: Path | None = None,
    outside_transcripts: Path | None = None,
    outside_recogniser: Path | None = None,
) -> None:
    """List each language's files of each kind in OUT/<lang>.<kind>. A file's name must start with its language's code.

    langs: the codes, separated by spaces; the other options are the recipe's flags of the same names
    """
    paths = dictionaries, outside_text, wikipedia, word_counts, keywords, spoken_queries, outside_transcripts
    write_lists(dict(zip(KINDS, (*paths, outside_recogniser), strict=True)), langs.split(), out)


if __name__ == "__main__":
    run_command(given_files)
