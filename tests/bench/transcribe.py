"""Times `polyspot transcribe` on a finished work directory's test clips, and scores what it writes."""

import json
import os
import random
import subprocess
import time
from itertools import chain, cycle
from pathlib import Path

import numpy as np
import soundfile

from steps.wer.edit_distance import edit_distance
from utils.audio import read_audio
from utils.cli import run_command
from utils.datadir import read_table
from utils.words import to_words

RATE = 16000


def timed(name, *arguments):
    """Returns the transcripts. The memory is that of the largest process."""
    started = time.monotonic()
    command = ["polyspot", "transcribe", "--format", "json", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        transcripts = [json.loads(line) for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    seconds, cpu = sum(each["seconds"] for each in transcripts), usage.ru_utime + usage.ru_stime
    cost = f"{time.monotonic() - started:.1f} s, {cpu:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB"
    print(f"{name}: {seconds:.0f} s of audio in {cost}", flush=True)
    return transcripts


def print_wer(references, hypotheses, run=20):
    """Clips are scored in runs, so that a word near a join counts on either side of it."""
    runs = ([[*chain(*texts[at : at + run])] for at in range(0, len(texts), run)] for texts in (references, hypotheses))
    errors = sum(map(edit_distance, *runs))
    print(f"  WER {100 * errors / sum(map(len, references)):.2f}", flush=True)


def join(clips, path, seconds, gap):
    """Writes the clips over and over, and returns each one's id and end."""
    ends = []
    with soundfile.SoundFile(path, "w", RATE, 1) as sound:
        for name in cycle(clips):
            sound.write(np.pad(read_audio(Path(clips[name]), RATE), (0, round(gap * RATE))))
            ends.append((name, sound.frames / RATE))
            if ends[-1][1] >= seconds:
                break
    return ends


def bench(
    work: Path, out: Path, *, data: str = "multi/test", minutes: float = 60, gap: float = 0.3, singly: bool = True
) -> None:
    """Transcribe one clip of about 5 s, the clips shuffled and joined, and the clips as they are.

    data: the set under WORK/data
    gap: the seconds of silence after each joined clip
    singly: also give each clip as a file of its own
    """
    folder, model = work / "data" / data, work / "model"
    clips = [(name, work / path) for name, path in read_table(folder / "wav.scp").items()]
    clips = dict(random.Random(0).sample(clips, len(clips)))
    text = {name: to_words(line.split()) for name, line in read_table(folder / "text").items()}
    durations = read_table(folder / "utt2dur")
    timed("one clip", model, clips[min(clips, key=lambda name: abs(float(durations[name]) - 5))])

    out.mkdir(parents=True, exist_ok=True)
    ends = join(clips, out / "joined.flac", 60 * minutes, gap)
    (transcript,) = timed("joined", model, out / "joined.flac")
    said = [[] for _ in ends]
    for word in (word for segment in transcript["segments"] for word in segment["words"]):
        said[np.searchsorted([end for _, end in ends], (word["start"] + word["end"]) / 2)].append(word["word"])
    print_wer([text[name] for name, _ in ends], said)
    recipe = work / "exp/lid" / Path(data).name / "by_calibrated/text"
    if data.startswith("multi/") and recipe.exists():
        print("the recipe on the same clips:")
        its = read_table(recipe)
        print_wer([text[name] for name, _ in ends], [its[name].split() for name, _ in ends])

    if singly:
        transcripts = timed("clips", model, *clips.values())
        said = [[word for segment in each["segments"] for word in segment["text"].split()] for each in transcripts]
        print_wer([text[name] for name in clips], said, run=1)


if __name__ == "__main__":
    run_command(bench)
