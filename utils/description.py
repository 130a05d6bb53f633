"""Frozen dataclasses as JSON, checked against their types when read: a description may come with anyone's model."""

import dataclasses
import types
import typing
from pathlib import Path
from typing import Any, ClassVar, Self

from utils.errors import UserError
from utils.files import read_versioned, write_versioned

KIND = "kind"


class StoredAsJson:
    """A dataclass of plain values that is a file in a folder: `class Sizes(StoredAsJson, file="sizes.json")`."""

    _file: ClassVar[str]
    _version: ClassVar[int]

    def __init_subclass__(cls, file: str, version: int = 1) -> None:
        cls._file, cls._version = file, version

    def save(self, folder: Path) -> None:
        write_versioned(folder / self._file, self._version, vars(self))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**read_versioned(folder / cls._file, cls._version))


def as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {KIND: type(value).__name__} | as_json(vars(value))
    if isinstance(value, dict):
        return {key: as_json(member) for key, member in value.items()}
    if isinstance(value, tuple):
        return list(map(as_json, value))
    return str(value) if isinstance(value, Path) else value


def from_json(wanted: Any, content: Any, home: Path | None = None) -> Any:
    """With a `home`, paths start there and may not leave it. Raises TypeError for what does not fit."""
    wanted = getattr(wanted, "__value__", wanted)
    origin, members = typing.get_origin(wanted), typing.get_args(wanted)
    if origin is typing.Union or origin is types.UnionType:
        if content is None and types.NoneType in members:
            return None
        named = (each for each in members if isinstance(content, dict) and each.__name__ == content.get(KIND))
        return from_json(next(named, members[0]), content, home)
    if dataclasses.is_dataclass(wanted) and isinstance(wanted, type) and isinstance(content, dict):
        hints = typing.get_type_hints(wanted)
        return wanted(**{name: from_json(hints.get(name), content[name], home) for name in content if name != KIND})
    if origin is dict and isinstance(content, dict):
        return {key: from_json(members[1], member, home) for key, member in content.items()}
    if origin is tuple and isinstance(content, list):
        return tuple(from_json(members[0], member, home) for member in content)
    if wanted is Path and isinstance(content, str):
        if home and (Path(content).is_absolute() or ".." in Path(content).parts):
            raise TypeError(f"{content} lies outside its folder")
        return home / content if home else Path(content)
    if type(content) is wanted or (wanted is float and type(content) is int):
        return content
    raise TypeError(f"{content!r:.60} is out of place")


def write_description(path: Path, version: int, description: object) -> None:
    write_versioned(path, version, as_json(description))


def read_description(path: Path, version: int, wanted: Any) -> Any:
    try:
        return from_json(wanted, read_versioned(path, version))
    except TypeError as error:
        raise UserError(f"{path} is damaged: {error}") from None
