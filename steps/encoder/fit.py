#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

lazy import numpy as np
lazy import torch

from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from steps.data.split import read_job_count
from steps.encoder.model.folder import ENCODER_RATE, PROJECTION_FILE, EncoderInfo, PretrainedModel
from utils.data.perturbation import originals_of
from utils.datadir import FeatureData, draw, read_durations, read_table, repeatable_shuffle
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, only_listed, q
from utils.python_job import python_job
from utils.stamps import fingerprint_file
from utils.step import LOCAL, UNSTAMPED, Cmd, Output, scratch, step
lazy from steps.acoustics.extract import audio_of_copies
lazy from steps.encoder.model.hidden_states import HiddenStates, save_encoder

# With less, the later directions are those in which the sample happens not to vary.
SHRINKAGE = 1.0


class Scatter:
    """The statistics from which come the directions that best tell the tied states apart."""

    def __init__(self, width: int, classes: int, device: torch.device) -> None:
        self.products = torch.zeros(width, width, dtype=torch.float64, device=device)
        self.sums = self.products.new_zeros(classes, width)
        self.counts = self.products.new_zeros(classes)

    def add(self, states: torch.Tensor, classes: torch.Tensor) -> None:
        states = states.float()
        self.products += states.T @ states
        self.sums.index_add_(0, classes, states.double())
        self.counts += torch.bincount(classes, minlength=len(self.counts))

    def projection(self, dim: int) -> torch.Tensor:
        """Shrunk LDA: [width + 1, dim], whose last row is added. Its outputs have zero mean and unit variance."""
        frames = self.counts.sum()
        mean = self.sums.sum(0) / frames
        total = self.products / frames - mean.outer(mean)
        between = (self.sums.T / self.counts.clamp(min=1)) @ self.sums / frames - mean.outer(mean)
        within = total - between
        within.diagonal().add_(SHRINKAGE * within.diagonal().mean())
        root = torch.linalg.cholesky(within)
        half = torch.linalg.solve_triangular(root, total, upper=False)
        _, vectors = torch.linalg.eigh(torch.linalg.solve_triangular(root, half.T, upper=False).float())
        matrix = torch.linalg.solve_triangular(root.T, vectors.flip(1)[:, :dim].double(), upper=True)
        matrix /= ((total @ matrix) * matrix).sum(0).clamp(min=1e-12).sqrt()
        return torch.cat([matrix, -(mean @ matrix)[None]]).float()


def fit_job(data: Path, alignments: Path, dim: int, folder: Path, layers: list[int], *, use_gpu: bool) -> None:
    pdfs = {key: np.array(line.split(), np.int64) for key, line in read_table(alignments).items()}
    originals = set(originals_of(data, pdfs).values())
    hidden = HiddenStates(folder, layers, use_gpu)
    scatter = Scatter(hidden.width, 1 + max(int(row.max()) for row in pdfs.values()), hidden.device)
    audio = audio_of_copies(data, ENCODER_RATE, sorted(originals))
    for key, states in hidden(item for item in audio if item[0] in pdfs):
        # Neighbouring states are much alike, so one for each aligned frame will do.
        rows = np.minimum((SUBSAMPLING * np.arange(len(pdfs[key])) + 2) // 2, len(states) - 1)
        scatter.add(states[rows], torch.from_numpy(pdfs[key]).to(hidden.device))
    np.save(folder / PROJECTION_FILE, scatter.projection(dim).cpu().numpy())


@step()
def fit(
    data: FeatureData,
    tree: Path,
    out: Output,
    *,
    encoder: PretrainedModel,
    layers: str = "",
    dim: int = 320,
    filter_banks: bool = True,
    minutes: float = 40,
    use_gpu: Annotated[bool, UNSTAMPED] = False,
    cmd: Cmd = LOCAL,
) -> str:
    """Fetch a pretrained encoder, and learn the mix of its layers that best tells the tree's states apart.

    tree: the output of steps/chain/tree.py for this data
    encoder: a Whisper or wav2vec 2.0-family model with safetensors weights: its Hugging Face name, or a folder
    layers: their numbers, separated by spaces (default: four from the upper half)
    dim: the most features that a frame keeps
    filter_banks: put the filter banks after them
    minutes: how much of the data the mix is learnt from
    """
    if not all(map(str.isdecimal, layers.split())) or dim < 1 or minutes <= 0:
        raise UserError("--layers takes whole numbers, separated by spaces; --dim and --minutes must be above 0")
    chosen = save_encoder(str(encoder), [int(layer) for layer in layers.split()], out)
    durations = read_durations(data)
    originals = originals_of(data, repeatable_shuffle(sorted(durations)))
    # One copy of each utterance, so that the sample holds as many sentences as it can.
    candidates = {original: key for key, original in originals.items()}.values()
    write_lines(scratch() / "sample", sorted(draw({key: durations[key] for key in candidates}, 60 * minutes)))
    tmp, numbers = q(scratch()), " ".join(map(str, chosen))
    script = f"""
        gunzip -c {q(tree)}/ali.{{1..{read_job_count(tree)}}}.gz | ali-to-pdf {q(tree)}/0.trans_mdl ark:- ark,t:- |
          {only_listed(f"{tmp}/sample")} >{tmp}/pdfs
        {python_job(fit_job, data, scratch() / "pdfs", dim, out, chosen, use_gpu=use_gpu)}
    """
    Jobs(cmd, out).run("fit", script, threads=1 if use_gpu else 2, gpus=int(use_gpu), mem="8G")
    dim = np.load(out / PROJECTION_FILE, mmap_mode="r").shape[1]
    EncoderInfo(str(encoder), chosen, dim, filter_banks, fingerprint_file(out / PROJECTION_FILE)).save(out)
    return f"  {dim} features from layers {numbers} of {encoder}"


if __name__ == "__main__":
    fit.main()
