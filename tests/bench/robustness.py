"""Scores `polyspot transcribe` on a finished work directory's clips, as they are and as people might have them."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr

from steps.wer.edit_distance import edit_distance
from utils.audio import read_audio
from utils.cli import run_command
from utils.datadir import read_table
from utils.words import to_words

RATE = 16000
QUIET = 10 ** (-30 / 20)


def with_noise(samples, random, seconds):
    """A quiet copy, with a dying burst that starts at full scale."""
    copy, length = samples * QUIET, max(1, round(seconds * RATE))
    at = random.integers(len(samples) - length)
    copy[at : at + length] += 0.9 * np.exp(-4 * np.arange(length) / length) * random.choice([-1, 1], length)
    return copy, RATE


COPIES = {
    "clean": lambda samples, _: (samples, RATE),
    "quiet": lambda samples, _: (samples * QUIET, RATE),
    "click": lambda samples, random: with_noise(samples, random, random.choice([0, 0.002, 0.01])),
    "knock": lambda samples, random: with_noise(samples, random, 0.08),
    "8kHz": lambda samples, _: (soxr.resample(samples, RATE, 8000), 8000),
    "opposed": lambda samples, _: (np.c_[samples, -samples], RATE),
}


def words_in(model, lang, files):
    """By name, and then by channel."""
    command = ["polyspot", "transcribe", "--format", "json", "--lang", lang, model, *files]
    said = defaultdict(lambda: defaultdict(list))
    for transcript in map(json.loads, subprocess.check_output(command).splitlines()):
        for segment in transcript["segments"]:
            said[transcript["name"]][segment.get("channel") or 1] += segment["text"].split()
    return said


def print_wer(name, pairs):
    errors = sum(edit_distance(reference, hypothesis) for reference, hypothesis in pairs)
    print(f"{name}\t{100 * errors / sum(len(reference) for reference, _ in pairs):.2f}", flush=True)


def two_microphones(clips, is_overlapped, bleed):
    """The clips go to the channels in turn, and each microphone hears the other speaker 3 ms later."""
    sides = [
        [clip if n % 2 == side else np.zeros(0 if is_overlapped else len(clip)) for n, clip in enumerate(clips)]
        for side in (0, 1)
    ]
    left, right = (np.concatenate(side) for side in sides)
    both = np.stack([np.pad(side, (0, max(len(left), len(right)) - len(side))) for side in (left, right)], axis=1)
    return (both + bleed * np.roll(both[:, ::-1], 48, axis=0)) / (1 + bleed)


def bench(
    work: Path, out: Path, *, lang: str = "cs", set: str = "dev", model: Path | None = None, only: str = ""
) -> None:
    """Print the WER of each kind of copy.

    model: if not WORK/model
    only: some of clean, quiet, click, knock, 8kHz, opposed, turns, bleed and overlap, separated by spaces
    """
    data, model = work / "data" / lang / set, model or work / "model"
    clips = {name: read_audio(work / path, RATE) for name, path in read_table(data / "wav.scp").items()}
    text = {name: to_words(line.split()) for name, line in read_table(data / "text").items()}
    interviews = {"turns": (False, 0.0), "bleed": (False, 0.18), "overlap": (True, 0.0)}
    for kind in only.split() or [*COPIES, *interviews]:
        (folder := out / kind).mkdir(parents=True, exist_ok=True)
        if kind in COPIES:
            random = np.random.default_rng(0)
            for name, samples in clips.items():
                copy, rate = COPIES[kind](samples, random)
                soundfile.write(folder / f"{name}.wav", copy.clip(-1, 1), rate)
            said = words_in(model, lang, [folder])
            print_wer(kind, [(text[name], said[name][1]) for name in clips])
            continue
        talks = {str(first): list(clips)[first : first + 20] for first in range(0, len(clips) - 1, 20)}
        for talk, names in talks.items():
            soundfile.write(
                folder / f"{talk}.wav", two_microphones([clips[name] for name in names], *interviews[kind]), RATE
            )
        said = words_in(model, lang, [folder])
        sides = [(talk, side, names[side::2]) for talk, names in talks.items() for side in (0, 1)]
        print_wer(
            kind,
            [([word for name in names for word in text[name]], said[talk][side + 1]) for talk, side, names in sides],
        )


if __name__ == "__main__":
    run_command(bench)
