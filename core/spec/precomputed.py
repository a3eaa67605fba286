"""Tables that a policy works out before the games. Cells with the same numbers share one, which is never copied."""

import threading
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeAlias, TypeVar

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike

from banditgrid.core.errors import SimulationError
from banditgrid.core.spec.domains import Floats, Ints
from banditgrid.core.spec.family import Lookup

_KEPT_BYTES = 2**29

Setting: TypeAlias = tuple[float | tuple[float, ...], ...]
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


class Cost(NamedTuple):
    bytes: float
    """At the peak of the work."""
    seconds: float


class Precomputed(NamedTuple):
    """`fill` and `cost` are given the cell's value of each of `numbers`, and a tuple for a list."""

    fill: Callable[..., ArrayLike]
    cost: Callable[..., Cost]
    numbers: Sequence[float | str | list[float | str]]

    def settings(self, lookup: Lookup, cells: int) -> tuple[list[Setting], Ints]:
        """The distinct values of `numbers`, and each cell's place among them."""
        flat = [one for number in self.numbers for one in (number if isinstance(number, list) else [number])]
        swept = sorted({number for number in flat if isinstance(number, str)})
        rows, places = np.unique(np.column_stack([np.zeros(cells), *map(lookup, swept)]), axis=0, return_inverse=True)

        def setting(values: dict[float | str, float]) -> Setting:
            def value(number: float | str) -> float:
                return float(values.get(number, number))

            return tuple(tuple(map(value, one)) if isinstance(one, list) else value(one) for one in self.numbers)

        return [setting(dict(zip(swept, row[1:], strict=True))) for row in rows.tolist()], places.reshape(cells)

    def entries(self, setting: Setting) -> Floats:
        return _entries(self.fill, setting)


@cached(LRUCache(_KEPT_BYTES, lambda table: min(table.nbytes + 1000, _KEPT_BYTES)), condition=threading.Condition())
def _entries(fill: Callable[..., ArrayLike], setting: Setting) -> Floats:
    try:
        return np.ascontiguousarray(fill(*setting), np.float64).ravel()
    except Exception as error:
        raise SimulationError(f"a policy's table could not be worked out by {fill!r}: {error!r}") from error


def jit(signature: str) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Has numba compile a function of plain loops, with the same bits on every machine."""

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        @cache
        def native() -> Any:
            from banditgrid.core.lanes import jit  # a process that only plans is spared numba

            return jit.jit(signature)(function)

        return wraps(function)(lambda *arguments, **options: native()(*arguments, **options))

    return decorate
