"""Times every stage and every `polyspot` command on a generated corpus of any multiple of open3's counts.

The speech is tones, a pair for each letter. One language comes as clips, with outside text and a keyword list; the
other as segments of recordings that grow with the scale.
"""

import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

from utils.cli import run_command
from utils.errors import UserError
from utils.files import write_lines

ROOT = Path(__file__).parents[2]
RATE, LETTER_SAMPLES, PAUSE_SAMPLES = 16000, 1200, 2400
CONSONANTS, VOWELS = "bdfgklmnprstvz", "aeiou"
LANGS = ("xa", "xb")
# open3 has twice these utterances in all. The rest is its largest language's.
UTTERANCES = {"train": 1620, "dev": 300, "test": 555}
VOCABULARY, SENTENCES, KEYWORDS = 60_000, 5300, 1800
UTTERANCES_A_SPEAKER, SEGMENTS_A_RECORDING = 40, 400


class Language:
    def __init__(self, seed, size):
        self.random = random = np.random.default_rng(seed)
        syllables = np.array([consonant + vowel for consonant in CONSONANTS for vowel in VOWELS], dtype=object)
        drawn, lengths = random.choice(syllables, (2 * size, 4)), random.integers(2, 5, 2 * size)
        words = dict.fromkeys("".join(row[:length]) for row, length in zip(drawn, lengths, strict=True))
        self.words = np.array(list(words)[:size], dtype=object)
        self.shares = np.cumsum(1 / np.arange(1, len(self.words) + 1))
        times = np.arange(LETTER_SAMPLES) / RATE
        tones = np.array([(low, high) for low in (300, 480, 700, 950) for high in (1400, 1900, 2500, 3200, 4200)])
        sounds = np.sin(2 * np.pi * tones[..., None] * times).sum(1) * np.hanning(LETTER_SAMPLES) ** 0.3
        self.sounds = dict(zip(CONSONANTS + VOWELS, 0.2 * random.permutation(sounds), strict=False))

    def sentences(self, count, length):
        """Words follow Zipf's law."""
        return self.words[np.searchsorted(self.shares, self.random.uniform(0, self.shares[-1], (count, length)))]

    def say(self, words):
        speech = np.pad(np.concatenate([self.sounds[letter] for letter in "".join(words)]), PAUSE_SAMPLES)
        return speech + self.random.normal(0, 0.005, len(speech))


def write_clips(language, sentences, folder):
    for number, words in enumerate(sentences):
        soundfile.write(path := folder / f"{number}.wav", language.say(words), RATE)
        yield f"{path}\t0\t-1"


def write_recordings(language, sentences, folder, segments):
    for first in range(0, len(sentences), segments):
        with soundfile.SoundFile(path := folder / f"{first}.flac", "w", RATE, 1) as sound:
            for words in sentences[first : first + segments]:
                start = sound.frames
                sound.write(language.say(words))
                yield f"{path}\t{start / RATE:.3f}\t{sound.frames / RATE:.3f}"


def generate(folder, scale, words):
    for seed, lang in enumerate(LANGS):
        language = Language(seed, round(scale * VOCABULARY))
        for name, count in UTTERANCES.items():
            (audio := folder / lang / name).mkdir(parents=True, exist_ok=True)
            sentences = language.sentences(round(scale * count), words)
            if seed:
                places = write_recordings(language, sentences, audio, round(scale * SEGMENTS_A_RECORDING))
            else:
                places = write_clips(language, sentences, audio)
            rows = (
                f"{name}{number}\t{place}\t{name}{number // UTTERANCES_A_SPEAKER}\t{' '.join(sentences[number])}"
                for number, place in enumerate(places)
            )
            write_lines(audio.with_suffix(".tsv"), ["id\taudio\tstart\tend\tspeaker\ttext", *rows])
        if not seed:
            counts = (f"{word} {len(language.words) // rank}" for rank, word in enumerate(language.words, 1))
            text = map(" ".join, language.sentences(round(scale * SENTENCES), 15))
            keywords = list(dict.fromkeys([*sentences.ravel(), *language.words]))[: round(scale * KEYWORDS)]
            for kind, lines in (("counts", counts), ("text", text), ("keywords", keywords)):
                (folder / kind).mkdir(exist_ok=True)
                write_lines(folder / kind / f"{lang}.txt", lines)
    (folder / "generated").write_text(f"{scale:g} {words}")


def measure(command, log):
    """Wall-clock seconds, CPU seconds, and the megabytes of the largest process."""
    started = time.monotonic()
    with log.open("w") as stream:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=stream, stderr=stream).pid, 0)
    assert status == 0, f"see {log}"
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def commands(folder, scale):
    corpus, work = folder / "corpus", folder / "work"
    recipe = [ROOT / "egs/multilingual/run.sh", "--corpus", corpus, "--langs", " ".join(LANGS), "--work", work]
    recipe += ["--outside-text", corpus / "text", "--word-counts", corpus / "counts", "--keywords", corpus / "keywords"]
    recipe += ["--vocab-size", str(round(scale * VOCABULARY)), "--speeds", "1.0", "--network", "test"]
    recipe += ["--epochs", "0.34", "--finetune", "false"]
    for stage in (0, 1, 2, 3, 4, 6, 7, 9, 10, 11, 12, 13):
        yield f"stage{stage:02d}", [*recipe, "--stage", str(stage), "--stop-stage", str(stage)]
    yield "rerun", recipe
    recording = corpus / LANGS[1] / "test/0.flac"
    yield "transcribe", ["polyspot", "transcribe", work / "model", recording]
    yield "index", ["polyspot", "index", work / "model", recording, folder / "index"]
    words = [line.split()[-1] for line in (corpus / LANGS[1] / "test.tsv").read_text().splitlines()[1:]]
    yield "search", ["polyspot", "search", folder / "index", *list(dict.fromkeys(words))[: round(10 * scale)]]


def bench(out: Path, *, scale: float = 10, words: int = 2) -> None:
    """Write OUT/times.tsv. The same command goes on after the last finished row, and times what is left of the next.

    words: in each utterance; 7 give open3's 3.6 s
    """
    out = out.absolute()
    if not (out / "corpus/generated").exists():
        # A child's peak memory starts at its parent's.
        with ProcessPoolExecutor(1) as apart:
            apart.submit(generate, out / "corpus", scale, words).result()
    if (out / "corpus/generated").read_text() != f"{scale:g} {words}":
        raise UserError(f"{out} holds a corpus of another --scale or --words")
    table = out / "times.tsv"
    rows = table.read_text().splitlines() if table.exists() else ["name\tseconds\tcpu_seconds\tmegabytes"]
    for name, command in list(commands(out, scale))[len(rows) - 1 :]:
        rows.append("\t".join([name, *(f"{value:.1f}" for value in measure(command, out / f"{name}.log"))]))
        print(rows[-1], flush=True)
        write_lines(table, rows)


if __name__ == "__main__":
    run_command(bench)
