"""Python functions that numba compiles, once per machine.

numba's own cache is not used: it misses changes to what a function takes from other files, and runs damaged code.
"""

import inspect
import pickle  # noqa: TID251  # what is read is this user's own machine code
import sys
from collections.abc import Callable, Iterator
from functools import cache, wraps
from types import CodeType, FunctionType, ModuleType
from typing import Any, ParamSpec, TypeVar

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from banditgrid.core.lanes.cache import kept

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def jit(
    signature: str, *, reorder: bool = False
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """numba's `njit`, compiled or loaded at the first call. It releases the interpreter's lock."""

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        native = cache(lambda: _loaded(function, signature, nogil=True, error_model="numpy", fastmath=reorder))
        return wraps(function)(lambda *arguments, **options: native()(*arguments, **options))

    return decorate


def _loaded(function: Callable[..., Any], signature: str, **options: object) -> Any:
    native = numba.njit(function, **options)

    def compile() -> bytes:
        native.compile(signature)
        return bytes(serialize.dumps(native.overloads[native.signatures[0]]._reduce()))

    with global_compiler_lock:
        context = native.targetctx
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__, context.codegen().magic_tuple()
        switches = numba.config.OPT, numba.config.BOUNDSCHECK
        code = kept((tools, switches, signature, options, list(_frozen(function, set()))), compile, ".numba")
        if not native.signatures:
            context.refresh()
            native.add_overload(CompileResult._rebuild(context, *pickle.loads(code)))
    native.disable_compile()
    return native


def _frozen(value: Any, seen: set[object], attributes: tuple[str, ...] = ()) -> Iterator[object]:
    """All that numba builds into code that uses `value`: the functions that it calls, and the constants they read."""
    value = inspect.unwrap(value)
    if isinstance(value, FunctionType):
        if value not in seen:
            seen.add(value)
            yield value.__defaults__, [cell.cell_contents for cell in value.__closure__ or ()]
            yield from _frozen_in(value.__code__, value.__globals__, seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        for name in attributes if value.__name__.startswith("banditgrid") else ():  # others have their versions
            yield from _frozen(vars(value).get(name), seen)
    else:
        yield value.tolist() if isinstance(value, np.ndarray) else value, getattr(value, "_fields", None)


def _frozen_in(code: CodeType, names: dict[str, Any], seen: set[object]) -> Iterator[object]:
    yield code.co_code, code.co_names, code.co_varnames
    for constant in code.co_consts:
        yield from _frozen_in(constant, names, seen) if isinstance(constant, CodeType) else [constant]
    for name in code.co_names:
        yield from _frozen(names.get(name), seen, code.co_names)
