"""Checks a corpus's transcripts and audio, and decides what a training set must do without."""

import multiprocessing
import signal
from collections import Counter
from dataclasses import replace
from pathlib import Path

from local.corpora.sources.utterance import Utterance
from utils.audio import AudioError, AudioInfo, audio_info
from utils.language import TAGS, Language
from utils.launch.machine import core_count
from utils.media.channels import channel_number
from utils.problems import Problems
from utils.progress import Progress, format_duration

MIN_SECONDS = 0.1
LONG_SECONDS = 60
# An utterance is aligned or decoded in one piece, in memory. Its recording may be of any length.
MAX_TRAINING_MINUTES, MAX_TEST_MINUTES = 5, 60
MAX_OVERSHOOT_SECONDS = 0.1
# Fast speech is about 20 letters a second.
MAX_LETTERS_PER_SECOND = 60
MAX_FILES_PER_TASK, TASKS_PER_CORE = 50, 8

Probed = dict[Path | str | None, AudioInfo | str]


def check_corpus(
    utterances: list[Utterance], language: Language, training: bool, problems: Problems
) -> list[Utterance]:
    """The utterances that stay, with normalised text and with `end` resolved, also for whole recordings."""
    has_text = any(utterance.text is not None for utterance in utterances)
    probed = _probe(list(dict.fromkeys(utterance.audio for utterance in utterances)))
    _check_recordings(utterances, probed, problems)
    kept = []
    for given in utterances:
        utterance, faults = _resolve_times(given, probed[given.audio])
        if utterance.seconds > 60 * (limit := MAX_TRAINING_MINUTES if training else MAX_TEST_MINUTES):
            kind = f"utterances longer than {limit} minutes (cut them up with start and end times)"
            problems.refuse(kind, given.origin, f"{given.id} ({format_duration(utterance.seconds)})")
        if given.text is not None:
            if "\ufffd" in given.text:
                problems.note("kept: letters that a change of encoding has lost (\ufffd)", given.origin, given.id)
            utterance = replace(utterance, text=" ".join(language.normalise(given.text)))
            if not utterance.text:
                faults["no words in the transcript"] = ""
        elif has_text and training:
            faults["no transcript"] = ""
        elif has_text:
            problems.refuse("no transcript to score against", given.origin, given.id)
        for fault, detail in faults.items():
            problems.note(f"{'dropped' if training else 'kept'}: {fault}", given.origin, f"{given.id} {detail}".strip())
        if not (faults and training):
            kept.append(utterance)
        if not faults:
            _note_odd_length(utterance, training, problems)
    _note_foreign_words(kept, language, problems)
    return kept


def _probe_one(source: Path | str | None) -> AudioInfo | str:
    try:
        return audio_info(source) if source else "the corpus names none"
    except AudioError as error:
        return str(error)


def _probe(sources: list[Path | str | None]) -> Probed:
    """Each recording's length, or why it can't be read. PyAV takes the GIL for every packet, so threads won't do."""
    progress = Progress("checking audio", len(sources))
    # A corpus of few recordings has long ones, which may have to be decoded whole, so every core must get some.
    size = min(MAX_FILES_PER_TASK, len(sources) // (TASKS_PER_CORE * core_count()) + 1)
    workers = min(core_count(), len(sources)) or 1
    probed: Probed = {}
    with multiprocessing.get_context("fork").Pool(workers, _leave_signals_to_the_step) as pool:
        for source, found in zip(sources, pool.imap(_probe_one, sources, size), strict=True):
            probed[source] = found
            progress.update(len(probed))
        pool.close()
        pool.join()
    return probed


def _leave_signals_to_the_step() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _check_recordings(utterances: list[Utterance], probed: Probed, problems: Problems) -> None:
    for source, channel in dict.fromkeys((utterance.audio, utterance.channel) for utterance in utterances):
        # Mono may be one side of a call, taken out already.
        if not isinstance(audio := probed[source], str) and 1 < audio.channels < (channel_number(channel) or 0):
            problems.refuse("channels that the audio lacks", source, f"{channel}, and it has {audio.channels}")
    for source, audio in probed.items():
        for fault in () if isinstance(audio, str) else audio.faults:
            problems.note("damaged audio, used as far as it can be read, with silence for holes", source, fault)


def _resolve_times(utterance: Utterance, audio: AudioInfo | str) -> tuple[Utterance, dict[str, str]]:
    """The utterance inside its recording, and its faults, each with a detail."""
    start = utterance.start or 0.0
    if isinstance(audio, str):
        return replace(utterance, end=start), {"audio that can't be read": f"({audio})"}
    end = audio.seconds if utterance.end is None else utterance.end
    faults = {}
    if max(start, end) > audio.seconds + MAX_OVERSHOOT_SECONDS:
        faults["segments past the end of the audio"] = f"({start:g} to {end:g} s of {audio.seconds:.2f} s)"
    elif end < start:
        faults["segments that end before they start"] = f"({start:g} to {end:g} s)"
    elif min(end, audio.seconds) - start < MIN_SECONDS:
        faults[f"audio shorter than {MIN_SECONDS} s"] = ""
    return replace(utterance, end=max(start, min(end, audio.seconds))), faults


def _note_odd_length(utterance: Utterance, training: bool, problems: Problems) -> None:
    seconds = utterance.seconds
    letters = sum(len(word) for word in (utterance.text or "").split() if word not in TAGS)
    if letters > MAX_LETTERS_PER_SECOND * seconds:
        detail = f"{utterance.id} ({letters} letters in {seconds:.2f} s)"
        problems.note("kept: more text than can be said in the time", utterance.origin, detail)
    if training and seconds > LONG_SECONDS:
        kind = f"kept: longer than {LONG_SECONDS} s, and so hard to align; give start and end times"
        problems.note(kind, utterance.origin, utterance.id)


def _note_foreign_words(utterances: list[Utterance], language: Language, problems: Problems) -> None:
    counts = Counter(word for utterance in utterances for word in (utterance.text or "").split())
    foreign = {word for word in counts if word not in TAGS and not language.in_script(word)}
    script = " or ".join(language.scripts)
    hint = "; is --lang right?" if 2 * sum(counts[word] for word in foreign) > counts.total() else ""
    for utterance in utterances if foreign else []:
        if words := [word for word in (utterance.text or "").split() if word in foreign]:
            kind = f"kept: words with digits or in another script than {script}" if language.scripts else "kept: digits"
            problems.note(kind + hint, utterance.origin, " ".join(words))
