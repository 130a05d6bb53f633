#!/usr/bin/env python3
"""The acted Czech and Dutch dialogue of the game Fish Fillets NG, from Debian's packages."""

import io
import re
import shutil
import subprocess
import tarfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from local.corpora.sources.table import write_source_table
from local.corpora.sources.utterance import Utterance
from utils.errors import UserError
from utils.step import Output, say, scratch, step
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

AR_MAGIC = b"!<arch>\n"
AR_HEADER_BYTES = 60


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


def download_packages(packages: Sequence[str], folder: Path) -> None:
    """Use the machine's package lists or, where they are empty or stale, lists of our own inside `folder`."""
    if not shutil.which("apt-get"):
        raise UserError("this machine has no apt-get")

    def apt(*arguments: str) -> list[str]:
        """Returns its errors."""
        done = subprocess.run(["apt-get", "-q", *arguments], cwd=folder, capture_output=True, errors="replace")
        errors = [line for line in done.stderr.splitlines() if line.startswith(("E:", "W: Failed"))]
        return errors or ([f"exit status {done.returncode}"] if done.returncode else [])

    say(f"downloading {', '.join(packages)}")
    if not apt("download", *packages):
        return
    state = folder.absolute() / "apt"
    (state / "partial").mkdir(parents=True, exist_ok=True)
    # The machine's hooks tidy the machine's own caches, which are not ours to touch.
    hooks = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")
    (folder / "apt.conf").write_text("".join(f"#clear APT::Update::{hook};\n" for hook in hooks))
    private = ["-c", "apt.conf", "-o", f"Dir::State::Lists={state}", "-o", f"Dir::Cache={state}"]
    # One dead source among several fails the update, and need not fail the download.
    update_errors = apt(*private, "-o", "Acquire::Languages=none", "update")
    if errors := apt(*private, "download", *packages):
        raise UserError(f"apt-get failed: {'; '.join([*update_errors[:1], errors[0]])}")


def unpack_package(package: Path, destination: Callable[[str], Path | None]) -> None:
    """Write those of a .deb's files for which `destination` gives a path."""
    try:
        with package.open("rb") as stream:
            _seek_data(stream)
            with tarfile.open(fileobj=stream, mode="r|*", bufsize=1 << 16) as archive:
                for member in archive:
                    if member.isfile() and (path := destination(member.name)):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes((archive.extractfile(member) or io.BytesIO()).read())
    except (tarfile.TarError, ValueError, EOFError) as error:
        raise UserError(f"{package} can't be unpacked ({error}): fetch it again, or unpack it with dpkg -x") from None


def _seek_data(stream: io.BufferedReader) -> None:
    """A .deb is an ar archive, and its files are in the member data.tar."""
    if stream.read(len(AR_MAGIC)) != AR_MAGIC:
        raise ValueError("not a Debian package")
    while not (header := stream.read(AR_HEADER_BYTES)).startswith(b"data.tar"):
        size = int(header[48:58])
        stream.seek(size + size % 2, io.SEEK_CUR)


if __name__ == "__main__":
    fillets.main()
