"""Indexing and exact search against Kaldi's, on the same phone lattices; and search over 100 hours.

The lattices are Kaldi's own decode of simulated network outputs. Both sides get them scaled and word-aligned, run as
fresh processes, and are measured in CPU time. Our kernels have been compiled beforehand. Starting Python and Numba
takes most of our search time, so on less audio than this kws-search is the quicker.
"""

import os
import shlex
import subprocess
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.kws.index import index
from local.kws.network import concatenate
from local.kws.prepare import prepare
from local.kws.store import Index, network_arrays, save_arrays
from local.kws.train import train
from steps.decoding.lattices import Weights
from steps.lang.symbols import read_symbols
from tests.bench.comparison import Comparison
from tests.local.kws.toy_speech import LANG, ToySpeech
from utils.files import ROOT, write_lines

UTTERANCES, KEYWORDS, HOURS = 800, 1000, 100
STEPS = shlex.quote(str(ROOT / "local/kws"))


class Cost(NamedTuple):
    cpu: float
    wall: float
    gigabytes: float

    def __str__(self):
        return f"{self.wall:.2f} s ({self.cpu:.2f} s CPU, {self.gigabytes:.2f} GB)"


def measure(folder, script):
    started = time.monotonic()
    with (folder / "log").open("a") as log:
        process = subprocess.Popen(["bash", "-euo", "pipefail", "-c", script], cwd=folder, stdout=log, stderr=log)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{script} failed: see {folder}/log")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1e6)


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.suffix in (".npy", ".txt", ".json"))


@cache
def both_indexes(parent):
    folder = parent.absolute() / "keyword_search"
    speech = ToySpeech(folder, words=3000, sentences=1500, noise=2.0)
    recordings = speech.record("data", [speech.sentence() for _ in range(UTTERANCES)])
    decode = speech.decode(recordings, speech.graph("phone", list, 4), lattice_beam=8, nj=1)
    prepare(speech.train, recordings.data, folder / "task", lang=LANG, alignment=recordings.alignment)
    keywords = [word for word in speech.words if len(word) >= 5][:KEYWORDS]
    write_lines(folder / "keywords", keywords)
    write_lines(folder / "keyword", keywords[:1])
    symbols = read_symbols(decode.graph / "words.txt")
    chains = (
        [word, *(f"{n} {n + 1} {symbols[p]} {symbols[p]}" for n, p in enumerate(word)), len(word), ""]
        for word in keywords
    )
    write_lines(folder / "keywords.fsts", (line for chain in chains for line in chain))
    write_lines(folder / "utterances", (f"{key} {number}" for number, key in enumerate(recordings.outputs, 1)))
    preparing = measure(folder, f"{decode.read_all()} | {Weights(12).apply()} | {decode.align_words()} >aligned")

    kaldi = measure(
        folder,
        "lattice-to-kws-index --frame-subsampling-factor=3 ark:utterances ark:aligned ark:- | "
        "kws-index-union ark:- ark:kaldi.index",
    )
    index(recordings.data, decode.folder, folder / "index")
    # The step as a whole, less Kaldi's programs that prepare the lattices for both sides.
    ours = measure(folder, f"{STEPS}/index.py data {shlex.quote(str(decode.folder))} again")
    return folder, kaldi, ours.cpu - preparing.cpu


def kws_index(out):
    folder, kaldi, ours = both_indexes(out.parent)
    minutes, sizes = Index.open(folder / "index").seconds / 60, (folder / "kaldi.index").stat().st_size
    note = (
        f"{minutes:.0f} min of simulated speech; {size_of(folder / 'index') / 1e6:.1f} MB against {sizes / 1e6:.1f} MB"
    )
    return Comparison("lattice-to-kws-index and kws-index-union", kaldi.cpu, ours, note)


def tile(source, model, out):
    """An index of the same lattices again and again, in one batch."""
    small = Index.open(source)
    (batch,), copies = small.batches, round(HOURS * 3600 / small.seconds + 0.5)
    length = int(batch["first_frames"][-1])
    arrays = {name: np.tile(batch[name], copies) for name in ("channels", "offsets", "durations")}
    for name in ("utterances", "recordings"):
        arrays[name] = np.array([b"%d-%s" % (copy, each) for copy in range(copies) for each in batch[name]])
    firsts = [batch["first_frames"][:-1] + copy * length for copy in range(copies)]
    save_arrays(out / "new", arrays | {"first_frames": np.append(firsts, copies * length)})
    save_arrays(out / "new", {"track": np.tile(batch["track"], (copies, 1))})
    for level in ("units", "phones"):
        network = concatenate([batch.network(level).delayed(copy * length) for copy in range(copies)])
        save_arrays(out / "new", network_arrays(level, network))
    for name in small.tables:
        (out / name).write_bytes(small.table(name).read_bytes())
    Index.create(out, small.frame_seconds, model, list(small.tables), out / "new")


def kws_search(out):
    folder, *_ = both_indexes(out.parent)
    exact = f"{STEPS}/search.py --lang {LANG} --lexicon lexicon"
    measure(folder, f"{exact} keyword index warm")
    kaldi = measure(
        folder, "kws-search --frame-subsampling-factor=3 ark:kaldi.index ark,t:keywords.fsts ark,t:kaldi.hits"
    )
    ours = measure(folder, f"{exact} keywords index found")

    tile(folder / "index", folder / "model", folder / "large")
    train(folder / "task", folder / "lexicon", [folder / "index"], folder / "detector")
    notes = [f"{KEYWORDS} keywords; {HOURS} h take {size_of(folder / 'large') / 1e6:.0f} MB"]
    for kind, command in (("exact", exact), ("fuzzy", f"{STEPS}/detect.py detector")):
        one, many = (measure(folder, f"{command} {name} large {kind}.{name}") for name in ("keyword", "keywords"))
        notes.append(f"{kind}: one keyword {one}, {KEYWORDS} keywords {many}")
    for path in (folder / "large").glob("batch.*/*"):
        path.unlink()
    return Comparison("kws-search", kaldi.cpu, ours.cpu, "; ".join(notes))


BENCHMARKS: dict[str, Callable[[Path], Comparison]] = {"kws_index": kws_index, "kws_search": kws_search}
