"""The `polyspot` command, over the API in local/model/api.py. bin/polyspot starts it."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any, Literal

from local.model.printing.names import note, printable
from utils.cli import run_command
from utils.errors import UserError
from utils.files import ROOT
from utils.launch.machine import thread_variables
from utils.progress import format_duration
from utils.tsv import print_rows
lazy from local.model.api import Index, Model
lazy from local.model.audio.recordings import find_recordings, require_all_read
lazy from local.model.printing.out_folder import OutFolder
lazy from local.model.printing.transcripts import WRITERS, as_table_row
lazy from utils.doctor import doctor
lazy from utils.setup.recipe_folder import lay_out

HIT_COLUMNS = ("query", "recording", "start", "end", "score", "language", "channel")
SHOWN_CHARACTERS = 200
USAGE = """usage: polyspot COMMAND [OPTION...] ARGUMENT...

  transcribe MODEL AUDIO...        write what is said, as text, CTM, SRT or JSON
  index MODEL AUDIO... INDEX       make audio searchable, or add it to an index
  search INDEX WORD_OR_AUDIO...    find typed or spoken terms
  new DIR                          lay out a recipe folder, whose ./run.sh runs the demo
  install                          fetch Kaldi and the other programs now, and not on first use
  doctor                           start each program, on a compute node too, and say what is missing

MODEL is the folder model/ that a recipe's stage 13 writes. `polyspot COMMAND --help` lists a command's options."""


def _load(model: Path, nj: int | None, use_gpu: bool) -> Model:
    # The cores go to batches, so each library and program gets one.
    os.environ.update(thread_variables(1))
    return Model(model, nj=nj, use_gpu=use_gpu)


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
    overwrite: bool = False,
    lang: str = "",
    channel: str = "auto",
    use_gpu: bool = False,
    nj: int | None = None,
) -> None:
    """Split audio at its pauses, find each segment's language, and write what is said.

    A file that can't be read or written is reported, the others go on, and the exit status is 1.

    model: the folder that stage 13 exported
    audio: audio or video files of any length, or folders of them
    format: ctm and json give each word's times and confidence, and json the languages
    out: a folder that gets a file for each recording, in place of standard output
    overwrite: replace files there that were edited, that are of other audio, or that something else wrote
    lang: the language, if you know it
    channel: a channel's number, each, or mix; auto takes channels singly where each has its own speaker
    use_gpu: run the networks on a GPU
    nj: batches at a time, if not one for each core
    """
    loaded, recordings, write = _load(model, nj, use_gpu), find_recordings(audio, channel), WRITERS[format]
    folder = OutFolder(out, "txt" if format == "text" else format, overwrite) if out else None
    if not folder and len(recordings) > 1 and format == "srt":
        raise UserError("subtitles for several files need --out FOLDER")
    if not folder and len(recordings) > 1 and format == "text":
        write = as_table_row
    wanted = folder.with_room(recordings) if folder else recordings
    with _until_the_reader_leaves(), closing(loaded.stream(wanted, lang)) as stream:
        for recording, segments in stream:
            if not (first := list(islice(segments, 1))):
                if recording.has_failed:
                    continue
                note(f"{recording.path}: no speech was found")
            pieces = write(recording, chain(first, segments))
            if folder:
                folder.write(recording, pieces)
            else:
                for piece in pieces:
                    print(piece, end="", flush=True)
    require_all_read(recordings)
    if folder and folder.refused:
        raise UserError(f"{folder.refused} of {len(recordings)} transcripts were not written")


def index(
    model: Path,
    audio: list[Path],
    index: Path,
    *,
    lang: str = "",
    channel: str = "auto",
    use_gpu: bool = False,
    nj: int | None = None,
) -> None:
    """Make audio searchable. An index that exists gains the files that are new or changed, and keeps the rest.

    model: the folder that stage 13 exported
    audio: audio or video files of any length, or folders of them
    index: a folder, which gets a copy of the model and then needs neither it nor the audio
    lang: the language, if you know it
    channel: as for `polyspot transcribe`
    use_gpu: run the networks on a GPU
    nj: batches at a time, if not one for each core
    """
    loaded, recordings = _load(model, nj, use_gpu), find_recordings(audio, channel)
    new, held = loaded.add_to_index(recordings, index, lang), Index(index).recordings
    added = f"{sum(not each.has_failed for each in new)} added, {len(recordings) - len(new)} there already"
    print(f"{index} holds {format_duration(sum(held.values()))} in {len(held)} files ({added})")
    require_all_read(recordings)


def search(index: Path, terms: list[str], *, lang: str = "", limit: int = 20, threshold: float = 0.01) -> None:
    """Find terms, and print a table of each one's hits, best first. A score is the chance that the hit is right.

    index: the output of `polyspot index`
    terms: words or quoted phrases, in the vocabulary or not, or audio files that each say a term
    lang: search only the speech in this language
    limit: the most hits for a term
    threshold: the lowest score to print
    """
    opened, terms = Index(index), list(dict.fromkeys(terms))
    results = opened.search_all(terms, lang=lang, limit=limit, threshold=threshold)
    columns = HIT_COLUMNS if opened.has_channels else HIT_COLUMNS[:-1]
    with _until_the_reader_leaves():
        print_rows([columns], sys.stdout)
        for term, result in zip(terms, results, strict=True):
            for hit in result.hits:
                figures = f"{hit.start:.2f}", f"{hit.end:.2f}", f"{hit.score:.4f}"
                row = printable(term), printable(hit.recording), *figures, hit.language, hit.channel
                print_rows([row[: len(columns)]], sys.stdout)
            if not result.hits:
                note(f"{term[:SHOWN_CHARACTERS]}: {result.problem or f'no hit reaches {threshold}'}")
    if failed := sum(bool(result.problem) for result in results):
        raise UserError(f"{failed} of {len(terms)} terms could not be searched for")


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
