"""Runs our x-vector network over utterances, as a job."""

from pathlib import Path

import kaldi_native_io
import numpy as np
import torch
from safetensors.torch import load_file

from steps.acoustics.settings import FeatureSettings
from steps.chain.pytorch.device import open_device
from steps.speaker.vectors.augmentation import Frames, subtract_sliding_mean
from steps.speaker.vectors.extended_tdnn import REACH, XVectorNetwork, autocast
from steps.speaker.vectors.xvector import PARAMETERS
from utils.cli import run_command
from utils.datadir import read_table


def write_raw_vectors(extractor: Path, data: Path, utterances: Path, archive: Path, use_gpu: bool) -> None:
    """Utterances with no speech are left out."""
    device, frames = open_device(use_gpu), Frames(data)
    network = XVectorNetwork(FeatureSettings.load(extractor).bins)
    network.load_state_dict(load_file(extractor / PARAMETERS))
    network.to(device).eval()
    with kaldi_native_io.FloatVectorWriter(f"ark:{archive}") as writer, torch.no_grad(), autocast(device):
        for utterance in read_table(utterances):
            if len(speech := frames.speech(utterance)):
                padded = np.pad(subtract_sliding_mean(speech), ((REACH, REACH), (0, 0)), mode="edge")
                writer.write(utterance, network(torch.from_numpy(padded)[None].to(device))[0].float().cpu().numpy())


if __name__ == "__main__":
    run_command(write_raw_vectors)
