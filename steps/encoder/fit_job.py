"""The job of steps/encoder/fit.py."""

from pathlib import Path

import numpy as np
import torch

from steps.acoustics.extract import audio_of_copies
from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from steps.encoder.model.folder import ENCODER_RATE, PROJECTION_FILE
from steps.encoder.model.hidden_states import HiddenStates
from steps.encoder.projection import Scatter
from utils.cli import run_command
from utils.data.perturbation import originals_of
from utils.datadir import read_table


def fit_job(data: Path, alignments: Path, dim: int, folder: Path, layers: list[int], *, use_gpu: bool) -> None:
    pdfs = {key: np.array(line.split(), np.int64) for key, line in read_table(alignments).items()}
    originals = set(originals_of(data, pdfs).values())
    hidden = HiddenStates(folder, layers, use_gpu)
    scatter = Scatter(hidden.width, 1 + max(row.max() for row in pdfs.values()), hidden.device)
    audio = audio_of_copies(data, ENCODER_RATE, sorted(originals))
    for key, states in hidden(item for item in audio if item[0] in pdfs):
        # Neighbouring states are much alike, so one for each aligned frame will do.
        rows = np.minimum((SUBSAMPLING * np.arange(len(pdfs[key])) + 2) // 2, len(states) - 1)
        scatter.add(states[rows], torch.from_numpy(pdfs[key]).to(hidden.device))
    np.save(folder / PROJECTION_FILE, scatter.projection(dim).cpu().numpy())


if __name__ == "__main__":
    run_command(fit_job)
