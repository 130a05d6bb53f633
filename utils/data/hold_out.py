#!/usr/bin/env python3
"""Splits a development set off a training set, with no sentence on both sides."""

import hashlib
from collections.abc import Mapping
from typing import Literal

from utils.data.subset import subset
from utils.datadir import WholeData, read_durations, read_table
from utils.errors import UserError
from utils.files import write_lines
from utils.progress import format_duration
from utils.step import Output, scratch, step
from utils.words import NON_WORDS

DEV_SHARE = 0.1
MIN_SENTENCES = 10
# Where each sentence is read hundreds of times, dev's minutes would be filled by a handful of them.
ENOUGH_SENTENCES, MAX_SHARE_FOR_VARIETY = 200, 0.05


def _shuffled(key: str) -> bytes:
    """An order that depends on nothing but the key, so that more data moves little across the split."""
    return hashlib.sha1(key.encode()).digest()


def split_by_sentence(
    texts: Mapping[str, str], durations: Mapping[str, float], max_seconds: float
) -> dict[str, list[str]]:
    """The utterances of train and dev. Readings of dev's sentences beyond `max_seconds` are in neither."""
    readings: dict[str, list[str]] = {}
    for utterance in sorted(texts, key=_shuffled):
        sentence = " ".join(word for word in texts[utterance].split() if word not in NON_WORDS)
        readings.setdefault(sentence, []).append(utterance)
    readings.pop("", None)
    if len(readings) < MIN_SENTENCES:
        raise UserError(
            f"holding out a dev set needs {MIN_SENTENCES} different sentences, and there are {len(readings)}"
        )
    share = DEV_SHARE * sum(durations.values())
    variety = min(ENOUGH_SENTENCES, MAX_SHARE_FOR_VARIETY * len(readings))
    lengths = {sentence: sum(durations[utterance] for utterance in group) for sentence, group in readings.items()}
    held: list[str] = []
    seconds = 0.0
    for sentence in sorted(readings, key=_shuffled):
        is_wanted = seconds < min(share, max_seconds) or len(held) < variety
        # A conversation's "yes" alone can be more than dev's share.
        if is_wanted and seconds + lengths[sentence] <= 1.5 * share:
            held.append(sentence)
            seconds += lengths[sentence]
    held = held or [min(lengths, key=lengths.__getitem__)]
    # Every sentence's first reading, then every second one, until dev is full.
    turns = sorted((turn, _shuffled(u), u) for sentence in held for turn, u in enumerate(readings[sentence]))
    dev, seconds = [], 0.0
    for _, _, utterance in turns:
        if seconds < max_seconds:
            dev.append(utterance)
            seconds += durations[utterance]
    return {"train": sorted(texts.keys() - {utterance for _, _, utterance in turns}), "dev": sorted(dev)}


@step()
def hold_out(data: WholeData, out: Output, *, part: Literal["train", "dev"], dev_minutes: float = 30) -> str:
    """Write one side of a split of DATA by sentence. Run it once for each part, with the same options.

    part: dev is a tenth of the audio, and train is the other sentences
    dev_minutes: the most that dev may hold
    """
    if dev_minutes <= 0:
        raise UserError("--dev-minutes must be more than 0")
    durations = read_durations(data)
    parts = split_by_sentence(read_table(data / "text"), durations, 60 * dev_minutes)
    write_lines(scratch() / "utterances", parts[part])
    subset(data, out, utterances=scratch() / "utterances")
    summary = f"{out}: {len(parts[part]):,} utterances, {format_duration(sum(durations[u] for u in parts[part]))}"
    unused = len(durations) - sum(map(len, parts.values()))
    return summary + f"; {unused:,} more readings of dev's sentences are in neither part" * bool(unused)


if __name__ == "__main__":
    hold_out.main()
