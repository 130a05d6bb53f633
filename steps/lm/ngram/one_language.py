"""Keeps each sentence of a pooled LM to one language, which an ARPA file can't: its unigrams know no history."""

from collections.abc import Iterator, Mapping

from utils.words import NON_WORDS, untag


def one_language_arcs(tokens: Mapping[str, int]) -> Iterator[str]:
    """An acceptor to compose G with, in OpenFst's text form. A sentence's first tagged word decides its state."""
    states: dict[str, int] = {}
    for token, number in tokens.items():
        if lang := untag(token)[0]:
            state = states.setdefault(lang, len(states) + 1)
            yield from (f"{source} {state} {number} {number}" for source in (0, state))
    for state in range(len(states) + 1):
        yield from (f"{state} {state} {tokens[tag]} {tokens[tag]}" for tag in sorted(NON_WORDS) if tokens.get(tag))
        yield str(state)
