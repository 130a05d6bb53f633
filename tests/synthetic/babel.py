"""A tiny synthetic Turkish language pack in the layout of IARPA Babel."""

import re

import numpy as np

from tests.synthetic.corpus import make_sentences, unseen_words
from tests.synthetic.speech import speak_in_turn, write_audio
from tests.synthetic.words import WORDS
from utils.files import write_lines

# Turkish is written as it is said.
X_SAMPA = {"ç": "tS", "c": "dZ", "ş": "S", "ı": "1", "ö": "2", "ü": "y", "y": "j", "r": "4"}
RATE = 8000


def _pronunciation(word):
    syllables = re.findall("[^aeıioöuü]?[aeıioöuü](?:[^aeıioöuü](?![aeıioöuü]))*", word)
    said = [" ".join(X_SAMPA.get(letter, letter) for letter in syllable) for syllable in syllables]
    return " . ".join([*said[:-1], f'" {said[-1]}'])


def make_babel(out, *, train_calls=4, dev_calls=2, turns=15, unseen=4, seed=0):
    """Each call has two sides of `turns` sentences. sub-train is the first half of the training calls.

    As in the real packs, the lexicon covers dev too. Returns the words that occur only in dev.
    """
    rng, root = np.random.default_rng(seed), out / "conversational"
    held_back = unseen_words("tr", unseen)
    for call in range(train_calls + dev_calls):
        name = "training" if call < train_calls else "dev"
        for side, line in enumerate(("inLine", "outLine")):
            recording = f"BABEL_BP_105_{10000 + call}_20111102_172955_{line}"
            texts = make_sentences("tr", turns, rng, held_back if name == "training" else ())
            samples, spans = speak_in_turn(texts, "tr", (2 * call + side) % 4, rng, rate=RATE)
            quiet = 1e-3 * rng.standard_normal(RATE)
            write_audio(root / name / "audio" / f"{recording}.sph", np.concatenate([quiet, samples]), RATE)
            lines = ["[0.000]", "<no-speech>"]
            for turn, (text, (start, _)) in enumerate(zip(texts, spans, strict=True)):
                lines += [f"[{start + 1:.3f}]", {1: f"<breath> {text}", 2: f"{text} <no-speech>"}.get(turn, text)]
            lines.append(f"[{spans[-1][1] + 1:.3f}]")
            for folder in [name, *["sub-train"] * (call < train_calls / 2)]:
                write_lines(root / folder / "transcription" / f"{recording}.txt", lines)
    entries = [f"{word}\t{_pronunciation(word)}" for word in sorted(WORDS["tr"])]
    write_lines(root / "reference_materials" / "lexicon.txt", ['<hes>\t" e\t" m', *entries])
    return held_back
