#!/usr/bin/env python3
import hashlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from local.model.folder import LidMethod, Model
from steps.decoding.search import Beams
from utils.datadir import AudioData
from utils.errors import UserError
from utils.stamps import files_under
from utils.step import Output, step
lazy from local.model.levels import low_peak
lazy from steps.decoding.decoder import load_kernels

# These speak of the training, and name the user's utterances.
LEFT_OUT = {"log", "dropped_utterances"}


def copies(source: Path, name: str) -> Iterator[tuple[Path, Path]]:
    """Each file, and its place in the model."""
    if source.is_file():
        yield source, Path(name, source.name)
    for path in files_under(source, follow_links=True):
        if LEFT_OUT.isdisjoint(path.relative_to(source).parts):
            yield path, name / path.relative_to(source)


def by_language(entries: list[str] | None) -> dict[str, list[str]]:
    return {lang: names for lang, *names in map(str.split, entries or [])}


def beams_of(text: str) -> Beams:
    beam, lattice_beam, max_active = text.split()
    return Beams(float(beam), float(lattice_beam), int(max_active))


@step(is_deliverable=True)
def export(
    out: Output,
    *,
    training: AudioData,
    part: list[Path],
    to: list[str],
    networks: list[str],
    beams: str,
    search_beams: str,
    search: list[str] | None = None,
    lid: LidMethod = "calibrated",
) -> str:
    """Copy all that the `polyspot` command needs into one folder, which works wherever it is moved.

    training: the data that the networks were trained on, whose level quieter audio is raised to
    part: a file or a folder to copy
    to: the folder inside OUT that the part goes to; docs/using-a-model.md has the layout
    networks: a language's code and then its models under chain/, separated by spaces
    beams: the decoder's beam, lattice beam and most active states, separated by spaces
    search_beams: the same for the subword graphs of search
    search: a language's code, the model that it is searched with, and then its graphs, words first
    """
    if len(part) != len(to):
        raise UserError("give --to once for each --part")
    peak = low_peak(training)
    digest = hashlib.sha1(repr((networks, beams, search_beams, search, lid, peak)).encode())
    sources = {str(place): path for source, name in zip(part, to, strict=True) for path, place in copies(source, name)}
    for place, path in sorted(sources.items()):
        (out / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, out / place)
        with path.open("rb") as stream:
            digest.update(place.encode() + hashlib.file_digest(stream, "sha1").digest())
    sizes = {place: (out / place).stat().st_size for place in sorted(sources)}
    recognisers = by_language(networks)
    settings = beams_of(beams), recognisers, beams_of(search_beams), by_language(search)
    Model(out, list(recognisers), lid, *settings, peak, sizes, digest.hexdigest()).save()
    # So that the first clip doesn't wait for the compiler.
    load_kernels()
    return f"  {sum(sizes.values()) / 1e6:.0f} MB; try: polyspot transcribe {out} AUDIO..."


if __name__ == "__main__":
    export.main()
