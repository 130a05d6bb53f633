"""X-vectors, from our own network or from a pretrained Kaldi one."""

from collections.abc import Mapping
from pathlib import Path

lazy import kaldi_native_io
lazy import numpy as np
lazy import torch
lazy from safetensors.torch import load_file

from steps.acoustics.settings import FeatureSettings
from steps.data.split import read_frame_counts
from steps.speaker.vectors import pretrained
from steps.speaker.vectors.folder import Extractor
from utils.data.perturbation import Perturbation, read_perturbations
from utils.datadir import read_table, repeatable_sample, write_table
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs
from utils.python_job import python_job, python_job_named
from utils.step import say, scratch
lazy from steps.chain.pytorch.device import open_device
lazy from steps.speaker.vectors.augmentation import Frames, subtract_sliding_mean
lazy from steps.speaker.vectors.extended_tdnn import REACH, XVectorNetwork, autocast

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
    files = data, scratch() / "classes", scratch() / "checkpoint", out
    script = python_job_named("steps.speaker.vectors.speaker_classifier:train_network", *files, epochs, use_gpu)
    jobs.run("train", script, threads=threads, gpus=int(use_gpu), mem="8G")
    for line in [line for line in jobs.logs("train").splitlines() if line.startswith("update ")][-1:]:
        say(line)


def write_raw_vectors(extractor: Path, data: Path, utterances: Path, use_gpu: bool) -> None:
    """Utterances with no speech are left out."""
    device, frames = open_device(use_gpu), Frames(data)
    network = XVectorNetwork(FeatureSettings.load(extractor).bins)
    network.load_state_dict(load_file(extractor / PARAMETERS))
    network.to(device).eval()
    with kaldi_native_io.FloatVectorWriter(f"ark:{utterances}.raw") as writer, torch.no_grad(), autocast(device):
        for utterance in read_table(utterances):
            if len(speech := frames.speech(utterance)):
                padded = np.pad(subtract_sliding_mean(speech), ((REACH, REACH), (0, 0)), mode="edge")
                writer.write(utterance, network(torch.from_numpy(padded)[None].to(device))[0].float().cpu().numpy())


def raw_vectors_script(extractor: Path, is_pretrained: bool, data: Path, utterances: Path, use_gpu: bool) -> str:
    """Writes the vectors of the utterances in a list to an archive beside it."""
    if is_pretrained:
        return pretrained.raw_vectors_script(extractor, data, utterances, use_gpu)
    return python_job(write_raw_vectors, extractor, data, utterances, use_gpu)


def estimate_centre(data: Path, out: Path, is_pretrained: bool, use_gpu: bool, jobs: Jobs) -> int:
    """Save the mean vector of a sample of the training data, and return its size."""
    utterances, sample = sorted(read_table(data / "utt2spk")), scratch() / "sample"
    write_lines(sample, sorted(repeatable_sample(utterances, CENTRING_UTTERANCES)))
    jobs.run("centre", raw_vectors_script(out, is_pretrained, data, sample, use_gpu), gpus=int(use_gpu))
    with kaldi_native_io.SequentialFloatVectorReader(f"ark:{sample}.raw") as reader:
        vectors = [np.array(vector) for _, vector in reader]
    if not vectors:
        raise UserError(f"the extractor finds no speech in {data}")
    np.save(out / CENTRE, np.mean(vectors, axis=0))
    return len(vectors[0])


def write_online(extractor: Path, data: Path, utterances: Path, wspecifier: str) -> None:
    """Centre, scale to a mean square of 1 as Kaldi does, and repeat. With no speech, the vector is the centre: zero."""
    centre, period = np.load(extractor / CENTRE), Extractor.load(extractor).period
    frame_counts = read_frame_counts(data)
    with kaldi_native_io.SequentialFloatVectorReader(f"ark:{utterances}.raw") as reader:
        vectors = {utterance: vector - centre for utterance, vector in reader}
    with kaldi_native_io.CompressedMatrixWriter(wspecifier) as writer:
        for utterance in read_table(utterances):
            vector = vectors.get(utterance, np.zeros_like(centre))
            rows = max(1, -(-frame_counts[utterance] // period))
            matrix = np.tile(vector / max(1e-6, float(np.sqrt(np.mean(vector**2)))), (rows, 1))
            writer.write(utterance, matrix, kaldi_native_io.CompressionMethod.kOneByteAuto)
