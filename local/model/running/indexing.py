"""What stage 10 does for a set, for the segments of each language in some recordings."""

import fcntl
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from local.model.audio.recordings import Recording, SegmentAudio, SegmentSpan, in_parallel
from local.model.printing.names import note
from local.model.running.batch import LoadedSystem, SegmentBatch
from local.model.running.inputs import system_batches
from local.model.running.recognition import recognise
from local.model.stored.folder import MANIFEST as MODEL_MANIFEST
from local.model.stored.folder import ModelFolder
from local.model.stored.index_folder import FRAME_STORES, MANIFEST, AudioIndex, IndexedFile
from local.model.system import Search
from local.search.frame_store import FrameWriter, finish_frame_store
from local.search.index.build import build_index
from local.search.index.description import Indexing
from local.subwords.lexicon.inventory import Inventory
from steps.chain.model.cnn_tdnnf import OutputName
from steps.decoding.beam_search import load_kernels
from steps.decoding.lattices import Decode
from utils.datadir import write_table
from utils.errors import UserError
from utils.files import temporary_folder
from utils.media.channels import AUTO
from utils.stamps import size_and_time

# A part is what an interruption can cost, and its lattices wait in the temporary folder.
PART_BYTES = 250 << 20


class Decoded(NamedTuple):
    """A batch's segments in one language, with their lattices for each index and their frames for each store."""

    segments: list[SegmentSpan]
    lattices: dict[str, Decode]
    frames: dict[OutputName, Path]


def _decode(batch: SegmentBatch, search: Search, segments: list[SegmentSpan]) -> Decoded:
    keys = [segment.key for segment in segments]
    frames: dict[OutputName, Path] = {}
    outputs = batch.outputs(search.decoding().network, keys)
    for branch in list(FRAME_STORES)[: 1 + bool(search.terms)]:
        writer = FrameWriter(branch)
        for key in keys:
            writer.add(key, outputs.read(key, branch))
        writer.save(frames.setdefault(branch, batch.jobs().out))
    return Decoded(
        segments, {name: batch.lattices(i.lattices.source, keys) for name, i in search.indexes.items()}, frames
    )


def _decode_batch(loaded: LoadedSystem, langs: list[str], temporary: Path, clips: SegmentAudio) -> dict[str, Decoded]:
    batch = SegmentBatch(loaded, clips, temporary / min(clips).key, posteriors=True)
    found = [result.lang for result in recognise(batch, langs)] if len(langs) > 1 else langs * len(batch.keys)
    decoded = {}
    for lang in set(found):
        segments = [segment for segment, its in zip(batch.segments, found, strict=True) if its == lang]
        decoded[lang] = _decode(batch, loaded.system.search(lang), segments)
    for archive in list(batch.folder.rglob("*.ark")):
        archive.unlink()
    return decoded


def _write_data(segments: Sequence[SegmentSpan], data: Path) -> None:
    """An index knows a recording by its number."""
    sides = {s.key: f"{s.recording.number}-{s.channel or 1}" for s in segments}
    write_table(data / "segments", {s.key: f"{sides[s.key]} {s.start:.3f} {s.end:.3f}" for s in segments})
    write_table(data / "reco2file_and_channel", {side: side.replace("-", " ") for side in sides.values()})
    write_table(data / "utt2dur", {s.key: f"{s.end - s.start:.4f}" for s in segments})


def _build_index(indexing: Indexing, decodes: Sequence[Decode], data: Path, out: Path) -> None:
    joined = replace(decodes[0], folder=data / out.name)
    joined.save()
    with (joined.folder / "lat.1.gz").open("wb") as stream:
        stream.writelines((decode.folder / "lat.1.gz").read_bytes() for decode in decodes)
    split = Inventory(indexing.units).split if indexing.units else None
    build_index(data, joined, indexing.lattices.weights, out, lm=indexing.lm, split=split)


