#!/usr/bin/env python3
"""The acted Czech and Dutch dialogue of the game Fish Fillets NG, from Debian's packages."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from local.corpora.debian import download_packages, unpack_package
from local.corpora.table import write_source_table
from local.corpora.utterance import Utterance
from utils.errors import UserError
from utils.step import Output, scratch, step
lazy from utils.audio import audio_info

PACKAGES = ("fillets-ng-data", "fillets-ng-data-cs", "fillets-ng-data-nl")
LANGUAGES = ("cs", "nl")
HELD_OUT = {
    "dev": "barrel cabin1 dump elk gems hardware imprisoned magnet nowall party1 rush snowman submarine tetris",
    "test": "alibaba cabin2 columns duckie elevator2 emulator grail hanoi keys linux map party2 pyramid reactor steel "
    "turtle ufo viking1 wreck",
}
MIN_SECONDS, MAX_SECONDS = 0.6, 20
WHERE_TO_GET = (
    f"Fetch the .deb files of {', '.join(PACKAGES)} from any Debian mirror, under pool/main/f/fillets-ng-data/, "
    "put them in one folder, and name it with --corpus DIR"
)

_STRING = r'\s*"((?:[^"\\]|\\.)*)"\s*'
_DIALOGUE = re.compile(rf"dialogId\({_STRING},{_STRING},{_STRING}\)\s*dialogStr\({_STRING}\)")
# Digits, format marks, escapes and Cyrillic: what is written there is not what is said.
_NOT_AS_SAID = re.compile(r"[\d%\\\u0400-\u04ff]")
_NEEDED = re.compile(r"/fillets-ng/(script/(?:\w+/)+\w*dialogs_(?:cs|nl)\.lua|sound/(?:\w+/)+(?:cs|nl)/[^/]+\.ogg)$")


@step()
def fillets(out: Output, *, corpus: Path | None = None) -> str:
    """Write the Czech and Dutch parts of open3 as tables, OUT/<lang>/{train,dev,test}.tsv.

    out: where the tables and the audio go
    corpus: a folder with the three .deb files, or with their contents; without it they are downloaded (140 MB)
    """
    game = _find_game(corpus, out)
    split_of = {level: name for name, levels in HELD_OUT.items() for level in levels.split()}
    counts = []
    for code in LANGUAGES:
        utterances = list(read_dialogue(game, code))
        if not utterances:
            raise UserError(f"{corpus or game} has no dialogue in {code}. {WHERE_TO_GET}")
        for name in ("train", *HELD_OUT):
            part = [utterance for utterance in utterances if split_of.get(utterance.document, "train") == name]
            write_source_table(out / code / f"{name}.tsv", part)
            counts.append(f"{code} {name} {len(part):,}")
    return f"{out}: {', '.join(counts)} utterances"


def _find_game(corpus: Path | None, out: Path) -> Path:
    """The folder that holds script/ and sound/."""
    if corpus is None:
        corpus = scratch()
        try:
            download_packages(PACKAGES, corpus)
        except UserError as error:
            raise UserError(f"{error}. {WHERE_TO_GET}") from None
    for game in (corpus, corpus / "usr/share/games/fillets-ng"):
        if (game / "script").is_dir():
            return game
    found = {package: max(corpus.glob(f"{package}_*.deb"), default=None) for package in PACKAGES}
    if missing := [package for package in PACKAGES if not found[package]]:
        raise UserError(f"{corpus} holds neither the game's script folder nor {missing[0]}_*.deb. {WHERE_TO_GET}")

    def destination(member: str) -> Path | None:
        return out / "game" / needed[1] if (needed := _NEEDED.search(member)) else None

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda package: unpack_package(package, destination), filter(None, found.values())))
    return out / "game"


def read_dialogue(game: Path, code: str) -> Iterator[Utterance]:
    """A line's font stands for its voice, and its level is its document."""
    for level in sorted(path for path in (game / "script").iterdir() if path.is_dir()):
        clips = {path.stem: path for path in (game / "sound" / level.name).glob(f"**/{code}/*.ogg")}
        for script in sorted(level.glob(f"**/*dialogs_{code}.lua")):
            for name, font, _, text in _DIALOGUE.findall(script.read_text(encoding="utf-8")):
                usable = name in clips and re.search(r"\w", text) and not _NOT_AS_SAID.search(text)
                if usable and MIN_SECONDS <= audio_info(clips[name]).seconds <= MAX_SECONDS:
                    voice = f"{code}-{font.removeprefix('font_')}"
                    yield Utterance(f"{code}-{level.name}-{name}", clips[name], text, voice, level.name)


if __name__ == "__main__":
    fillets.main()
