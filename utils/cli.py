"""Turns a function's signature into its command line and its --help.

Positional parameters are arguments and keyword-only ones are options. A docstring line `name: text` is a
parameter's help. Booleans are written as in Kaldi: `--use-gpu true`. A list option is repeated.
"""

import argparse
import inspect
import os
import re
import signal
import sys
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from utils.errors import UserError
from utils.files import note_full_disks, temporary_root


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {text!r}")
    return text.lower() == "true"


def _conversion(annotation: Any, is_option: bool) -> dict[str, Any]:
    """The arguments of `add_argument` that parse a value of this type."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        parse = _conversion(members[0], is_option)
        if "choices" in parse:
            return parse
        # An empty value means "none", so that a recipe can pass a setting that is not set.
        return parse | {"type": lambda text: _parse_optional(parse["type"], text)}
    if origin in (list, Sequence):
        return _conversion(members[0], is_option) | ({"action": "append"} if is_option else {"nargs": "+"})
    if origin is Literal:
        return {"type": type(members[0]), "choices": members}
    return {"type": boolean, "metavar": "true|false"} if annotation is bool else {"type": annotation}


def _parse_optional(parse: Callable[[str], Any], text: str) -> Any:
    try:
        return parse(text) if text else None
    except ValueError:
        raise argparse.ArgumentTypeError(f"invalid {parse.__name__} value: {text!r}") from None


def build_parser(function: Callable[..., Any]) -> argparse.ArgumentParser:
    parameters = inspect.signature(function).parameters
    annotations = typing.get_type_hints(function)
    description, *helps = re.split(rf"^({'|'.join(parameters)}): ", inspect.getdoc(function) or "", flags=re.MULTILINE)
    help_of = dict(zip(helps[::2], helps[1::2], strict=True))
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    for name, parameter in parameters.items():
        is_option = parameter.kind is parameter.KEYWORD_ONLY
        settings = _conversion(annotations[name], is_option)
        text = help_of.get(name, "").strip()
        if parameter.default not in (parameter.empty, None, "", ()):
            text += f" (default: {str(parameter.default).lower() if annotations[name] is bool else parameter.default})"
        settings["help"] = text.replace("%", "%%")
        if is_option:
            required = parameter.default is parameter.empty
            parser.add_argument(f"--{name.replace('_', '-')}", required=required, default=argparse.SUPPRESS, **settings)
        else:
            settings.setdefault("metavar", name.upper())
            parser.add_argument(name, **settings)
    return parser


def run_command(function: Callable[..., Any]) -> None:
    """Call a function with the arguments on the command line."""
    arguments = vars(build_parser(function).parse_args())
    with reporting_errors(*(value for value in arguments.values() if isinstance(value, Path))):
        function(**arguments)


@contextmanager
def reporting_errors(*places: Path) -> Iterator[None]:
    """End the program on a failure, with its cause and no traceback. `places` are where it may have been writing."""
    program = Path(sys.argv[0]).name
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        print(f"{program}: interrupted", file=sys.stderr)
        sys.exit(130)
    except Exception as error:
        note_full_disks(error, [temporary_root(), *places, Path()])
        if os.environ.get("POLYSPOT_TRACEBACK"):
            raise
        sys.exit(f"{program}: ERROR: {_describe(error)}")


def _describe(error: Exception) -> str:
    if isinstance(error, UserError):
        cause = str(error)
    elif isinstance(error, OSError):
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    else:
        cause = f"{type(error).__name__}: {error} (POLYSPOT_TRACEBACK=1 shows where)"
    return "\n".join([cause, *getattr(error, "__notes__", [])])
