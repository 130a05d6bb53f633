"""Tells from how a text uses a sign whether it is a letter, joins the parts of words, or is punctuation.

The thresholds are shares of the running words. They part the news and stories of a dozen standard languages from
corpora of Aymara, Bribri, Guarani, Na, Otomi, Raramuri and Wixarika.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

lazy import regex

from utils.text.characters import APOSTROPHES, TONE_LETTERS, UNSPACED_SCRIPTS, pattern

# Where ordinary text never has the sign, typing errors are all that it must outnumber.
RARE, COMMON, TYPICAL = 0.002, 0.02, 0.05
PLENTY, LONGEST_TOKEN = 50, 200
LETTER = rf"[[\p{{L}}\p{{M}}{TONE_LETTERS}]--[{APOSTROPHES}{UNSPACED_SCRIPTS}]]"
IN_WORD = rf"[\w{TONE_LETTERS}]"
VOWEL = r"[aeiouAEIOUɐɑɒæɔəɛɜɤɨɪɯøœʉʊʌ]\p{M}*"
SIGN = r"[[!#%&*/:?@\\_°·‧\p{Sm}\p{Sk}\p{Sc}]--[<>]]"
SENTENCE_MARKS = "!?:"
# Ordinary text has these inside words too: and/or, R&D.
ORDINARY = "#$%&*/@\\"
# They part morphs, and so have no sound unless they also stand at the words' edges.
JOINERS = "=~"
WEAK_JOINERS = "-_\u200c\u200d״"
# Ordinary text has these around words, or after a sentence.
AROUND = "*/|#$\\"
ADDRESS = r"://|^@|www\.|\w\.(?:com|org|net|edu|gov|html?)\b|\.[a-z]{2}/|@.*\.\w"
# Punctuation, unless it stands between letters more often than after them.
PAUSE_MARKS = '";'
# The apostrophes of English, Dutch, French, Italian and their neighbours, which stand for what is not said.
# And Turkish has one after a name.
ELISION = (
    r"(?i)(?<!\p{L})(?:[cdjlmns]|\p{L}*qu|\p{L}*ll|un|quest|aujourd)'\p{L}|\p{L}'(?:[stdmn]|ll|re|ve|clock)(?!\p{L})"
    r"|(?<!\p{L})'(?:[stnk]|em|tis|til|cause)(?!\p{L})|(?:s|in|\bpo)'(?!\p{L})"
    r"|(?-i:\p{Lu})\p{L}{2,}'\p{L}"
)
OPENS, CLOSES = rf"(?<!{IN_WORD}|')'(?={LETTER})", rf"(?<=\S)(?<!')'(?!{IN_WORD}|')"
QUOTATION = f"{OPENS}.{{1,1000}}?{CLOSES}"
# The mean characters between spaces, past which they are no words. A Chinese word has one or two.
LONGEST_HAN_WORD, LONGEST_UNSPACED_WORD = 3.5, 8


class Places(NamedTuple):
    """The tokens that have a sign between letters, before their first, and after their last."""

    inner: Counter[str]
    first: Counter[str]
    last: Counter[str]


class Text:
    def __init__(self, text: str) -> None:
        self.text = text
        is_word, is_junk = pattern(r"\p{L}").search, pattern(rf"{ADDRESS}|^.{{{LONGEST_TOKEN}}}").search
        self.tokens = Counter({t: n for t, n in Counter(text.split()).items() if is_word(t) and not is_junk(t)})
        self.size = self.tokens.total()
        self.marked = [token for token in self.tokens if not token.isalpha() or not set(token).isdisjoint(APOSTROPHES)]

    def having(self, expression: str) -> Counter[str]:
        """Of the tokens that are more than letters."""
        return Counter({token: self.tokens[token] for token in filter(pattern(expression).search, self.marked)})

    def count(self, expression: str) -> int:
        return len(pattern(expression).findall(self.text))

    def places(self, signs: str) -> Places:
        run = f"[{regex.escape(signs)}]+"
        edges = (rf"(?<!{IN_WORD}|{run}){run}{LETTER}", rf"{LETTER}{run}+(?!{IN_WORD})")
        return Places(*map(self.having, (f"{LETTER}{run}{LETTER}", *edges)))

    def shows(self, tokens: Counter[str], share: float, different: int = 1) -> bool:
        """Whether they are many enough, and different enough. A minimal pair, such as ta+ and ta, counts twice."""
        has_twin = any("".join(filter(str.isalpha, token)) in self.tokens for token in tokens)
        return tokens.total() >= share * self.size and len(tokens) + has_twin >= different

    def is_no_slip(self, tokens: Counter[str], different: int = 2) -> bool:
        """For what ordinary text has only by mistake. Among twenty sentences, a single one would pass for rare."""
        return self.shows(tokens, RARE, different) or self.shows(tokens, COMMON)


def learn_settings(lines: Sequence[str]) -> dict[str, Any]:
    """The settings of a language file that these lines call for, as far as they are not the defaults."""
    text = Text("\n".join(lines))
    letters, quotes = _apostrophes(text)
    signs = sorted(set(pattern(rf"[{SIGN}--[{APOSTROPHES}{TONE_LETTERS}]]").findall("".join(text.marked))))
    joiners = "".join(sign for sign in JOINERS if text.is_no_slip(text.places(sign).inner))
    digits = _digits(text)
    # A spelling that has one such sign is likelier to have another.
    has_letter = any(_as_letter(text, sign, False) for sign in signs)
    is_technical = bool(has_letter or digits or joiners or text.having(f"[{TONE_LETTERS}]"))
    found = [entry for sign in signs if (entry := _as_letter(text, sign, is_technical))] + digits
    # West African spellings have a hyphen before a word for its low tone.
    found += ["-a"] * text.shows(text.having(r"^-\p{Ll}"), 2 * TYPICAL, 3)
    for sign in WEAK_JOINERS:
        inner = text.places(sign).inner
        if text.shows(inner, TYPICAL, 1 if is_technical else 20) or text.shows(inner, 6 * TYPICAL, 3):
            joiners += sign
    # Phonetic spellings part their syllables with a full stop.
    joiners += "." * text.shows(text.having(r"[\p{Ll}\p{M}\p{Lm}\d]\.[\p{Ll}\p{Lm}]"), 4 * TYPICAL, 3)
    found += [entry for sign in PAUSE_MARKS if (entry := _pause_mark_as_letter(text, sign))]
    joiners = "".join(sign for sign in joiners if sign not in "".join(found))
    settings = {
        "letters": letters + found,
        "inside_words": joiners and f"'{joiners}",
        "keep_case": _case_matters(text, lines),
        "unspaced": is_unspaced(text.text),
        "replace": dict.fromkeys(quotes, " "),
    }
    return {name: value for name, value in settings.items() if value}


def _as_letter(text: Text, sign: str, is_technical: bool) -> str:
    """Its entry in `letters`, if it is one."""
    inner, first, last = text.places(sign)
    if sign in SENTENCE_MARKS:
        return _sentence_mark_as_letter(text, sign, inner + first, last)
    fewer, more = sorted((first.total(), last.total()))
    edges = first if sign in AROUND else first + last
    if sign in AROUND + "~_" and 3 * fewer >= more:
        edges = Counter()
    if sign in ORDINARY:
        is_letter = text.shows(inner + edges, COMMON / 2, 1) if is_technical else text.shows(inner + edges, COMMON, 3)
    else:
        is_inside = sign not in JOINERS + WEAK_JOINERS and text.is_no_slip(inner)
        is_letter = is_inside or text.shows(edges, COMMON, 1 if is_technical and sign not in JOINERS else 2)
    return sign * is_letter


def _sentence_mark_as_letter(text: Text, sign: str, before_letters: Counter[str], last: Counter[str]) -> str:
    """A click's !, a glottal stop's ? or a long vowel's colon. A forgotten space looks the same, but is rare."""
    is_letter = text.is_no_slip(before_letters, 3) and 4 * before_letters.total() >= last.total()
    if sign == ":":
        after_vowels = len(pattern(rf"{VOWEL}:(?!\w| [^\p{{Ll}}])").findall(unicodedata.normalize("NFD", text.text)))
        return "a:" * (is_letter or (text.shows(last, 2 * TYPICAL, 2) and after_vowels >= last.total()))
    ends_words = sign == "?" and 4 * text.count(rf"{LETTER}\?(?: \p{{Ll}}|[.,])") > last.total()
    return (sign if ends_words else f"{sign}a") * is_letter


