"""The tags that corpora put in transcripts, reduced to the two that the models know."""

import re

from utils.html_text import without_html
from utils.words import NOISE, UNKNOWN

UNKNOWN_SPEECH = {
    "unk", "oov", "spn", "spoken_noise", "unintelligible", "inaudible", "foreign", "prompt", "overlap", "hes",
    "hesitation",
}  # fmt: skip
NOISES = {
    "noise", "nsn", "v-noise", "vocalized-noise", "breath", "cough", "laugh", "laughter", "lipsmack", "click", "ring",
    "dtmf", "int", "sta", "music", "applause",
}  # fmt: skip
SILENCES = {"sil", "silence", "no-speech", "s", "/s", "eps", "male-to-female", "female-to-male"}
MEANINGS = dict.fromkeys(UNKNOWN_SPEECH, UNKNOWN) | dict.fromkeys(NOISES, NOISE) | dict.fromkeys(SILENCES, "")
_TAG = re.compile(r"<(/?[\w-]+)(?:\s[^<>]*|/)?>|(?<!\w)\[([\w-]+)(?:\s[^\[\]]*)?\](?!\w)|(?<!\S)!(SIL)\b|\(\(\s*\)\)")


def reduce_tags(text: str) -> tuple[str, list[str]]:
    """The text with its known tags replaced, and the others that look like tags and will be read as words."""
    others = []

    def meaning(found: re.Match[str]) -> str:
        name = (found[1] or found[2] or found[3] or "unk").lower()
        if name not in MEANINGS:
            others.append(found[0])
        return f" {MEANINGS.get(name, found[0])} "

    return _TAG.sub(meaning, without_html(text)), others
