"""What transcribers put in brackets, reduced to the two tags that the models know."""

import re

lazy import regex

from utils.text.characters import TONE_LETTERS, pattern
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

BRACKETS = ["[]", "<>", "{}", "【】", "〔〕", "⟨⟩", "〈〉"]
# Round brackets hold spoken words as often as not, so there it takes a short remark with one of these words.
_REMARKS = {
    NOISE: r"noises?|music|applause|laugh(?:s|ing|ter)?|(?:cough|sigh|breath|sniff|gasp|yawn)(?:s|ing)?|chuckles?"
    r"|giggles?|sneezes?|throat|risas?|risos?|rires?|lach(?:t|en)|gelach|smích|kašel|смех|кашель|笑い?",
    UNKNOWN: r"unk|unintelligible|inaudible|unclear|indistinct|crosstalk|overlap|xx+|\?\?+",
    "": r"sil|silence|pause",
}
# As in <L2>water</L2>, such a pair marks words that were said.
_SPAN = re.compile(r"<([^\W\d][\w:-]{0,40})(?:\s[^<>]{0,200})?>(?=.{0,1000}?</\1>)|</[^\W\d][\w:-]*>")
_PAUSE = r"\.+|\d*\.\d+"
MAX_REMARK_WORDS, MAX_CHARACTERS = 3, 200


def reduce_tags(text: str) -> str:
    """The tags of Kaldi's, Babel's and the LDC's corpora, such as <SPOKEN_NOISE> and [laughter]."""

    def meaning(found: re.Match[str]) -> str:
        return f" {MEANINGS.get((found[1] or found[2] or found[3] or 'unk').lower(), found[0])} "

    return _TAG.sub(meaning, text)


class Annotations:
    """Finds whatever stands in these pairs of brackets or in double round ones, and remarks such as (laughs)."""

    def __init__(self, brackets: list[str]) -> None:
        def between(opening: str, closing: str) -> str:
            left, right = regex.escape(opening), regex.escape(closing)
            # With spaces inside, < and > compare.
            return rf"{left}{'(?! )' * (opening == '<')}([^{left}{right}]{{0,{MAX_CHARACTERS}}}){right}"

        pairs = [("((", "))"), *(tuple(pair) for pair in brackets), ("(", ")"), ("*", "*")]
        self.certain = ("((", *(pair[0] for pair in brackets))
        self.is_possible = re.compile(f"[{re.escape(''.join(pair[0][0] for pair in pairs))}]").search
        self.find = pattern("(?|" + "|".join(between(*pair) for pair in pairs) + ")")

    def meaning(self, found: regex.Match[str]) -> str | None:
        """A tag, or nothing for a pause. None where the brackets hold words or letters that were said."""
        content, text = found[1].strip().lower(), found.string
        if pattern(_PAUSE).fullmatch(content) and found[0][0] == "(":
            return ""
        is_certain = found[0].startswith(self.certain)
        if is_certain and content in MEANINGS:
            return MEANINGS[content]
        if is_certain or (len(content.split()) <= MAX_REMARK_WORDS and not self.is_possible(content)):
            for tag, words in _REMARKS.items():
                if pattern(rf"(?<!\p{{L}})(?:{words})(?!\p{{L}})").search(content):
                    return tag
        # A bracket that touches a word holds a part of it. And nobody writes a remark with tone letters.
        around = text[max(found.start() - 1, 0) : found.start()] + text[found.end() : found.end() + 1]
        is_speech = pattern(r"[[\p{L}\p{M}]--[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}]]").search(around)
        return UNKNOWN if is_certain and not (is_speech or pattern(f"[{TONE_LETTERS}]").search(content)) else None

    def reduce(self, text: str) -> str:
        def replacement(found: regex.Match[str]) -> str:
            if (tag := self.meaning(found)) is not None:
                return f" {tag} "
            opening, closing = text[found.start() : found.start(1)], text[found.end(1) : found.end()]
            return opening + self.reduce(found[1]) + closing

        text = _SPAN.sub(" ", text) if "</" in text and "<" in self.certain else text
        return self.find.sub(replacement, text) if self.is_possible(text) else text
