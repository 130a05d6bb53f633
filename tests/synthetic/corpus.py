"""Tiny synthetic corpora, as SOURCE tables. The text is the same for the same seed; eSpeak's samples are not.

python -m tests.synthetic.corpus --lang cs OUT
"""

from pathlib import Path

import numpy as np

from local.corpora.sources.table import write_source_table
from local.corpora.sources.utterance import Utterance
from steps.lexicon.espeak import Espeak
from tests.synthetic.speech import speak, write_audio
from tests.synthetic.words import WORDS
from utils.cli import run_command
from utils.files import numbered_lines, write_lines
from utils.language import load_language

SENTENCES_PER_DOCUMENT = 5
MAX_WORDS_FROM_FILE = 12


def unseen_words(lang, count):
    """The words that dev and test have and train lacks: one form each of the first stems."""
    return WORDS[lang][2::4][:count]


def make_sentences(lang, count, rng, leave_out=()):
    """Three to six words each. Words are dealt from shuffled packs, so that a few sentences show them all."""
    vocabulary = [word for word in WORDS[lang] if word not in leave_out]
    lengths = rng.integers(3, 7, count)
    packs = (rng.permutation(vocabulary).tolist() for _ in range(lengths.sum() // len(vocabulary) + 1))
    words = (word for pack in packs for word in pack)
    return [" ".join(next(words) for _ in range(length)) for length in lengths]


def _sentences_from_file(path, language, count, rng):
    """Distinct sentences that eSpeak can read, cut to a length that is quick to decode."""
    pronounce = Espeak(language)
    lines = (language.normalise(line)[:MAX_WORDS_FROM_FILE] for _, line in numbered_lines(path))
    distinct = sorted({" ".join(words) for words in lines if len(words) >= 3})
    found = []
    for index in rng.permutation(len(distinct)):
        if len(found) < count and all(language.in_script(w) and pronounce(w) for w in distinct[index].split()):
            found.append(distinct[index])
    assert len(found) == count, f"{path} has only {len(found)} usable sentences"
    return found


def make_corpus(
    out: Path,
    *,
    lang: str,
    train: int = 120,
    dev: int = 20,
    test: int = 20,
    voices: int = 4,
    rate: int = 16000,
    padding: float = 0.15,
    reverb: float = 0.0,
    unseen: int = 0,
    sentences: Path | None = None,
    seed: int = 0,
) -> dict[str, Path]:
    """Write OUT/{train,dev,test}.tsv with their audio, and the words' times in OUT/{train,dev,test}.ctm.

    lang: cs, nl, tr, hi, mr, gu, or, ta, te or ja; with --sentences, any language that has an eSpeak voice
    train: the number of utterances, as for dev and test; each is about two and a half seconds
    voices: up to 12, the same in every set and language
    padding: seconds of quiet on each side
    reverb: seconds of reverberant tail
    unseen: how many words occur only in dev and test
    sentences: a text file to take sentences from, one a line, in place of the word list
    """
    language, rng = load_language(lang), np.random.default_rng([seed, *lang.encode()])
    respell = Espeak(language).respell
    given = _sentences_from_file(sentences, language, train + dev + test, rng) if sentences else None
    tables = {}
    for name, count in {"train": train, "dev": dev, "test": test}.items():
        if given is None:
            texts = make_sentences(lang, count, rng, unseen_words(lang, unseen) if name == "train" else ())
        else:
            texts, given = given[:count], given[count:]
        utterances, ctm = [], []
        for index, text in enumerate(texts):
            utterance, voice = f"{lang}-{name}-{index:04d}", index % voices
            speech = speak(respell(text), language.espeak, voice, rate=rate, padding=padding, reverb=reverb, rng=rng)
            write_audio(audio := out / "audio" / f"{utterance}.wav", speech.samples, rate)
            document = f"{lang}-{name}-doc{index // SENTENCES_PER_DOCUMENT}"
            utterances.append(Utterance(utterance, audio, text, f"{lang}-voice{voice}", document))
            for word, (_, start, end) in zip(language.normalise(text), speech.times, strict=True):
                ctm.append(f"{utterance} 1 {start:.3f} {end - start:.3f} {word}")
        if count:
            write_source_table(tables.setdefault(name, out / f"{name}.tsv"), utterances)
            write_lines(out / f"{name}.ctm", ctm)
    return tables


if __name__ == "__main__":
    run_command(make_corpus)
