"""Recognise and search speech with an exported model.

    model = polyspot.load("model")
    print(model.transcribe("talk.mp3").text)
    hits = model.index("recordings", "my_index").search("ponorka")

The tree's folders have names that a program of yours may use too, such as `utils`. So here they are imported beneath
this package, and sys.path stays as it is.
"""

import builtins
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

__path__ = [os.path.dirname(__file__)]  # noqa: PTH120
__all__ = ["Hit", "Index", "Model", "SearchResult", "Segment", "Transcript", "UserError", "Word", "load", "open_index"]


def _import(name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] = (), level: int = 0) -> Any:
    top = name.partition(".")[0]
    if level or top not in ("local", "steps", "utils"):
        return builtins.__import__(name, globals, locals, fromlist, level)
    module = builtins.__import__(f"{__name__}.{name}", globals, locals, fromlist)
    return module if fromlist else sys.modules[f"{__name__}.{top}"]


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
        super().exec_module(module)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{__name__}.") else None
        if spec and spec.origin:
            spec.loader = _Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder)

lazy from polyspot.local.model.api import Index, Model  # noqa: E402
lazy from polyspot.local.model.results import Hit, SearchResult, Segment, Transcript, Word  # noqa: E402
lazy from polyspot.utils.errors import UserError  # noqa: E402


def load(model: str | os.PathLike[str], *, nj: int | None = None, use_gpu: bool = False) -> Model:
    """Open the folder that stage 13 exported. `nj` is the batches at a time, if not one for each core."""
    return Model(model, nj=nj, use_gpu=use_gpu)


def open_index(index: str | os.PathLike[str]) -> Index:
    """Open what `Model.index` or `polyspot index` made."""
    return Index(index)