def _index_tasks(search: Search, decoded: Sequence[Decoded], data: Path, out: Path) -> Iterator[Callable[[], None]]:
    _write_data([segment for batch in decoded for segment in batch.segments], data)
    for branch in decoded[0].frames:
        parts = [batch.frames[branch] for batch in decoded]
        yield partial(finish_frame_store, data, search.decoding().network, branch, parts, out / FRAME_STORES[branch])
    for name, indexing in search.indexes.items():
        yield partial(_build_index, indexing, [batch.lattices[name] for batch in decoded], data, out / name)


def _make_part(
    loaded: LoadedSystem, recordings: Sequence[Recording], langs: list[str], nj: int, part: Path
) -> dict[str, list[SegmentSpan]]:
    """Returns each language's segments."""
    if part.exists():
        shutil.rmtree(part)
    with temporary_folder() as temporary:
        work = partial(_decode_batch, loaded, langs, temporary)
        batches = list(in_parallel(work, system_batches(loaded.system, recordings), nj))
        decoded = {lang: found for lang in langs if (found := [each[lang] for each in batches if lang in each])}
        tasks = [
            task
            for lang in decoded
            for task in _index_tasks(loaded.system.search(lang), decoded[lang], temporary / lang, part / lang)
        ]
        list(in_parallel(lambda task: task(), tasks, nj))
    return {lang: [segment for batch in decoded[lang] for segment in batch.segments] for lang in decoded}


def _in_parts(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    part, size = [], 0
    for recording in recordings:
        part.append(recording)
        size += recording.path.stat().st_size if os.path.exists(recording.path) else 0  # noqa: PTH110
        if size >= PART_BYTES or recording is recordings[-1]:
            yield part
            part, size = [], 0


def _open(model: ModelFolder, folder: Path) -> AudioIndex:
    if not (folder / MANIFEST).exists():
        AudioIndex(folder, model.identity, [], {}).save()
    index = AudioIndex.load(folder)
    if index.model_identity != model.identity:
        raise UserError(f"{folder} was made with another model: name a new index, or its own model, {folder}/model")
    if not (folder / "model" / MODEL_MANIFEST).exists():
        for name in [*model.files, MODEL_MANIFEST]:
            (folder / "model" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(model.folder / name, folder / "model" / name)
    return index


def _state(recording: Recording, langs: Sequence[str]) -> str:
    """A file is indexed again when this changes."""
    if not os.path.exists(recording.path):  # noqa: PTH110
        return ""
    return " ".join([size_and_time(recording.path), *langs, *[recording.channel] * (recording.channel != AUTO)])


def add_to_index(
    model: ModelFolder, loaded: LoadedSystem, recordings: Sequence[Recording], langs: list[str], nj: int, folder: Path
) -> list[Recording]:
    """Returns those that were not there already."""
    model.system.search(langs[0])  # refuses a model that only transcribes
    if folder.exists() and not (folder / MANIFEST).exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise UserError(f"{folder} is not an index: the last argument names one, or a folder that is new or empty")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        index = _open(model, folder)
        names = {each: os.path.abspath(each.path) for each in recordings}  # noqa: PTH100
        states = {each: _state(each, langs) for each in recordings}
        known = {name: entry["state"] for name, entry in index.files.items()}
        new = [each for each in recordings if known.get(names[each]) != states[each]]
        load_kernels()
        for members in _in_parts(new):
            number = len(index.parts)
            held = _make_part(loaded, members, langs, nj, index.part(number))
            by_channel = {segment.recording for segments in held.values() for segment in segments if segment.channel}
            # What was read of a damaged file can be found, and the next call tries it again.
            for each in (each for each in members if each.seconds or not each.has_failed):
                state = "damaged" if each.has_failed else states[each]
                entry = IndexedFile(state=state, seconds=round(each.seconds, 2), part=number, number=each.number)
                index.files[names[each]] = entry | {"by_channel": True} if each in by_channel else entry
            index.parts.append(list(held))
            index.save()
            if members[-1] is not new[-1]:
                note(f"{new.index(members[-1]) + 1} of {len(new)} files are done")
    return new
