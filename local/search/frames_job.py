"""One job of local/kws/frames.py."""

from pathlib import Path

from local.search.frame_store import Branch, FrameWriter
from steps.chain.infer import load_model
from utils.cli import run_command


def frames_job(
    model: Path, feats: Path, keep: int, part: Path, *, speaker_vectors: Path | None = None, output: Branch = "output"
) -> None:
    writer = FrameWriter(output, keep)
    for utterance, scores in load_model(model).outputs_of(feats, speaker_vectors, output):
        writer.add(utterance, scores)
    writer.save(part)


if __name__ == "__main__":
    run_command(frames_job)
