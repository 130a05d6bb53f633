"""nnet3's training examples: shuffled archives of chunks, each with its context and its numerator."""

import math
from dataclasses import dataclass
from pathlib import Path

from steps.chain.model.cnn_tdnnf import SUBSAMPLING
from steps.chain.model.training_task import Task
from steps.data.split import read_frame_counts
from utils.files import require_space
from utils.jobs import Jobs, only_listed, q

CHUNK_FRAMES = (150, 110, 90, 50)
MOST_FRAMES_AN_ARCHIVE = 1_500_000
MOST_ARCHIVES = 900  # each is an open file while they are written
SUPERVISION_BYTES_A_FRAME = 60
COMBINATION_CHUNKS = 400


@dataclass(frozen=True)
class Examples:
    folder: Path
    archives: int


def make_examples(task: Task, workers: int) -> Examples:
    frames = sum(read_frame_counts(task.data).values())
    # A small corpus still gets several archives a worker, so that models are averaged often.
    archives = max(workers * (4 if frames > 500_000 else 1), math.ceil(frames / MOST_FRAMES_AN_ARCHIVE))
    examples = Examples(task.scratch / "egs", min(archives, MOST_ARCHIVES))
    if (examples.folder / "done").exists():
        return Examples(examples.folder, int((examples.folder / "done").read_text()))
    examples.folder.mkdir(exist_ok=True)
    # One frame more on each side lets the examples be shifted.
    left = right = task.network.layers.context + SUBSAMPLING // 2
    frame_bytes = task.feature_dim * (1 + (left + right) / CHUNK_FRAMES[0]) + SUPERVISION_BYTES_A_FRAME
    require_space(examples.folder, 1.2 * frames * frame_bytes, "nnet3's examples")

    options = f"--left-context={left} --right-context={right} --num-frames={','.join(map(str, CHUNK_FRAMES))}"
    if vectors := task.speaker_vectors:
        options += f" --online-ivectors=scp:{q(vectors)}/ivector_online.scp"
        options += f" --online-ivector-period={int((vectors / 'ivector_period').read_text())}"
    egs, jobs = q(examples.folder), Jobs(task.cmd, task.out)
    jobs.run(
        "get_egs",
        f"""{task.supervision_pipe()} >{egs}/supervision.$JOB
        truncate --size=0 {egs}/unshuffled.$JOB.{{1..{examples.archives}}}
        if [ -s {egs}/supervision.$JOB ]; then
          gunzip -c {q(task.lats)}/lat.$JOB.gz | lattice-best-path ark:- ark,t:{egs}/listed.$JOB 2>/dev/null
          {only_listed(f"{egs}/listed.$JOB")} <{q(task.inputs)} >{egs}/feats.$JOB.scp
          nnet3-chain-get-egs {options} --frame-subsampling-factor={SUBSAMPLING} --srand=$((JOB + {task.seed})) \\
            {q(task.tree)}/normalization.fst scp:{egs}/feats.$JOB.scp ark,s:{egs}/supervision.$JOB ark:- |
            nnet3-chain-copy-egs ark:- ark:{egs}/unshuffled.$JOB.{{1..{examples.archives}}}
        fi
        rm {egs}/supervision.$JOB""",
        task.lattice_jobs,
        mem="8G",
    )
    parts = f"{egs}/unshuffled.{{1..{task.lattice_jobs}}}.$JOB"
    jobs.run(
        "shuffle_egs",
        f"""if [ ! {egs}/cegs.$JOB.ark -nt {egs}/unshuffled.1.$JOB ]; then
          cat {parts} | nnet3-chain-shuffle-egs --srand=$((JOB + {task.seed})) ark:- ark:{egs}/shuffled.$JOB
          mv {egs}/shuffled.$JOB {egs}/cegs.$JOB.ark
        fi
        rm -f {parts}""",
        examples.archives,
        mem="8G",
    )
    jobs.run(
        "subset_egs",
        f"""nnet3-chain-subset-egs --n={COMBINATION_CHUNKS} ark:{egs}/cegs.1.ark ark:{egs}/combine.ark
        echo {examples.archives} >{egs}/count
        mv {egs}/count {egs}/done""",
    )
    return examples