def _pause_mark_as_letter(text: Text, sign: str) -> str:
    inner, first, last = text.places(sign)
    return f"a{sign}{'a' * bool(first)}" * (text.shows(inner, COMMON, 3) and inner.total() > last.total())


def _digits(text: Text) -> list[str]:
    """Tone numbers and the likes of Squamish 7. A vowel comes before them, as it doesn't in mp3 or H2O."""
    after_vowel = r"(?:[aeiou]|[[\p{Ll}\p{Lo}]--\p{ASCII}])[\p{Ll}\p{M}]*\p{N}+"
    inner, anywhere = text.having(after_vowel + LETTER), text.having(after_vowel)
    anywhere |= text.having(rf"[⁰¹²³⁴-⁹]{LETTER}")
    first = [text.having(rf"(?<!\w){digit}{VOWEL}\p{{Ll}}") for digit in "0123456789"]
    used = anywhere if text.is_no_slip(inner) or text.shows(anywhere, COMMON, 2) else Counter[str]()
    used += sum((tokens for tokens in first if text.shows(tokens, COMMON, 2)), Counter[str]())
    counts = Counter(digit for token in used.elements() for digit in pattern(r"\p{N}").findall(token))
    usual = [digit for digit in counts if counts[digit] >= COMMON * counts.total()]
    # Among tone numbers, a rare one is a rare tone.
    return sorted(counts if len(usual) > 2 else usual)


