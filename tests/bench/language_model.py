"""LM preparation on generated text: against OpenGrm, and against the target of 7.5 M sentences in 30 minutes and 8 GB.

Another size: python -m tests.bench.language_model --sentences 7500000 FOLDER
"""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tests.bench.comparison import Comparison
from utils.cli import run_command
from utils.files import ROOT, write_lines
from utils.jobs import q

CONSONANTS = "कखगघचछजझटठडढणतथदधनपफबभमयरलवशषसह"
VOWEL_SIGNS = ["", *"ािीुूेैोौ"]
WORD_TYPES = 2_000_000
TARGET_SECONDS_PER_SENTENCE = 30 * 60 / 7_500_000
STEPS = q(ROOT / "steps/lm")


def vocabulary():
    """Devanagari words that grow longer as they grow rarer, with some numbers and Latin words among them."""
    syllables = np.array([consonant + sign for consonant in CONSONANTS for sign in VOWEL_SIGNS], dtype=object)
    chance = np.random.default_rng(0)
    lengths = 1 + np.log10(np.arange(1, WORD_TYPES + 1)) * 0.6 + chance.random(WORD_TYPES)
    words = np.full(WORD_TYPES, "", dtype=object)
    for position in range(1, int(lengths.max()) + 1):
        growing = lengths >= position
        words[growing] += chance.choice(syllables, growing.sum())
    words[50::100] = [str(number) for number in range(WORD_TYPES // 100)]
    words[99::100] = "Latin"
    return words


def zipf_sentences(words, count, seed, exponent=1.1):
    """15 words on average. They are independent, which gives more distinct n-grams than real text has."""
    chance = np.random.default_rng(seed)
    cumulative = np.cumsum((np.arange(len(words)) + 2.7) ** -exponent)
    for start in range(0, count, 50_000):
        ends = np.cumsum(3 + chance.negative_binomial(3, 0.2, min(50_000, count - start)))
        tokens = words[np.searchsorted(cumulative, chance.random(ends[-1]) * cumulative[-1])]
        tokens[chance.random(len(tokens)) < 0.04] += ","
        text = tokens.tolist()
        yield from (" ".join(text[first:last]) + "।" for first, last in zip([0, *ends], ends, strict=False))


def measure(folder, script):
    """CPU seconds, and the largest process's peak memory in GB."""
    process = subprocess.Popen(["bash", "-euo", "pipefail", "-c", script], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, script
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def generate(folder, sentences):
    words = vocabulary()
    write_lines(folder / "outside.txt", zipf_sentences(words, sentences, 1))
    for seed, (name, count) in enumerate({"train": 50_000, "dev": 2000}.items(), 2):
        spoken = zipf_sentences(words[:50_000], min(count, sentences), seed, exponent=1.2)
        write_lines(folder / f"{name}.txt", (f"{number} {text}" for number, text in enumerate(spoken)))


def preparation(folder: Path, *, sentences: int = 1_500_000) -> Comparison:
    """Cleaning, counting, smoothing, interpolation with transcripts, pruning and writing, with the default settings."""
    generate(folder, sentences)
    cleaning = measure(
        folder,
        f"""{STEPS}/text.py --lang hi --format text outside.txt outside
        {STEPS}/text.py --lang hi train.txt train
        {STEPS}/text.py --lang hi dev.txt dev""",
    )
    training = measure(folder, f"{STEPS}/train.py --dev dev train outside lm")
    note = "{:,} sentences: cleaning {:.0f} s and {:.1f} GB, training {:.0f} s and {:.1f} GB".format(
        sentences, *cleaning, *training
    )
    return Comparison("the target, pro rata", sentences * TARGET_SECONDS_PER_SENTENCE, cleaning[0] + training[0], note)


def against_opengrm(folder: Path) -> Comparison:
    """From 50,000 clean sentences to a full and a pruned Kneser-Ney trigram in ARPA format."""
    generate(folder, 50_000)
    measure(folder, f"{STEPS}/text.py --lang hi train.txt train")
    ours, _ = measure(folder, f"{STEPS}/train.py --graph-ngrams 100000 train lm")
    theirs, _ = measure(
        folder,
        """ngramsymbols train/sentences.txt >symbols
        farcompilestrings --fst_type=compact --symbols=symbols --keep_symbols train/sentences.txt |
          ngramcount --order=3 | ngrammake --method=kneser_ney --bins=3 >full.fst
        ngramprint --ARPA full.fst | gzip -1 >full.arpa.gz
        ngramshrink --method=relative_entropy --target_number_of_ngrams=140000 full.fst |
          ngramprint --ARPA | gzip -1 >lm.arpa.gz""",
    )
    return Comparison("OpenGrm", theirs, ours, "50,000 sentences, CPU time")


def report(folder: Path, *, sentences: int = 1_500_000) -> None:
    print(preparation(folder, sentences=sentences).note)


BENCHMARKS: dict[str, Callable[[Path], Comparison]] = {"lm_training": against_opengrm, "lm_preparation": preparation}

if __name__ == "__main__":
    run_command(report)
