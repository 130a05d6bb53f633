#!/usr/bin/env python3
from pathlib import Path

from local.std.scoring.query_table import read_queries
from steps.encoder.folder import ENCODER_RATE, PretrainedModel
from utils.datadir import AudioData
from utils.files import write_lines
from utils.offload import as_job
from utils.progress import Progress
from utils.step import Output, step
lazy from local.std.spoken.whisper_nbest import Whisper
lazy from utils.audio import utterance_audio


@step()
@as_job(mem="8G")
def whisper(
    data: AudioData,
    queries: Path,
    out: Output,
    *,
    lang: str,
    model: PretrainedModel,
    candidates: int = 5,
    window: float = 5.0,
) -> None:
    """Transcribe a set's spoken queries with Whisper, as an outside recogniser: writes nbest.txt.

    data: the clips
    queries: a table from local/std/queries.py
    model: a name such as openai/whisper-small, or a folder
    candidates: how many each query gets
    window: the seconds that a clip is padded to; Whisper was trained on 30, which take five times as long
    """
    clips = sorted({query.clip for query in read_queries(queries) if query.clip})
    recogniser, progress, lines = Whisper(str(model), lang, window), Progress("transcribing", len(clips)), []
    for done, (clip, texts) in enumerate(recogniser.nbest(utterance_audio(data, ENCODER_RATE, clips), candidates), 1):
        lines += [f"{clip} {text}" for text in texts]
        progress.update(done)
    write_lines(out / "nbest.txt", lines)


if __name__ == "__main__":
    whisper.main()
