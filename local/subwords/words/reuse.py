"""Lets the steps that run in one process share what they work out from the same large inputs."""

import functools
from collections.abc import Callable
from typing import Any

# A language's steps use a handful of things at a time.
KEPT = 8


@functools.lru_cache(KEPT)
def _slot(key: tuple[str, ...]) -> list[Any]:
    return []


def reused[T](make: Callable[[], T], *key: str) -> T:
    """The result of `make`, or of an earlier call with this key, which must name all that the result depends on."""
    if not (slot := _slot(key)):
        slot.append(make())
    return slot[0]  # type: ignore[no-any-return]
