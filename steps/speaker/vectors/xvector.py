"""X-vectors of either origin. Run as a module, it turns raw vectors into Kaldi's online-ivector layout."""

from collections.abc import Mapping
from pathlib import Path

lazy import kaldi_native_io
lazy import numpy as np

from steps.speaker.vectors import pretrained
from steps.speaker.vectors.folder import Extractor
from utils.cli import run_command
from utils.data.perturbation import Perturbation, read_perturbations
from utils.datadir import read_table, repeatable_sample, write_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, q
from utils.step import say, scratch

PARAMETERS = "network.safetensors"
CENTRE = "mean.npy"
EPOCHS = 6.0
MAX_CLASSES = 20_000
CENTRING_UTTERANCES = 500


def training_classes(utt2spk: Mapping[str, str], copies: Mapping[str, Perturbation]) -> dict[str, str]:
    """Each training utterance's class: its speaker, or itself where the labels tell no voices apart."""
    # A single voice has one label at each speed.
    speeds = {copies.get(utterance, Perturbation(utterance)).speed for utterance in utt2spk}
    has_several_voices = len(set(utt2spk.values())) > len(speeds)
    classes = dict(utt2spk) if has_several_voices else {utterance: utterance for utterance in utt2spk}
    names = sorted(set(classes.values()))
    if len(names) == len(classes):
        say("the data tells no speakers apart, so each utterance is a class of its own")
    if len(names) > MAX_CLASSES:
        say(f"training on {MAX_CLASSES:,} of the {len(names):,} classes")
    kept = set(repeatable_sample(names, MAX_CLASSES))
    return {utterance: name for utterance, name in classes.items() if name in kept}


def train_xvector(data: Path, out: Path, epochs: float, use_gpu: bool, threads: int, jobs: Jobs) -> None:
    write_table(scratch() / "classes", training_classes(read_table(data / "utt2spk"), read_perturbations(data)))
    arguments = f"{q(data)} {q(scratch())}/classes {q(scratch())}/checkpoint {q(out)} {epochs} {use_gpu}"
    script = f"python -m steps.speaker.vectors.speaker_classifier {arguments}"
    jobs.run("train", script, threads=threads, gpus=int(use_gpu), mem="8G")
    for line in [line for line in jobs.logs("train").splitlines() if line.startswith("update ")][-1:]:
        say(line)


def raw_vectors_script(extractor: Path, is_pretrained: bool, data: Path, utterances: str, use_gpu: bool) -> str:
    """Writes the vectors of the utterances in a list to an archive beside it."""
    if is_pretrained:
        return pretrained.raw_vectors_script(extractor, data, utterances, f"{utterances}.raw", use_gpu)
    arguments = f"{q(extractor)} {q(data)} {utterances} {utterances}.raw {use_gpu}"
    return f"python -m steps.speaker.xvector_extraction {arguments}"


def estimate_centre(data: Path, out: Path, is_pretrained: bool, use_gpu: bool, jobs: Jobs) -> int:
    """Save the mean vector of a sample of the training data, and return its size."""
    utterances, sample = sorted(read_table(data / "utt2spk")), scratch() / "sample"
    write_lines(sample, sorted(repeatable_sample(utterances, CENTRING_UTTERANCES)))
    jobs.run("centre", raw_vectors_script(out, is_pretrained, data, q(sample), use_gpu), gpus=int(use_gpu))
    with kaldi_native_io.SequentialFloatVectorReader(f"ark:{sample}.raw") as reader:
        vectors = [np.array(vector) for _, vector in reader]
    if not vectors:
        raise UserError(f"the extractor finds no speech in {data}")
    np.save(out / CENTRE, np.mean(vectors, axis=0))
    return len(vectors[0])


def write_online(extractor: Path, data: Path, utterances: Path, wspecifier: str) -> None:
    """Centre, scale to a mean square of 1 as Kaldi does, and repeat. With no speech, the vector is the centre: zero."""
    centre, period = np.load(extractor / CENTRE), Extractor.load(extractor).period
    frame_counts = read_table(data / "utt2num_frames")
    with kaldi_native_io.SequentialFloatVectorReader(f"ark:{utterances}.raw") as reader:
        vectors = {utterance: vector - centre for utterance, vector in reader}
    with kaldi_native_io.CompressedMatrixWriter(wspecifier) as writer:
        for utterance in read_table(utterances):
            vector = vectors.get(utterance, np.zeros_like(centre))
            rows = max(1, -(-int(frame_counts[utterance]) // period))
            matrix = np.tile(vector / max(1e-6, float(np.sqrt(np.mean(vector**2)))), (rows, 1))
            writer.write(utterance, matrix, kaldi_native_io.CompressionMethod.kOneByteAuto)


if __name__ == "__main__":
    run_command(write_online)
