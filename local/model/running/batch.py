"""Runs a system's recognisers on a batch of segments, in a temporary folder. Nothing is computed twice."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from local.fusion.lattices import fuse_lattices
from local.model.audio.recordings import SegmentAudio
from local.model.running.inputs import write_inputs
from local.model.system import System
from steps.acoustics.settings import FRAME_SECONDS
from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from steps.chain.model.inputs import Input, read_inputs
from steps.chain.model.outputs import Outputs, run_network
from steps.decoding.beam_search import Graph, write_lattices
from steps.decoding.lattices import Decode
from steps.decoding.recogniser import Decoding, Fusion, NeuralRescoring, NgramRescoring, Recogniser
from steps.lm.rescore import rescore_lattices
from steps.lm.rescore_neural import rescore_with_neural_lm
from utils.datadir import read_table
from utils.jobs import Jobs, output_of, q
from utils.step import LOCAL


class _QuietJobs(Jobs):
    """The command reports its own progress, by the audio."""

    run = functools.partialmethod(Jobs.run, quiet=True)


class LoadedSystem:
    """What all batches share, which is read once and freed with the model."""

    def __init__(self, system: System, use_gpu: bool = False) -> None:
        self.system, self.use_gpu = system, use_gpu
        self._graphs: dict[Path, Graph] = {}
        self._loading = threading.Lock()

    def graph(self, decoding: Decoding) -> Graph:
        """The networks that share a graph share their tree, and so one copy of it."""
        with self._loading:
            if decoding.graph not in self._graphs:
                self._graphs[decoding.graph] = Graph.load(decoding.graph, decoding.network)
            return self._graphs[decoding.graph]


class SegmentBatch:
    """`posteriors` keeps the networks' cross-entropy branch too."""

    def __init__(self, loaded: LoadedSystem, clips: SegmentAudio, folder: Path, posteriors: bool = False) -> None:
        self.loaded, self.folder, self.data, self.posteriors = loaded, folder, folder / "data", posteriors
        self.segments, self.keys = list(clips), [segment.key for segment in clips]
        self.vectors = write_inputs(loaded.system, clips, self.data, loaded.use_gpu)
        self._outputs: dict[Path, dict[str, Path]] = {}
        self._lattices: dict[Recogniser, tuple[Sequence[str], Decode]] = {}
        self._folders = 0
        clips.clear()

    def jobs(self) -> Jobs:
        """In a new folder."""
        self._folders += 1
        (folder := self.folder / str(self._folders)).mkdir()
        return _QuietJobs(LOCAL, folder)

    def inputs(self, network: Path, keys: Sequence[str]) -> list[Input]:
        features = read_table(self.data / "feats.scp")
        return list(read_inputs(network, {key: features[key] for key in keys}, self.vectors))

    def outputs(self, network: Path, keys: Sequence[str]) -> Outputs:
        folders = self._outputs.setdefault(network, {})
        if new := [key for key in keys if key not in folders]:
            out = self.jobs().out
            run_network(
                network, self.inputs(network, new), out, posteriors=self.posteriors, use_gpu=self.loaded.use_gpu
            )
            folders |= dict.fromkeys(new, out)
        return Outputs(network, {folders[key] for key in keys})

    def lattices(self, recogniser: Recogniser, keys: Sequence[str]) -> Decode:
        made_for, decode = self._lattices.get(recogniser, ((), None))
        if decode is None or not set(keys) <= set(made_for):
            decode = self._make_lattices(recogniser, keys)
            self._lattices[recogniser] = keys, decode
        elif len(keys) < len(made_for):
            whole, decode = decode, replace(decode, folder=self.jobs().out)
            decode.save()
            (listed := decode.folder / "utterances").write_text("\n".join(keys))
            # Status 1 says that none of them has a lattice.
            select = f"{{ lattice-copy --include={q(listed)} ark:- ark:- || [ $? = 1 ]; }}"
            output_of(f"JOB=1; {whole.read()} | {select} | {decode.write()}")
        return decode

    def _make_lattices(self, recogniser: Recogniser, keys: Sequence[str]) -> Decode:
        jobs = self.jobs()
        match recogniser:
            case Decoding(network, graph, beams):
                decode = Decode(jobs.out, graph, network, FRAME_SECONDS * SUBSAMPLING, 1)
                decode.save()
                outputs = self.outputs(network, keys)
                graphs = {decode: self.loaded.graph(recogniser)}
                write_lattices(((key, outputs.read(key)) for key in keys), graphs, beams)
                return decode
            case NgramRescoring(source, graph_lm, full_lm):
                return rescore_lattices(self.lattices(source, keys), graph_lm, full_lm, jobs, jobs.out)
            case NeuralRescoring(source, lm, mixture):
                return rescore_with_neural_lm(self.lattices(source, keys), lm, mixture, self.loaded.use_gpu, jobs)
            case Fusion(systems):
                decodes = [self.lattices(system.source, keys) for system in systems]
                return fuse_lattices(decodes, [system.weights for system in systems], jobs, jobs.out)
