"""A tiny synthetic corpus in the layouts of MUCS 2021."""

import numpy as np

from tests.synthetic.corpus import make_sentences
from tests.synthetic.speech import speak, write_audio
from utils.files import write_lines

NAMES = {"hi": "Hindi", "mr": "Marathi", "or": "Odia", "gu": "Gujarati", "ta": "Tamil", "te": "Telugu"}
MICROSOFT = ("gu", "ta", "te")


def make_mucs(out, *, langs=tuple(NAMES), train=60, test=10, blind=2, layout="released", voices=4, seed=0):
    """Ids clash between languages, and each training sentence is said twice. `layout` is released or baseline.

    Returns the blind set's truth, which is not on disk: id -> (language, text).
    """
    rng = np.random.default_rng(seed)
    blind_ids = iter(rng.permutation(blind * len(langs)))
    truth = {}
    for code in langs:
        is_microsoft = code in MICROSOFT
        rate = 16000 if is_microsoft else 8000
        sets = {
            "train": (make_sentences(code, (train + 1) // 2, rng) * 2)[:train],
            "test": make_sentences(code, test, rng),
        }
        for number, (name, texts) in enumerate(sets.items()):
            if is_microsoft and layout == "released":
                audio = out / "microsoftspeechcorpusindianlanguages" / f"{code}-in-{name.title()}" / "Audios"
            else:
                audio = out / NAMES[code] / name / "audio"
            lines = []
            for index, text in enumerate(texts):
                utterance = f"000{number}{index:05d}" if is_microsoft else f"{number}{index // 10:03d}_{index % 10:03d}"
                speech = speak(text, code, int(rng.integers(voices)), rate=rate, rng=rng)
                write_audio(audio / f"{utterance}.wav", speech.samples, rate)
                lines.append(utterance + ("\t" if is_microsoft else " ") + text)
            write_lines(audio.parent / "transcription.txt", lines)
        for text in make_sentences(code, blind, rng):
            truth[utterance := f"{next(blind_ids):06d}"] = (code, text)
            speech = speak(text, code, int(rng.integers(voices)), rate=8000, rng=rng)
            write_audio(out / "blind_test" / "audio" / f"{utterance}.wav", speech.samples, 8000)
    return truth
