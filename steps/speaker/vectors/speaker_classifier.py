"""Trains the x-vector network to tell speakers apart, as a job of steps/speaker/train.py."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn

from steps.acoustics.settings import FeatureSettings
from steps.chain.pytorch.device import open_device
from steps.speaker.vectors.augmentation import Frames, augment, subtract_sliding_mean
from steps.speaker.vectors.extended_tdnn import DIM, XVectorNetwork, activation, autocast
from steps.speaker.vectors.xvector import PARAMETERS
from utils.arrays import Floats
from utils.datadir import read_table
from utils.errors import UserError
from utils.files import replacing

BATCH = 32
# Few distinct lengths, since each shape has its own compiled kernels.
CROP_FRAMES = (103, 151, 199)
MIN_SPEECH_FRAMES = 20
PEAK_RATE = 1e-3
SECONDS_BETWEEN_CHECKPOINTS = 300


class Crops:
    """Augmented crops of speech. A class is drawn by the root of its size, so that big voices don't fill a batch."""

    def __init__(self, data: Path, classes: Mapping[str, str]) -> None:
        self.frames = Frames(data)
        sizes = {utterance: int(self.frames.is_speech(utterance).sum()) for utterance in classes}
        self.utterances = [utterance for utterance in classes if sizes[utterance] >= MIN_SPEECH_FRAMES]
        names, self.labels = np.unique([classes[utterance] for utterance in self.utterances], return_inverse=True)
        if len(names) < 2:
            raise UserError(f"{data} has speech of fewer than two speakers or utterances: there is nothing to learn")
        lengths = np.array([sizes[utterance] for utterance in self.utterances])
        self.class_count, self.total_frames = len(names), int(lengths.sum())
        weights = np.cumsum(lengths / np.sqrt(np.bincount(self.labels, lengths))[self.labels])
        self.thresholds = weights / weights[-1]

    def batch(self, rng: np.random.Generator) -> tuple[Floats, np.typing.NDArray[np.int64]]:
        chosen, length = np.searchsorted(self.thresholds, rng.random(BATCH)), int(rng.choice(CROP_FRAMES))
        crops = []
        for index in chosen:
            speech = self.frames.speech(self.utterances[index])
            start = rng.integers(max(1, len(speech) - length + 1))
            crops.append(speech.take(range(start, start + length), axis=0, mode="wrap"))
        corrupted = [subtract_sliding_mean(augment(crop, crops[index - 1], rng)) for index, crop in enumerate(crops)]
        for crop in corrupted:
            band = rng.integers(crop.shape[1])
            crop[:, band : band + rng.integers(crop.shape[1] // 8 + 1)] = 0
        return np.stack(corrupted), self.labels[chosen]


def save_checkpoint(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer, updates: int) -> None:
    states = optimiser.state_dict()["state"]
    moments = {f"adam/{index}/{name}": value for index in states for name, value in states[index].items()}
    with replacing(path) as temporary:
        save_file(model.state_dict() | moments | {"updates": torch.tensor(updates)}, temporary)


def resume(path: Path, model: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restore an interrupted run, and return the updates that it had made."""
    if not path.exists():
        return 0
    saved, state = load_file(path), optimiser.state_dict()
    model.load_state_dict({name: saved[name] for name in model.state_dict()})
    for key in (key for key in saved if key.startswith("adam/")):
        _, index, name = key.split("/")
        state["state"].setdefault(int(index), {})[name] = saved[key]
    optimiser.load_state_dict(state)
    return int(saved["updates"])


def train_network(data: Path, classes: Path, checkpoint: Path, out: Path, epochs: float, use_gpu: bool) -> None:
    device = open_device(use_gpu)
    crops = Crops(data, read_table(classes))
    torch.manual_seed(0)
    network = XVectorNetwork(FeatureSettings.load(data).bins)
    head = [activation(DIM), nn.Linear(DIM, DIM), activation(DIM), nn.Linear(DIM, crops.class_count)]
    model = nn.Sequential(network, *head).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
    updates = max(2, math.ceil(epochs * crops.total_frames / (BATCH * np.mean(CROP_FRAMES))))
    saved_at, recent = time.monotonic(), []
    for update in range(resume(checkpoint, model, optimiser), updates):
        # Linear warm-up over a tenth of the run, then linear decay.
        optimiser.param_groups[0]["lr"] = PEAK_RATE * min(1, 10 * (update + 1) / updates, 1.1 * (1 - update / updates))
        inputs, labels = (torch.from_numpy(part).to(device) for part in crops.batch(np.random.default_rng(update)))
        with autocast(device):
            scores = model(inputs)
        loss = nn.functional.cross_entropy(scores.float(), labels)
        if not loss.isfinite():
            raise UserError(f"the x-vector loss is {loss.item()} at update {update + 1}: check the features of {data}")
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        recent.append((loss.item(), (scores.argmax(1) == labels).float().mean().item()))
        if len(recent) == 50 or update + 1 == updates:
            mean_loss, accuracy = np.mean(recent, axis=0)
            note = f"loss {mean_loss:.2f}, {accuracy:.0%} of training crops right among {crops.class_count} classes"
            print(f"update {update + 1} of {updates}: {note}", flush=True)
            recent.clear()
        if time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
            save_checkpoint(checkpoint, model, optimiser, update + 1)
            saved_at = time.monotonic()
    save_file(network.state_dict(), out / PARAMETERS)
