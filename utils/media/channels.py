"""One signal from a recording's channels: one of them, or a mix."""

import numpy as np

from utils.errors import UserError
from utils.media.decoder import Samples

AUTO, EACH, MIX = "auto", "each", "mix"
SIDES = {"A": 1, "B": 2}
# Channels that are more opposed than this would cancel.
OPPOSED = -0.5


def channel_number(name: str) -> int | None:
    """From 1. Kaldi and NIST call the first two A and B."""
    return SIDES.get(name.upper()) or (int(name) if name.isdecimal() and int(name) else None)


def checked_choice(choice: str | int) -> str:
    """The value of `--channel`, as a number or one of its words."""
    text = str(choice).strip().lower()
    if text not in (AUTO, EACH, MIX) and not channel_number(text):
        raise UserError(f"--channel takes a channel's number from 1, or {EACH}, {MIX} or {AUTO}, not {choice!r}")
    return str(channel_number(text) or text)


def one_channel(samples: Samples, channel: int | None = None) -> Samples:
    """That channel or else the mean, with any that are in opposite phase turned over. Mono serves for every channel."""
    if len(samples) == 1 or (channel and channel <= len(samples)):
        return np.asarray(samples[channel - 1 if channel and len(samples) > 1 else 0])
    means = samples.mean(axis=1)
    products = samples @ samples.T / samples.shape[1] - np.outer(means, means)
    powers = products.diagonal().clip(0)
    # The first strong channel keeps its sign, so that two equal ones don't take turns.
    lead = int(np.argmax(powers >= powers.max() / 100))
    signs = np.where(products[lead] < OPPOSED * np.sqrt(powers * powers[lead]), -1, 1)
    return np.asarray((signs / len(samples)).astype(np.float32) @ samples)
