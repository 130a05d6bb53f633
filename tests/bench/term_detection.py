"""Continuous DP against librosa's subsequence DTW, on the same state sequences; and a text query over 100 hours.

The speech is simulated: random phones at 12 a second, with random distances and posteriors, on which the time hardly
depends. Both sides run on one thread, after a first call that compiles them, and are measured in CPU time. librosa
gets its cost matrix for free and in one piece, which is quicker for it than a call for each utterance.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from local.search.index.store import Index, Shard, lay_out
from local.std.matching.collection import Collection
from local.std.matching.continuous_dp import Sequences, state_cdp
from local.std.matching.dnn_rescoring import Posteriors
from local.std.matching.integration_and_hrc import nearest
from local.std.systems.published import BOTH, SYSTEMS, TYPED, run_systems
from local.std.units.demiphones_and_sps import ABSENT
from local.std.units.state_distances import StateModel
from local.std.units.state_index import SHIFT, StateIndex
from local.std.units.transcripts import PhoneTranscript
from tests.bench.comparison import Comparison
from utils.arrays import save_arrays
from utils.datadir import write_table

PHONES, STATES, PDFS, KEPT = 50, 2000, 3000, 16
SECONDS, PHONES_PER_SECOND, HOURS = 4, 12, 100
QUERY = (5, 9, 22, 31, 4, 17, 40, 8)


def one_hour(folder, rng):
    pdfs = rng.integers(STATES, size=(PHONES, PHONES, PHONES, 3), dtype=np.int16)
    pdfs[:, 0] = ABSENT
    model = StateModel(["<eps>", *map(str, range(1, PHONES))], {}, pdfs, rng.random((STATES, STATES), np.float32))
    ends = (np.arange(SECONDS * PHONES_PER_SECOND) + 1) / PHONES_PER_SECOND
    said = {
        f"u{n:04}": PhoneTranscript((), rng.choice(model.phones[1:], len(ends)), ends) for n in range(3600 // SECONDS)
    }
    write_table(folder / "data/utt2dur", dict.fromkeys(said, SECONDS))
    return StateIndex.build(folder / "data", said, model)


def cpu_seconds(work):
    times = []
    for _ in range(6):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times[1:]))


def repeated(sequences, copies):
    offsets = np.append(0, np.cumsum(np.tile(np.diff(sequences.offsets), copies)))
    return Sequences(np.tile(sequences.symbols, copies), offsets, *(np.tile(each, copies) for each in sequences[2:]))


def write_archive(folder, hour, rng):
    """The hour again and again, as a word and a syllable system's transcripts, with posteriors, in 15-minute talks."""
    hour.model.save(folder / "states")
    for name in BOTH:
        large = StateIndex(hour.model, repeated(hour.states, HOURS), repeated(hour.phones, HOURS))
        large.save(folder / name, folder / "states")
    names = [f"u{n:06}" for n in range(HOURS * 3600 // SECONDS)]
    write_table(folder / "data/utt2dur", dict.fromkeys(names, SECONDS))
    write_table(folder / "data/segments", {u: f"talk{n // 225} {n % 225 * SECONDS} -1" for n, u in enumerate(names)})
    shard = Shard(folder / "posteriors/shard", SHIFT)
    save_arrays(shard.folder, lay_out(folder / "data", SHIFT))
    for name, kind, top in (("best_pdfs", np.uint16, PDFS), ("deficits", np.uint8, 80)):
        rows = np.resize(rng.integers(top, size=(10_000, KEPT), dtype=kind), (shard["first_frames"][-1], KEPT))
        save_arrays(shard.folder, {name: rows})
    save_arrays(folder / "posteriors", {"pdfs": rng.integers(PDFS, size=(PHONES, PHONES, 2), dtype=np.int32)})
    Index(folder / "posteriors", SHIFT, "", {"pdfs.npy": ""}, ["shard"]).save()


def query_archive(folder):
    """The system `paper`, from opening the files to the hits. Prints its CPU and wall-clock seconds."""
    cpu, wall = time.process_time(), time.monotonic()
    collection = Collection(Index.open(folder / "posteriors"))
    indexes, paper = {name: StateIndex.load(folder / name) for name in BOTH}, [s for s in SYSTEMS if s.name == "paper"]
    found = run_systems(paper, {TYPED: QUERY}, indexes, Posteriors(collection))["paper"]
    rows = nearest(found.distance, 1000)
    assert len(collection.hits("query", rows, found.take(rows), -found.distance[rows])) == 1000
    wall, total = time.monotonic() - wall, time.process_time()
    print(f"{wall:.2f} s ({total - cpu:.2f} s CPU; {total:.2f} s with start-up)")


def cdp(folder):
    import librosa

    rng = np.random.default_rng(0)
    hour = one_hour(folder, rng)
    local = hour.model.query_distances(QUERY)
    costs = np.ascontiguousarray(local[:, hour.states.symbols[hour.states.symbols > 0] - 1], float)
    peer = cpu_seconds(lambda: librosa.sequence.dtw(C=costs, subseq=True, backtrack=False))
    ours = cpu_seconds(lambda: state_cdp(local, hour.states, threads=1))

    write_archive(folder, hour, rng)
    command = [sys.executable, "-m", "tests.bench.term_detection", folder]
    _, query = (subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() for _ in range(2))
    sizes = [
        sum(path.stat().st_size for path in (folder / name).rglob("*.npy")) / HOURS / 1e6
        for name in ("word", "posteriors")
    ]
    for path in folder.rglob("*.npy"):
        path.unlink()
    note = (
        f"{costs.shape[0]} by {costs.shape[1]:,} states; a re-scored query over {HOURS} h of simulated speech: {query}"
    )
    note += f"; an hour takes {sizes[0]:.1f} MB for each transcript and {sizes[1]:.1f} MB of posteriors"
    return Comparison("librosa.sequence.dtw(subseq=True)", peer, ours, note)


BENCHMARKS: dict[str, Callable[[Path], Comparison]] = {"cdp": cdp}

if __name__ == "__main__":
    query_archive(Path(sys.argv[1]))
