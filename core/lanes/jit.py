"""Python functions that numba compiles, once per machine."""

import hashlib
import threading
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import numba
from filelock import FileLock

from banditgrid.core import machine

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_numba_settings = threading.Lock()


def jit(
    signature: str, *, reorder: bool = False
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """numba's `njit`, compiled at the first call and cached under a lock. It releases the interpreter's lock.

    numba notices changes to the function's own file only, so the cache is named by all the files beside it.
    """

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        @cache
        def dispatcher() -> Callable[_Parameters, _Result]:
            sources = b"".join(map(Path.read_bytes, sorted(Path(function.__code__.co_filename).parent.glob("*.py"))))
            folder = machine.cache() / hashlib.sha256(sources).hexdigest()[:16]
            with _numba_settings, FileLock(machine.cache() / "numba.lock"):
                before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
                native = numba.njit(function, cache=True, nogil=True, error_model="numpy", fastmath=reorder)
                numba.config.CACHE_DIR = before
                native.compile(signature)
                native.disable_compile()
            return native  # type: ignore[no-any-return]

        return wraps(function)(lambda *arguments, **options: dispatcher()(*arguments, **options))

    return decorate
