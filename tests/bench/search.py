"""Our lattice search against latgen-faster-mapped, on simulated network outputs and a graph of words.

Both sides read the graph and the outputs, and write determinised lattices. The figures are CPU seconds.
"""

import os

import kaldi_native_io

from steps.decoding.beam_search import Graph, load_kernels, write_lattices
from steps.decoding.beams import Beams
from steps.decoding.lattices import CHAIN_ACOUSTIC_FACTOR, Decode
from tests.bench.comparison import Comparison
from tests.local.kws.toy_speech import SHIFT, ToySpeech
from utils.jobs import output_of, q

BEAMS = Beams(12, 5, 2000)
UTTERANCES = 400


def cpu_seconds(work):
    before = sum(os.times()[:4])
    work()
    return sum(os.times()[:4]) - before


def search(folder):
    speech = ToySpeech(folder, words=30_000, sentences=20_000, noise=2.0)
    recordings = speech.record("data", [speech.sentence() for _ in range(UTTERANCES)])
    graph = speech.graph("words", lambda word: [word], 3) / "graph"
    with kaldi_native_io.FloatMatrixWriter(f"ark:{folder}/outputs") as writer:
        for key, matrix in recordings.outputs.items():
            writer.write(key, matrix)
    ours, kaldis = (Decode(folder / name, graph, speech.model, SHIFT, 1) for name in ("ours", "kaldi"))
    for decode in (ours, kaldis):
        decode.save()
    script = f"""JOB=1; latgen-faster-mapped --acoustic-scale=1 --allow-partial=true {BEAMS.for_kaldi()} \\
        {q(speech.model)}/final.mdl {q(graph)}/HCLG.fst ark:{q(folder)}/outputs ark:- |
        lattice-scale --acoustic-scale={CHAIN_ACOUSTIC_FACTOR} ark:- ark:- | {kaldis.write()}"""
    peer_seconds = cpu_seconds(lambda: output_of(script))
    load_kernels()
    with kaldi_native_io.SequentialFloatMatrixReader(f"ark:{folder}/outputs") as reader:
        our_seconds = cpu_seconds(lambda: write_lattices(reader, {ours: Graph.load(ours.graph, ours.model)}, BEAMS))
    best = f"lattice-best-path --acoustic-scale={1 / CHAIN_ACOUSTIC_FACTOR} ark:- ark,t:-"
    paths = [set(output_of(f"{decode.read_all()} | {best}").splitlines()) for decode in (ours, kaldis)]
    minutes = sum(map(len, recordings.outputs.values())) * SHIFT / 60
    note = f"{minutes:.0f} min; {len(paths[0] & paths[1])} of {UTTERANCES} best paths are the same"
    return Comparison("latgen-faster-mapped", peer_seconds, our_seconds, note)


BENCHMARKS = {"search": search}
