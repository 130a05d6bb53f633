"""The importer's --channel: which channel each utterance is read from, where the corpus doesn't say."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from local.corpora.sources.utterance import Utterance
from utils.arrays import Mask
from utils.audio import AudioError, file_blocks
from utils.media.channels import AUTO, EACH, MIX, checked_choice
from utils.media.voices import HOP_SECONDS, own_speech
from utils.problems import Problems

# A channel is an utterance's if it has its own speech for this many times as long as any other.
CLEAR_LEAD = 1.5


def choose_channels(utterances: list[Utterance], channel: str | None, problems: Problems) -> list[Utterance]:
    """By default, timed utterances of an interview with a microphone each get their speaker's; others get the mix."""
    choice = checked_choice(channel or AUTO)
    if choice not in (AUTO, EACH):
        return [u if u.channel or choice == MIX else replace(u, channel=choice) for u in utterances]
    by_audio: dict[Path | str, list[int]] = defaultdict(list)
    for index, utterance in enumerate(utterances):
        if utterance.audio and not utterance.channel and (choice == EACH or utterance.start is not None):
            by_audio[utterance.audio].append(index)
    chosen = [[utterance] for utterance in utterances]
    for audio, indices in by_audio.items():
        count, voices = _listen(audio, choice == AUTO)
        if choice == EACH and count > 1:
            for index in indices:
                chosen[index] = [_copy_for(utterances[index], number) for number in range(1, count + 1)]
        elif voices:
            problems.note("a speaker on each channel, so each utterance is read from its own (--channel)", audio)
            for index, side in zip(indices, _sides([utterances[index] for index in indices], voices), strict=True):
                chosen[index] = [replace(utterances[index], channel=side)]
    return list(chain(*chosen))


def _listen(audio: Path | str, for_voices: bool) -> tuple[int, dict[int, Mask]]:
    try:
        with closing(file_blocks(audio)) as blocks:
            first = next(blocks, None)
            count = len(first.samples) if first else 1
            return count, own_speech(chain([first], blocks)) if for_voices and first and count > 1 else {}
    except AudioError:  # the checks report it
        return 1, {}


def _copy_for(utterance: Utterance, channel: int) -> Utterance:
    name, speaker = (given and f"{given}-{channel}" for given in (utterance.id, utterance.speaker))
    return replace(utterance, id=name, speaker=speaker, channel=str(channel))


def _sides(utterances: Sequence[Utterance], voices: dict[int, Mask]) -> list[str]:
    """Where two speak at once, an utterance goes by the rest of its speaker's."""

    def clear_side(hops: Sequence[int]) -> str:
        second, best = np.argsort(hops)[-2:]
        return str(list(voices)[best]) if hops[best] > CLEAR_LEAD * hops[second] else ""

    spans = [[time and round(time / HOP_SECONDS) for time in (u.start, u.end)] for u in utterances]
    heard = np.array([[marks[slice(*span)].sum() for marks in voices.values()] for span in spans])
    speakers = np.array([utterance.speaker for utterance in utterances])
    usual = {name: name and clear_side(heard[speakers == name].sum(axis=0)) for name in set(speakers.tolist())}
    return [clear_side(hops) or usual[u.speaker] for u, hops in zip(utterances, heard, strict=True)]
