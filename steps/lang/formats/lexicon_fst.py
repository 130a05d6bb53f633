"""The lexicon transducer, from phones to tokens, in OpenFst's text form."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from steps.lang.formats.symbols import SILENCE_PHONE, LexiconEntry
from utils.words import CONTINUES

EITHER_WAY = math.log(2)  # silence between words is as likely as none
START, BETWEEN, SILENT = 0, 1, 2
SILENCE_MARK = "#1"


def disambiguate(entries: Sequence[LexiconEntry]) -> list[LexiconEntry]:
    """End each pronunciation that is shared, or that begins another, with a symbol of its own: #2, #3, ..."""
    uses = Counter(phones for _, phones in entries)
    beginnings = {phones[:end] for phones in uses for end in range(1, len(phones))}
    seen: Counter[tuple[str, ...]] = Counter()
    marked = []
    for token, phones in entries:
        seen[phones] += 1
        # A word that starts with silence could be taken for the optional silence.
        is_ambiguous = uses[phones] > 1 or phones in beginnings or phones[0] == SILENCE_PHONE
        marked.append((token, (*phones, f"#{seen[phones] + 1}") if is_ambiguous else phones))
    return marked


def lexicon_arcs(
    entries: Sequence[LexiconEntry],
    phones: Mapping[str, int],
    tokens: Mapping[str, int],
    continuation_cost: float,
    *,
    for_graph: bool,
) -> Iterator[str]:
    """Silence may follow a word, but not a unit inside one. The graph's version passes on the LM's back-off symbol."""
    yield f"{START} {BETWEEN} 0 0 {EITHER_WAY}"
    yield f"{START} {SILENT} 0 0 {EITHER_WAY}"
    last_state = SILENT + 1
    if for_graph:
        yield f"{SILENT} {last_state} {phones[SILENCE_PHONE]} 0"
        yield f"{last_state} {BETWEEN} {phones[SILENCE_MARK]} 0"
        yield f"{BETWEEN} {BETWEEN} {phones['#0']} {tokens['#0']}"
    else:
        last_state = SILENT
        yield f"{SILENT} {BETWEEN} {phones[SILENCE_PHONE]} 0"
    for token, (*leading, last) in entries:
        state, output = BETWEEN, tokens[token]
        for phone in leading:
            last_state += 1
            yield f"{state} {last_state} {phones[phone]} {output}"
            state, output = last_state, 0
        if token.endswith(CONTINUES):
            yield f"{state} {BETWEEN} {phones[last]} {output} {continuation_cost}"
        else:
            yield f"{state} {BETWEEN} {phones[last]} {output} {EITHER_WAY:.4f}"
            yield f"{state} {SILENT} {phones[last]} {output} {EITHER_WAY:.4f}"
    yield str(BETWEEN)
