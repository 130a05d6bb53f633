"""The work of `polyspot index`: what stage 10 does for a set, for the segments of each language."""

import fcntl
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from local.kws.frames import frames
from local.kws.index import index
from local.model.batch import Batch
from local.model.folder import MANIFEST as MODEL_MANIFEST
from local.model.folder import Model
from local.model.index_folder import FRAMES, MANIFEST, POSTERIORS, AudioIndex
from local.model.inputs import INPUT_TABLES, VECTORS, input_rate
from local.model.recognition import recognise
from local.model.recordings import Recording, Segment, SegmentAudio, batches, in_parallel
from steps.acoustics.settings import FeatureSettings
from steps.decoding.decoder import load_kernels
from steps.decoding.lattices import Decode
from utils.datadir import read_optional_table, write_table
from utils.errors import UserError
from utils.progress import format_duration
from utils.stamps import STAMPS, size_and_time

# A part is what an interruption can cost, and its features wait in the temporary folder.
PART_BYTES = 250 << 20


class Share(NamedTuple):
    """A batch's segments in one language, and their decodes with each of its graphs."""

    data: Path
    segments: list[Segment]
    decodes: dict[str, Decode]


def _decode_for_search(batch: Batch, lang: str, graph: str, keys: Sequence[str]) -> Decode:
    network, words, *_ = batch.model.search[lang]
    beams = batch.model.beams if graph == words else batch.model.search_beams
    return batch.decode(network, batch.model.search_graph(lang, graph), beams, keys)


def _decode_batch(model: Model, langs: list[str], temporary: Path, clips: SegmentAudio) -> dict[str, Share]:
    batch = Batch(model, clips, temporary / min(clips).key)
    found = [result.lang for result in recognise(batch, langs)] if len(langs) > 1 else langs * len(batch.keys)
    shares = {}
    for lang in set(found):
        segments = [segment for segment, its in zip(batch.segments, found, strict=True) if its == lang]
        keys = [segment.key for segment in segments]
        decodes = {graph: _decode_for_search(batch, lang, graph, keys) for graph in model.search[lang][1:]}
        shares[lang] = Share(batch.data, segments, decodes)
    batch.drop_outputs()
    return shares


def _join_data(model: Model, shares: Sequence[Share], data: Path) -> None:
    segments = {s.key: f"{s.recording.number} {s.start:.3f} {s.end:.3f}" for share in shares for s in share.segments}
    write_table(data / "segments", segments)
    for name in INPUT_TABLES:
        rows = (row for share in shares for row in read_optional_table(share.data / name).items())
        if table := {key: value for key, value in rows if key in segments}:
            write_table(data / name, table)
    FeatureSettings.load(model.chain()).save(data)


def _index_graph(home: Path, decodes: Sequence[Decode], data: Path, out: Path) -> None:
    joined = replace(decodes[0], folder=data / "decodes" / home.name)
    joined.save()
    with (joined.folder / "lat.1.gz").open("wb") as stream:
        stream.writelines((decode.folder / "lat.1.gz").read_bytes() for decode in decodes)
    index.once(data, joined.folder, out, lm=home / "lm", units=home / "units" if (home / "units").exists() else None)


def _index_tasks(
    model: Model, lang: str, shares: Sequence[Share], data: Path, out: Path
) -> Iterator[Callable[[], None]]:
    _join_data(model, shares, data)
    (network, *graphs), home = model.search[lang], model.of(lang) / "search"
    vectors = data / VECTORS if (data / VECTORS).exists() else None
    store = partial(frames.once, data, model.chain(network), speaker_vectors=vectors, nj=1)
    yield partial(store, out / FRAMES)
    if model.has(home / "terms"):
        yield partial(store, out / POSTERIORS, output="output-xent")
    for graph in graphs:
        yield partial(_index_graph, home / graph, [share.decodes[graph] for share in shares], data, out / graph)


def _make_part(model: Model, recordings: Sequence[Recording], langs: list[str], nj: int, part: Path) -> list[str]:
    """Returns the languages that it holds."""
    if part.exists():
        shutil.rmtree(part)
    with TemporaryDirectory(prefix="polyspot.") as temporary:
        work = partial(_decode_batch, model, langs, Path(temporary))
        decoded = list(in_parallel(work, batches(recordings, input_rate(model)), nj))
        shares = {lang: found for lang in langs if (found := [each[lang] for each in decoded if lang in each])}
        tasks = (_index_tasks(model, lang, shares[lang], Path(temporary, lang), part / lang) for lang in shares)
        list(in_parallel(lambda task: task(), [task for each in tasks for task in each], nj))
    for folder in [*part.glob(f"*/*/{STAMPS}"), *part.glob("*/*/log")]:
        shutil.rmtree(folder)
    return list(shares)


def _in_parts(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    part, size = [], 0
    for recording in recordings:
        part.append(recording)
        size += recording.path.stat().st_size if os.path.exists(recording.path) else 0  # noqa: PTH110
        if size >= PART_BYTES or recording is recordings[-1]:
            yield part
            part, size = [], 0


def _open(model: Model, folder: Path) -> AudioIndex:
    if not (folder / MANIFEST).exists():
        AudioIndex(folder, model.identity, [], {}).save()
    collection = AudioIndex.load(folder)
    if collection.model_identity != model.identity:
        raise UserError(f"{folder} was made with another model: name a new index, or its own model, {folder}/model")
    if not (folder / "model" / MODEL_MANIFEST).exists():
        for name in [*model.files, MODEL_MANIFEST]:
            (folder / "model" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model.folder / name, folder / "model" / name)
    return collection


def _state(path: Path, langs: Sequence[str]) -> str:
    """A file is indexed again when this changes."""
    return " ".join([size_and_time(path), *langs]) if os.path.exists(path) else ""  # noqa: PTH110


def add_to_index(model: Model, recordings: Sequence[Recording], langs: list[str], nj: int, folder: Path) -> str:
    """Returns a line about what the index holds."""
    if not model.search:
        raise UserError(f"{model.folder} was exported with --search false: run its recipe again with --search true")
    if folder.exists() and not (folder / MANIFEST).exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise UserError(f"{folder} is not an index: the last argument names one, or a folder that is new or empty")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        collection = _open(model, folder)
        names = {each: os.path.abspath(each.path) for each in recordings}  # noqa: PTH100
        states = {each: _state(each.path, langs) for each in recordings}
        known = {name: entry["state"] for name, entry in collection.files.items()}
        new = [each for each in recordings if known.get(names[each]) != states[each]]
        load_kernels()
        for members in _in_parts(new):
            number = len(collection.parts)
            held = _make_part(model, members, langs, nj, collection.part(number))
            # What was read of a damaged file can be found, and the next call tries it again.
            for each in (each for each in members if each.seconds or not each.has_failed):
                state = "damaged" if each.has_failed else states[each]
                seconds = round(each.seconds, 2)
                collection.files[names[each]] = {
                    "state": state,
                    "seconds": seconds,
                    "part": number,
                    "number": each.number,
                }
            collection.parts.append(held)
            collection.save()
            if members[-1] is not new[-1]:
                print(f"polyspot: {new.index(members[-1]) + 1} of {len(new)} files are done", file=sys.stderr)
    total = format_duration(sum(entry["seconds"] for entry in collection.files.values()))
    added = f"{sum(not each.has_failed for each in new)} added, {len(recordings) - len(new)} there already"
    return f"{folder} holds {total} in {len(collection.files)} files ({added})"
