"""Indexing and exact search against Kaldi's, on the same phone lattices; and search over 100 hours.

The lattices are Kaldi's own decode of simulated network outputs. Both sides get them scaled and word-aligned, run as
fresh processes, and are measured in CPU time. Our kernels have been compiled beforehand.

`python -m tests.bench.keyword_search WORK LANG OUT` times the system `best` of a finished recipe, with all its indexes
and its frames, on 100 hours of its test audio, tiled. That needs 4.5 GB in OUT for a while.
"""

import os
import random
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from local.kws.index import index
from local.kws.prepare import prepare
from local.kws.train import train
from local.search.index.confusion_network import concatenate
from local.search.index.store import Index
from local.search.nist.keywords import read_keywords
from steps.decoding.lattices import Weights
from steps.lang.formats.symbols import read_symbols
from tests.bench.comparison import Comparison
from tests.local.kws.toy_speech import LANG, ToySpeech
from utils.arrays import save_arrays
from utils.cli import run_command
from utils.files import ROOT, write_lines

UTTERANCES, FEW_UTTERANCES, KEYWORDS, HOURS = 800, 100, 1000, 100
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
def both_indexes(parent, utterances=UTTERANCES):
    folder = parent.absolute() / f"keyword_search.{utterances}"
    speech = ToySpeech(folder, words=3000, sentences=1500, noise=2.0)
    recordings = speech.record("data", [speech.sentence() for _ in range(utterances)])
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


def tile(source, out):
    """An index of the same lattices again and again, in one shard."""
    small = Index.open(source)
    (shard,), copies = small.shards, round(HOURS * 3600 / small.seconds + 0.5)
    length = int(shard["first_frames"][-1])
    arrays = {name: np.tile(shard[name], copies) for name in ("channels", "offsets", "durations")}
    for name in ("utterances", "recordings"):
        arrays[name] = np.array([b"%d-%s" % (copy, each) for copy in range(copies) for each in shard[name]])
    firsts = [shard["first_frames"][:-1] + copy * length for copy in range(copies)]
    save_arrays(out / "new", arrays | {"first_frames": np.append(firsts, copies * length)})
    for name in ("track", "best_pdfs", "deficits"):
        if (shard.folder / f"{name}.npy").exists():
            # Written piece by piece: a child's peak memory starts from its parent's.
            header = np.lib.format.header_data_from_array_1_0(shard[name])
            with (out / f"new/{name}.npy").open("wb") as stream:
                np.lib.format.write_array_header_1_0(stream, header | {"shape": (copies * length, header["shape"][1])})
                stream.writelines([shard[name].data] * copies)
    for level in ("units", "phones") if "units.txt" in small.tables else ():
        network = concatenate([shard.network(level).delayed(copy * length) for copy in range(copies)])
        network.save(out / "new", level)
    for name in small.tables:
        (out / name).write_bytes(small.table(name).read_bytes())
    replace(small, folder=out, batch_names=["new"]).save()


EXACT = f"{STEPS}/search.py --lang {LANG} --lexicon lexicon"


def both_searches(folder):
    measure(folder, f"{EXACT} keyword index warm")
    kaldi = "kws-search --frame-subsampling-factor=3 ark:kaldi.index ark,t:keywords.fsts ark,t:kaldi.hits"
    return measure(folder, kaldi).cpu, measure(folder, f"{EXACT} keywords index found").cpu


def one_and_many(folder, kind, command):
    """`command` has {} for the list. The first run compiles."""
    _, one, many = (
        measure(folder, f"{command.format(name)} {kind}.{run}")
        for run, name in enumerate(("keyword", "keyword", "keywords"))
    )
    return f"{kind}: one keyword {one}, {len(read_keywords(folder / 'keywords').keywords)} keywords {many}"


def kws_search(out):
    folder, *_ = both_indexes(out.parent)
    seconds = both_searches(folder)
    tile(folder / "index", folder / "large")
    train(folder / "task", folder / "lexicon", [folder / "index"], folder / "detector")
    notes = [
        f"{KEYWORDS} keywords; {HOURS} h take {size_of(folder / 'large') / 1e6:.0f} MB",
        one_and_many(folder, "exact", f"{EXACT} {{}} large"),
        one_and_many(folder, "fuzzy", f"{STEPS}/detect.py detector {{}} large"),
    ]
    shutil.rmtree(folder / "large")
    return Comparison("kws-search", *seconds, "; ".join(notes))


def kws_search_short(out):
    folder, *_ = both_indexes(out.parent, FEW_UTTERANCES)
    note = f"{KEYWORDS} keywords in {Index.open(folder / 'index').seconds / 60:.0f} min"
    return Comparison("kws-search", *both_searches(folder), note)


def whole_detector(work: Path, lang: str, out: Path, *, keywords: int = KEYWORDS) -> None:
    """Time the system `best` of a finished recipe on 100 hours of its test audio, tiled."""
    home = work.absolute() / "exp/kws" / lang
    graphs = ["open" if (home / "test/index/open").exists() else "closed", "phone", "syllable", "morfessor"]
    for name in ["frames", *(f"index/{graph}" for graph in graphs)]:
        tile(home / "test" / name, out / "large" / Path(name).name)
    words = [keyword.text for keyword in read_keywords(home / "test/task").keywords]
    words = random.Random(0).sample(words, min(keywords, len(words)))
    write_lines(out / "keywords", words)
    write_lines(out / "keyword", words[:1])
    detector, indexes = shlex.quote(str(home / "models/best")), " ".join(f"large/{graph}" for graph in graphs)
    print(one_and_many(out, "best", f"{STEPS}/detect.py --frames large/frames {detector} {{}} {indexes}"))
    shutil.rmtree(out / "large")


BENCHMARKS: dict[str, Callable[[Path], Comparison]] = {
    "kws_index": kws_index,
    "kws_search": kws_search,
    "kws_search_short": kws_search_short,
}

if __name__ == "__main__":
    run_command(whole_detector)
