"""Loops that Numba compiles once, and that later processes run without importing it.

Importing Numba and loading from its own cache takes half a second, which is most of a search. `@kernel` keeps plain
machine code instead, and loads it in milliseconds. The price: a kernel takes contiguous arrays, ints and floats,
returns an int or nothing, and allocates nothing. It may call plain functions of its module that obey the last rule.
Other threads run meanwhile.
"""

import ctypes
import functools
import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm
lazy import numba
lazy from numba.extending import register_jitable

from utils.environment import program_environment
from utils.files import replacing

ENTRY = "kernel"
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
# Numba's statuses for a function that has returned a value, or None.
_RETURNED = (0, -2)
_LOADING = threading.Lock()


def kernel(function: Callable[..., int | None]) -> Callable[..., int]:
    assert isinstance(function, FunctionType)
    loaded: dict[tuple[Any, ...], tuple[Callable[..., int], object]] = {}

    @functools.wraps(function)
    def call(*arguments: Any) -> int:
        # Numba's calling convention: where the result and an exception go, and then each array as its fields.
        result = (ctypes.c_int64 * 2)()
        kinds: list[Any] = []
        fields: list[Any] = [ctypes.addressof(result), ctypes.addressof(result) + 8]
        for each in arguments:
            if isinstance(each, np.ndarray):
                if not each.flags.c_contiguous:
                    raise ValueError(f"{function.__name__} takes only contiguous arrays")
                kinds.append((each.dtype, each.ndim))
                fields += (0, 0, each.size, each.itemsize, each.ctypes.data, *each.shape, *each.strides)
            else:
                kinds.append((np.dtype(float if isinstance(each, float) else np.int64), 0))
                fields.append(each)
        with _LOADING:
            if (key := tuple(kinds)) not in loaded:
                loaded[key] = _load(_machine_code(function, key), fields)
        if loaded[key][0](*fields) not in _RETURNED:
            raise RuntimeError(f"{function.__name__} raised an exception")
        return int(result[0])

    return call


def _target() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**cpu, opt=2, jit=True)


def _load(code: bytes, fields: list[Any]) -> tuple[Callable[..., int], object]:
    """The function, and the owner of its memory."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    types = (ctypes.c_double if isinstance(field, float) else ctypes.c_int64 for field in fields)
    return ctypes.CFUNCTYPE(ctypes.c_int32, *types)(engine.get_function_address(ENTRY)), engine


def _globals_of(function: FunctionType) -> Iterator[Any]:
    """The constants and helpers that get compiled in."""
    for name in function.__code__.co_names:
        if isinstance(value := function.__globals__.get(name), int | float | tuple | np.ndarray | FunctionType):
            yield value
            if isinstance(value, FunctionType):
                yield from _globals_of(value)


def _machine_code(function: FunctionType, kinds: tuple[Any, ...]) -> bytes:
    """The cache serves any mix of machines and versions, since a file's name depends on all that went into it."""
    source = Path(function.__code__.co_filename)
    constants = [np.asarray(each).tobytes() for each in _globals_of(function) if not callable(each)]
    host = llvmlite.__version__, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    digest = hashlib.sha1(repr((kinds, constants, host)).encode() + source.read_bytes() + Path(__file__).read_bytes())
    folder = Path(program_environment().get("NUMBA_CACHE_DIR") or source.parent / "__pycache__") / "kernels"
    path = folder / f"{source.stem}.{function.__name__}.{digest.hexdigest()[:16]}.o"
    if path.exists():
        return path.read_bytes()
    code = _compile(function, kinds)
    with suppress(OSError), replacing(path) as temporary:
        temporary.write_bytes(code)
    return code


def _compile(function: FunctionType, kinds: tuple[Any, ...]) -> bytes:
    for helper in filter(callable, _globals_of(function)):
        register_jitable(**_OPTIONS)(helper)
    scalars = [numba.from_dtype(dtype) for dtype, _ in kinds]
    signature = tuple(numba.types.Array(s, n, "C") if n else s for s, (_, n) in zip(scalars, kinds, strict=True))
    compiled = numba.njit([signature], no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    module = llvm.parse_assembly(compiled.inspect_llvm(signature))
    module.get_function(compiled.overloads[signature].fndesc.mangled_name).name = ENTRY
    for called in (each.name for each in module.functions if each.is_declaration):
        if not (called.startswith("llvm.") or hasattr(ctypes.CDLL(None), called)):
            raise TypeError(f"{function.__name__} can't be a kernel, since it needs Numba's {called}")
    return bytes(_target().emit_object(module))
