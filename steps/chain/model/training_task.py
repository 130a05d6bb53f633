"""What the training step hands to an engine, and what it gets back."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple, get_type_hints

from steps.chain.model.cnn_tdnnf import SUBSAMPLING, TOLERANCE, Network, parse_network
from steps.data.split import read_job_count
from utils.files import read_versioned, write_versioned
from utils.jobs import q

Precision = Literal["auto", "float32"]
KernelName = Literal["auto", "reference", "triton"]
TASK_FORMAT = 1
# With new output layers, the rest of the network stays as it is for this share of the training.
FROZEN_SHARE = 0.15


@dataclass(frozen=True)
class Task:
    """An engine trains `initial_model` into `out`/final.mdl, and keeps its own files in `scratch`.

    The schedules in `network` have the command line's epochs and learning rate. `inputs` is the network's feats.scp.
    """

    data: Path
    lats: Path
    tree: Path
    out: Path
    scratch: Path
    inputs: Path
    network: Network
    feature_dim: int
    pdfs: int
    speaker_vectors: Path | None
    speaker_dim: int
    initial_model: Path
    is_fine_tuning: bool
    frozen_share: float
    seed: int
    use_gpu: bool
    workers: int | None
    cmd: str
    precision: Precision = "auto"
    kernel: KernelName = "auto"

    def save(self, path: Path) -> None:
        write_versioned(path, TASK_FORMAT, json.loads(json.dumps(asdict(self), default=str)))

    @classmethod
    def load(cls, path: Path) -> Task:
        content = read_versioned(path, TASK_FORMAT)
        for name, kind in get_type_hints(cls).items():
            if kind in (Path, Path | None) and content[name]:
                content[name] = Path(content[name])
        content["network"] = parse_network(content["network"])
        return cls(**content)

    @property
    def lattice_jobs(self) -> int:
        return read_job_count(self.lats)

    def supervision_pipe(self) -> str:
        """A pipeline that prints the numerators of the utterances in lattice archive $JOB, which may be none."""
        lattices, model = q(self.lats), q(self.lats / "final.mdl")
        # The last two end with status 1 when they have nothing to write; the engines count what arrives.
        return (
            f"gunzip -c {lattices}/lat.$JOB.gz"
            f" | lattice-copy --include={q(self.inputs)} --ignore-missing ark:- ark:-"
            f" | {{ lattice-align-phones --replace-output-symbols=true {model} ark:- ark:- || [ $? = 1 ]; }}"
            f" | {{ chain-get-supervision --lattice-input=true --frame-subsampling-factor={SUBSAMPLING}"
            f" --left-tolerance={TOLERANCE} --right-tolerance={TOLERANCE}"
            f" {q(self.tree / 'tree')} {q(self.tree / '0.trans_mdl')} ark:- ark:- || [ $? = 1 ]; }}"
        )


class Iteration(NamedTuple):
    """A row of progress.tsv. The objectives are log-probabilities per output frame, on the training data."""

    iteration: int
    epoch: float
    learning_rate: float
    objective: float
    xent: float
