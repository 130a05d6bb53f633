"""The `polyspot` command. bin/polyspot starts it."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from utils.cli import run_command
from utils.errors import UserError
from utils.files import ROOT
from utils.launch.machine import THREAD_VARIABLES, core_count
lazy from local.model.folder import Model
lazy from local.model.indexing import add_to_index
lazy from local.model.recordings import find_recordings, require_all_read
lazy from local.model.searching import print_hits
lazy from local.model.transcribing import recognise_all, write_transcripts
lazy from utils.doctor import doctor
lazy from utils.setup.recipe_folder import lay_out

USAGE = """usage: polyspot COMMAND [OPTION...] ARGUMENT...

  transcribe MODEL AUDIO...        write what is said, as text, CTM, SRT or JSON
  index MODEL AUDIO... INDEX       make audio searchable, or add it to an index
  search INDEX WORD_OR_AUDIO...    find typed or spoken terms
  new DIR                          lay out a recipe folder, whose ./run.sh runs the demo
  install                          fetch Kaldi and the other programs now, and not on first use
  doctor                           start each program, on a compute node too, and say what is missing

MODEL is the folder model/ that a recipe's stage 13 writes. `polyspot COMMAND --help` lists a command's options."""


def _threads(nj: int | None) -> int:
    """The cores go to batches, so each library and program gets one."""
    if nj is not None and nj < 1:
        raise UserError(f"--nj must be 1 or more, not {nj}")
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    return nj or core_count()


@contextmanager
def _until_the_reader_leaves() -> Iterator[None]:
    """Printing into `head` is no error."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def transcribe(
    model: Path,
    audio: list[Path],
    *,
    format: Literal["text", "ctm", "srt", "json"] = "text",
    out: Path | None = None,
    lang: str = "",
    nj: int | None = None,
) -> None:
    """Split audio at its pauses, find each segment's language, and write what is said.

    A file that can't be read is reported, the others go on, and the exit status is 1.

    model: the folder that stage 13 exported
    audio: files of any length (WAV, FLAC, Ogg, Opus, MP3, SPHERE), or folders of them
    format: ctm and json give each word's times and confidence, and json the languages
    out: a folder that gets a file for each recording, in place of standard output
    lang: the language, if you know it
    nj: batches at a time, if not one for each core
    """
    threads = _threads(nj)
    loaded, recordings = Model.load(model), find_recordings(audio)
    results = recognise_all(loaded, recordings, loaded.languages(lang), threads)
    with _until_the_reader_leaves(), closing(results):
        write_transcripts(recordings, results, format, out)
    require_all_read(recordings)


def index(model: Path, audio: list[Path], index: Path, *, lang: str = "", nj: int | None = None) -> None:
    """Make audio searchable. An index that exists gains the files that are new or changed, and keeps the rest.

    model: the folder that stage 13 exported
    audio: files of any length, or folders of them
    index: a folder, which gets a copy of the model and then needs neither it nor the audio
    lang: the language, if you know it
    nj: batches at a time, if not one for each core
    """
    threads = _threads(nj)
    loaded, recordings = Model.load(model), find_recordings(audio)
    print(add_to_index(loaded, recordings, loaded.languages(lang), threads, index))
    require_all_read(recordings)


def search(index: Path, terms: list[str], *, lang: str = "", limit: int = 20, threshold: float = 0.01) -> None:
    """Find terms, and print a table of each one's hits, best first. A score is the chance that the hit is right.

    index: the output of `polyspot index`
    terms: words or quoted phrases, in the vocabulary or not, or audio files that each say a term
    lang: search only the speech in this language
    limit: the most hits for a term
    threshold: the lowest score to print
    """
    if limit < 1 or not 0 <= threshold <= 1:
        raise UserError("--limit must be 1 or more, and --threshold from 0 to 1")
    with _until_the_reader_leaves():
        print_hits(index, terms, lang, limit, threshold)


def new(folder: Path) -> None:
    """Lay out a recipe folder: the stages, their settings and the recipes, all yours to edit.

    folder: one that is empty, or does not exist
    """
    lay_out(folder)
    print(f"{folder} is ready. Its ./run.sh runs the demo, and README.md says what else it can do.")


def install() -> None:
    """Fetch Kaldi and the other programs, unless they are there."""
    sys.exit(subprocess.call(["bash", ROOT / "utils/setup/install.sh"]))


def main() -> None:
    commands: dict[str, Callable[..., Any]] = {f.__name__: f for f in (transcribe, index, search, new, install)}
    name = "".join(sys.argv[1:2])
    if name in ("--help", "-h", "help"):
        print(USAGE)
    elif name in (*commands, "doctor"):
        sys.argv[:2] = [f"polyspot {name}"]
        run_command(commands.get(name) or doctor)
    else:
        print(f"polyspot: there is no command {name}\n\n{USAGE}" if name else USAGE, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
