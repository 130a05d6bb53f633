"""The work of `polyspot transcribe`."""

import shutil
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from local.model.batch import Batch
from local.model.folder import Model
from local.model.inputs import input_rate
from local.model.names import printable
from local.model.recognition import Recognised, recognise
from local.model.recordings import Recording, SegmentAudio, batches, in_parallel
from local.model.transcripts import WRITERS, as_table_row
from steps.decoding.decoder import load_kernels
from utils.errors import UserError
from utils.files import replacing


def recognise_all(model: Model, recordings: Sequence[Recording], langs: list[str], nj: int) -> Generator[Recognised]:
    """The segments that have words, in order."""
    load_kernels()
    with TemporaryDirectory(prefix="polyspot.") as temporary:

        def work(clips: SegmentAudio) -> list[Recognised]:
            batch = Batch(model, clips, Path(temporary, min(clips).key))
            results = recognise(batch, langs)
            shutil.rmtree(batch.folder)
            return results

        for results in in_parallel(work, batches(recordings, input_rate(model)), nj):
            yield from (result for result in results if result.words)


def _by_recording(
    recordings: Sequence[Recording], results: Iterable[Recognised]
) -> Iterator[tuple[Recording, Iterable[Recognised]]]:
    """One that was read and has no words comes too."""
    groups = groupby(results, lambda result: result.segment.recording)
    ahead = next(groups, None)
    for recording in recordings:
        if ahead and ahead[0] is recording:
            yield ahead
            ahead = next(groups, None)
        elif not recording.has_failed:
            print(f"polyspot: {printable(recording.path)}: no speech was found", file=sys.stderr)
            yield recording, []


def write_transcripts(
    recordings: Sequence[Recording], results: Iterable[Recognised], form: str, out: Path | None
) -> None:
    write = WRITERS[form]
    if out:
        out.mkdir(parents=True, exist_ok=True)
    elif len(recordings) > 1 and form == "srt":
        raise UserError("subtitles for several files need --out FOLDER")
    elif len(recordings) > 1 and form == "text":
        write = as_table_row
    for recording, its_results in _by_recording(recordings, results):
        if out:
            path = out / f"{recording.name}.{'txt' if form == 'text' else form}"
            with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as stream:
                stream.writelines(write(recording, its_results))
        else:
            for piece in write(recording, its_results):
                print(piece, end="", flush=True)
