"""How a recogniser's tokens stand for words: `cs:slovo` carries its language, and `adres+` continues in the next.

Where a language has such a mark for a letter, texts, word lexicons and word LMs keep its spelling. Only a token has the
letter's full-width twin in its place, which no normalised word holds.
"""

from collections.abc import Collection, Iterable, Sequence

from utils.errors import UserError

UNKNOWN, NOISE, SILENCE = "<unk>", "<noise>", "<sil>"
NON_WORDS = frozenset({UNKNOWN, NOISE, SILENCE, "<eps>"})
CONTINUES = "+"
_MARKS, _TWINS = "+:#<", "＋：＃＜"
_TO_TWINS, _FROM_TWINS = str.maketrans(_MARKS, _TWINS), str.maketrans(_TWINS, _MARKS)


def as_token(word: str) -> str:
    return word if word in NON_WORDS else word.translate(_TO_TWINS)


def as_spelt(token: str) -> str:
    return token.translate(_FROM_TWINS)


def tokens_by_name(tokens: Collection[str]) -> dict[str, str]:
    """The token for each word of a text or an LM, be that one of words or of tokens."""
    return {as_spelt(token): token for token in tokens} | {token: token for token in tokens}


def tag(lang: str, token: str) -> str:
    return token if token in NON_WORDS else f"{lang}:{token}"


def untag(token: str) -> tuple[str, str]:
    """The token's language, or "" if it has none, and the rest of it."""
    lang, colon, rest = token.partition(":")
    return (lang, rest) if colon else ("", token)


def word_spans(tokens: Sequence[str]) -> Iterable[tuple[str, list[int]]]:
    """Each word, without its language, and the positions of the tokens that spell it."""
    positions = [index for index, token in enumerate(tokens) if token not in NON_WORDS]
    span: list[int] = []
    for index in positions:
        span.append(index)
        if not tokens[index].endswith(CONTINUES) or index == positions[-1]:
            yield as_spelt("".join(untag(tokens[i])[1].removesuffix(CONTINUES) for i in span)), span
            span = []


def to_words(tokens: Sequence[str]) -> list[str]:
    return [word for word, _ in word_spans(tokens)]


def transcript_words(text: str, is_pooled: bool) -> list[str]:
    """The words of a line of a data directory's text."""
    return [untag(word)[1] if is_pooled else word for word in text.split() if word not in NON_WORDS]


def pair_with_languages[T](langs: str, items: Sequence[T]) -> list[tuple[str, T]]:
    codes = langs.split()
    if len(codes) != len(items) or len(set(codes)) != len(codes):
        raise UserError(f"--langs {langs!r} must name {len(items)} different languages, one for each input")
    return list(zip(codes, items, strict=True))