def _apostrophes(text: Text) -> tuple[list[str], str]:
    """Their entries in `letters`, and those forms that are only quotation marks where another is a letter."""
    quotes = "".join(pair for pair in ("‘’", "'") if _only_quotes(text, pair))
    forms = sorted((form for form in APOSTROPHES if form in text.text and form not in quotes), key=text.text.count)
    if not forms:
        return [], ""
    usual = forms.pop()
    folded = Text(text.text.translate(dict.fromkeys(map(ord, [usual, *forms]), "'") | dict.fromkeys(map(ord, quotes))))
    inner, first, last = folded.places("'")
    elided = folded.having(ELISION)
    edges = (first | last) - elided
    # Quotation marks come in pairs.
    are_unpaired = folded.shows(edges, 0, 2) and 4 * folded.count(QUOTATION) < edges.total()
    sounded = (inner - elided) | (edges if are_unpaired else Counter())
    if usual.isalpha() and (inner + first + last - elided).total() > elided.total():
        entry = usual
    elif folded.shows(sounded, COMMON / 2) and 2 * sounded.total() > (inner & elided).total():
        entry = "a" * _never_at(folded, OPENS) + usual + "a" * _never_at(folded, CLOSES)
    else:
        return [], ""
    return [entry, *(form for form in forms if _are_two_letters(text, usual, form))], quotes


def _only_quotes(text: Text, forms: str) -> bool:
    inner, first, last = text.places(forms)
    quotations = text.count(QUOTATION.replace("'", f"[{forms}]"))
    return 10 * inner.total() < first.total() and 4 * quotations > first.total() + last.total()


def _never_at(text: Text, edge: str) -> bool:
    """Whether the apostrophes at this edge of words are quotation marks or slips."""
    uses, all_uses = text.count(edge), text.text.count("'")
    quoted = 0
    for line in text.text.splitlines():
        marks = "".join("(" if opens else ")" for opens in pattern(f"({OPENS})|{CLOSES}").findall(line))
        quoted += 0 if marks.replace("()", "") else len(marks) // 2
    has_quotation = uses >= 3 or text.count(r"[.,!?]'(?!\w)")
    return (all_uses >= PLENTY and uses < COMMON / 2 * all_uses) or bool(has_quotation and quoted > 0.7 * uses)


def _are_two_letters(text: Text, one: str, other: str) -> bool:
    """As Uzbek's ʻ and ʼ are. Two ways to type one letter would turn up in the same words."""
    if {one, other} == {"`", "´"}:  # tones, typed after their vowel
        fewer, more = sorted(len(text.having(VOWEL + form)) for form in (one, other))
        return fewer > max(1, more / 4)
    ones, others = ({token.replace(form, "'") for token in text.places(form).inner} for form in (one, other))
    fewer = min(len(ones), len(others))
    return fewer >= (1 if (one + other).isalpha() else PLENTY) and len(ones & others) < COMMON * fewer


def _case_matters(text: Text, lines: Sequence[str]) -> bool:
    """Capitals stand inside words, and do not begin the sentences, as they do beside Zulu's eThekwini."""
    is_mixed = pattern(r"\p{Ll}\p{Lu}").search
    mixed = Counter({token: count for token, count in text.tokens.items() if is_mixed(token)})
    return text.shows(mixed, 2 * TYPICAL, 2) and 3 * text.count(r"(?m)^\W*\p{Lu}") < 2 * len(lines)


def is_unspaced(text: str) -> bool:
    runs = pattern(rf"[[{UNSPACED_SCRIPTS}]&&[\p{{L}}\p{{M}}]]+").findall(text)
    letters, han = (len(pattern(kind).findall("".join(runs))) for kind in (r"\p{L}", r"\p{Han}"))
    longest = LONGEST_HAN_WORD if 4 * han > letters else LONGEST_UNSPACED_WORD
    return letters > longest * len(runs) and 2 * letters > sum(map(str.isalpha, text))
