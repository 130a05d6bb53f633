"""How a recogniser's tokens stand for words: `cs:slovo` carries its language, and `adres+` continues in the next."""

from collections.abc import Iterable, Sequence

from utils.errors import UserError

UNKNOWN, NOISE, SILENCE = "<unk>", "<noise>", "<sil>"
NON_WORDS = frozenset({UNKNOWN, NOISE, SILENCE, "<eps>"})
CONTINUES = "+"


def tag(lang: str, token: str) -> str:
    return token if token in NON_WORDS else f"{lang}:{token}"


def untag(token: str) -> tuple[str, str]:
    """The token's language, or "" if it has none, and the rest of it."""
    lang, _, rest = token.rpartition(":")
    return lang, rest


def word_spans(tokens: Sequence[str]) -> Iterable[tuple[str, list[int]]]:
    """Each word, without its language, and the positions of the tokens that spell it."""
    positions = [index for index, token in enumerate(tokens) if token not in NON_WORDS]
    span: list[int] = []
    for index in positions:
        span.append(index)
        if not tokens[index].endswith(CONTINUES) or index == positions[-1]:
            yield "".join(untag(tokens[i])[1].removesuffix(CONTINUES) for i in span), span
            span = []


def to_words(tokens: Sequence[str]) -> list[str]:
    return [word for word, _ in word_spans(tokens)]


def pair_with_languages[T](langs: str, items: Sequence[T]) -> list[tuple[str, T]]:
    codes = langs.split()
    if len(codes) != len(items) or len(set(codes)) != len(codes):
        raise UserError(f"--langs {langs!r} must name {len(items)} different languages, one for each input")
    return list(zip(codes, items, strict=True))
