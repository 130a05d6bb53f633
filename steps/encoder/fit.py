#!/usr/bin/env python3
from pathlib import Path
from typing import Annotated

lazy import numpy as np

from steps.data.split import read_job_count
from steps.encoder.model.folder import PROJECTION_FILE, EncoderInfo, PretrainedModel
from utils.data.perturbation import originals_of
from utils.datadir import FeatureData, draw, read_durations, repeatable_shuffle
from utils.errors import UserError
from utils.files import write_lines
from utils.jobs import Jobs, only_listed, q
from utils.stamps import fingerprint_file
from utils.step import LOCAL, UNSTAMPED, Cmd, Output, scratch, step
lazy from steps.encoder.model.hidden_states import save_encoder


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
        python -m steps.encoder.fit_job --use-gpu {use_gpu} {q(data)} {tmp}/pdfs {dim} {q(out)} {numbers}
    """
    Jobs(cmd, out).run("fit", script, threads=1 if use_gpu else 2, gpus=int(use_gpu), mem="8G")
    dim = np.load(out / PROJECTION_FILE, mmap_mode="r").shape[1]
    EncoderInfo(str(encoder), chosen, dim, filter_banks, fingerprint_file(out / PROJECTION_FILE)).save(out)
    return f"  {dim} features from layers {numbers} of {encoder}"


if __name__ == "__main__":
    fit.main()
