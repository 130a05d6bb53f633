"""1-best transcripts as timed phones: from a decode, or from someone else's text."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steps.decoding.lattices import Decode, Weights
from steps.lang.formats.symbols import SILENCE_PHONE, read_phones
from steps.lexicon.phone_set import PhoneSet
from steps.lexicon.pronouncer import Pronouncer, load_pronouncer
from utils.arrays import Ints
from utils.datadir import read_durations, read_table
from utils.errors import UserError
from utils.files import numbered_lines
from utils.jobs import output_of, q
from utils.language import TAGS
from utils.problems import Problems
from utils.words import to_words


class PhoneTranscript(NamedTuple):
    """`phones` are the recogniser's own, pauses too, and `ends` their last moments in seconds."""

    words: Sequence[str] = ()
    phones: Sequence[str] = ()
    ends: Sequence[float] = ()


def timed_phones(model: Path) -> str:
    """A filter from alignments to what `read_timed_phones` reads."""
    return f"ali-to-phones --write-lengths=true {q(model)}/final.mdl ark:- ark,t:-"


def read_timed_phones(text: str) -> dict[str, tuple[Ints, Ints]]:
    """Each utterance's phone numbers, and their lengths in frames."""
    rows = (line.replace(" ;", "").split() for line in text.splitlines())
    return {key: (np.array(values[::2], np.int32), np.array(values[1::2], np.int32)) for key, *values in rows}


def best_paths(decode: Decode, weights: Weights | None = None) -> defaultdict[str, PhoneTranscript]:
    """An utterance that has no lattice has an empty transcript."""
    with tempfile.NamedTemporaryFile() as words:
        best = f"lattice-best-path ark:- ark,t:{q(words.name)} ark:-"
        script = f"{decode.read_all()} | {(weights or Weights()).apply()} | {best} | {timed_phones(decode.model)}"
        paths, word_ids = read_timed_phones(output_of(script)), read_table(Path(words.name))
    tokens, names = decode.tokens(), {number: name for name, number in read_phones(decode.model).items()}
    found = defaultdict[str, PhoneTranscript](PhoneTranscript)
    for key, (phones, lengths) in paths.items():
        ends = (np.cumsum(lengths) * decode.frame_seconds).tolist()
        found[key] = PhoneTranscript(
            to_words([tokens[w] for w in word_ids[key].split()]), [names[p] for p in phones], ends
        )
    return found


def pronouncer_for(lexicon: Path, phones: Sequence[str]) -> Pronouncer:
    """A phone that the model lacks becomes the nearest that it has. The first of `phones` is the pause."""
    pronouncer = load_pronouncer(lexicon)
    pronouncer.phone_set = PhoneSet(phones[1:])
    return pronouncer


def pronounced(words: Iterable[str], seconds: float, pronouncer: Pronouncer) -> PhoneTranscript:
    """Untimed words, whose phones share the time evenly. A word that has no pronunciation becomes a pause."""
    words = list(words)
    variants = ([] if word in TAGS else pronouncer.pronounce(word) for word in words)
    phones = [phone for several in variants for phone in (several[0] if several else [SILENCE_PHONE])]
    return PhoneTranscript(words, phones, np.linspace(0, seconds, len(phones) + 1)[1:].tolist())


def outside_transcripts(path: Path, data: Path, pronouncer: Pronouncer) -> defaultdict[str, PhoneTranscript]:
    """Lines of an utterance's id and its words or syllables, in the language's own letters."""
    durations, problems, found = read_durations(data), Problems(), defaultdict[str, PhoneTranscript](PhoneTranscript)
    for number, line in numbered_lines(path):
        utterance, *text = line.split()
        words = pronouncer.language.normalise(" ".join(text))
        if utterance not in durations:
            problems.note(f"utterances that {data} lacks, not used", f"{path}:{number}", utterance)
        elif utterance in found:
            problems.refuse("ids that occur twice", f"{path}:{number}", utterance)
        else:
            found[utterance] = pronounced(words, durations[utterance], pronouncer)
            for word in (word for word in words if word not in TAGS and not pronouncer.pronounce(word)):
                problems.note("words with no pronunciation, which can't be found", f"{path}:{number}", word)
    if not found:
        raise UserError(f"{path} has no line that starts with the id of an utterance of {data}")
    for utterance in sorted(durations.keys() - found.keys()):
        problems.note("utterances with no transcript, in which nothing can be found", path, utterance)
    problems.report(path)
    return found
