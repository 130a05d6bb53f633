"""One job of local/kws/frames.py."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from local.search.index.one_best import DEFICIT_STEPS_PER_NAT
from local.search.index.store import Batch, save_arrays
from utils.cli import run_command
lazy from steps.chain.infer import load_model


def store_outputs(outputs: Iterable[tuple[str, NDArray[np.float32]]], batch: Batch, keep: int, part: Path) -> None:
    """Each frame's best pdfs, and how far each is behind the best of all. The last is the furthest."""
    first_frames, rows, best_pdfs, deficits = batch.first_frames(), [], [], []
    for utterance, scores in outputs:
        behind = scores.max(axis=1, keepdims=True) - scores
        best = np.argpartition(behind, min(keep, scores.shape[1]) - 1, axis=1)[:, :keep]
        steps = np.rint(DEFICIT_STEPS_PER_NAT * np.take_along_axis(behind, best, axis=1))
        rows.append((first_frames[utterance], len(scores)))
        best_pdfs.append(best.astype(np.uint16))
        deficits.append(np.minimum(steps, 255).astype(np.uint8))
    save_arrays(part, {"rows": np.array(rows), "best_pdfs": np.vstack(best_pdfs), "deficits": np.vstack(deficits)})


def frames_job(
    model: Path,
    feats: Path,
    batch: Path,
    shift: float,
    keep: int,
    part: Path,
    *,
    speaker_vectors: Path | None = None,
    output: Literal["output", "output-xent"] = "output",
) -> None:
    store_outputs(load_model(model).outputs_of(feats, speaker_vectors, output), Batch(batch, shift), keep, part)


if __name__ == "__main__":
    run_command(frames_job)
