"""Synthetic speech from eSpeak NG, with the times of its words."""

import ctypes
import itertools
import pathlib
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from steps.lexicon.libespeak import UTF8, library, set_voice

ESPEAK_RATE = 22050
VOICES = ("m3", "f2", "m1", "f4", "m7", "f1", "m2", "f3", "m4", "f5", "m6", "m5")
WORD_EVENT, SPEED, PITCH, BY_CHARACTER = 1, 1, 3, 1
NOISE_FLOOR = 1e-3


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "message", "character", "length", "milliseconds", "sample")),
        ("user_data", ctypes.c_void_p),
        ("id", ctypes.c_char * 8),
    )


_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.POINTER(_Event))


class Speech(NamedTuple):
    samples: np.ndarray
    times: list[tuple[str, float, float]]  # word, start, end; a clitic shares the times of its host


def _synthesise(text, voice, speed, pitch):
    """The samples, and the second at which the word at each character offset starts."""
    blocks, starts = [], {}

    @_Callback
    def receive(samples, count, events):
        if count > 0:
            blocks.append(np.ctypeslib.as_array(samples, (count,)).copy())
        index = 0
        while (event := events[index]).type:
            if event.type == WORD_EVENT:
                starts.setdefault(event.character - 1, event.milliseconds / 1000)
            index += 1
        return 0

    espeak = library()
    set_voice(voice)
    espeak.espeak_SetSynthCallback(receive)
    espeak.espeak_SetParameter(SPEED, speed, 0)
    espeak.espeak_SetParameter(PITCH, pitch, 0)
    content = text.encode()
    status = espeak.espeak_Synth(content, ctypes.c_size_t(len(content) + 1), 0, BY_CHARACTER, 0, UTF8, None, None)
    assert status == 0 and blocks, f"eSpeak said nothing for {text!r}"
    return np.concatenate(blocks).astype(np.float32) / 32768, starts


def speak(text, code, voice=0, *, rate=16000, padding=0.15, reverb=0.0, rng=None):
    """Say a sentence in one of VOICES, over faint noise.

    `padding` is the seconds of quiet on each side, and `reverb` the seconds that a reverberant tail adds at the end.
    """
    # eSpeak's output varies in length, and the caller's later draws must not depend on it.
    rng = np.random.default_rng(rng.integers(1 << 32) if rng else 0)
    speed, pitch = int(rng.integers(160, 190)), int(rng.integers(40, 60))
    samples, starts = _synthesise(text, f"{code}+{VOICES[voice]}", speed, pitch)
    samples = soxr.resample(samples[: np.flatnonzero(np.abs(samples) > 0.005)[-1] + 1], ESPEAK_RATE, rate)
    words = text.split(" ")
    offsets = np.cumsum([0, *(len(word) + 1 for word in words[:-1])])
    begins = np.maximum.accumulate([starts.get(offset, 0.0) for offset in offsets])
    ends = [min(begins[begins > begin], default=len(samples) / rate) for begin in begins]
    if reverb:
        tail = round(reverb * rate)
        echo = rng.standard_normal(tail) * np.logspace(0, -2, tail)
        echo *= 0.5 / np.linalg.norm(echo)
        echo[0] = 1
        size = 1 << (len(samples) + tail).bit_length()
        samples = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(echo, size))[: len(samples) + tail]
    samples = np.pad(samples * (0.5 / np.abs(samples).max()), round(padding * rate))
    samples = (samples + NOISE_FLOOR * rng.standard_normal(len(samples))).astype(np.float32)
    return Speech(
        samples, [(w, float(b + padding), float(e + padding)) for w, b, e in zip(words, begins, ends, strict=True)]
    )


def speak_in_turn(texts, code, voice, rng, *, rate, pause=0.4):
    """One recording of several sentences, and each one's start and end."""
    pieces = [speak(text, code, voice, rate=rate, rng=rng, padding=pause / 2).samples for text in texts]
    edges = np.cumsum([0, *map(len, pieces)]) / rate
    return np.concatenate(pieces), [(round(float(a), 3), round(float(b), 3)) for a, b in itertools.pairwise(edges)]


def write_audio(path: pathlib.Path, samples, rate):
    """16-bit audio in the format that the suffix names; .sph is µ-law SPHERE, as telephone corpora are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **({"format": "NIST", "subtype": "ULAW"} if path.suffix == ".sph" else {}))
